import { StorageError } from '../errors.ts'
import type { BlockService, ClusterView, Member } from '../services.ts'
import { isLive } from './placement.ts'

/** One call or transfer with a peer. It must be closed. */
interface OpenCall {
  service: BlockService
  signal: AbortSignal
  close(): void
}

/**
 * Calls to other peers, each aborted when its peer is declared dead. A frozen peer keeps its connections
 * open, so the call would not fail by itself.
 */
export class Peers {
  private members = new Map<string, Member>()
  private readonly links = new Map<AbortController, { id: string; run?: string }>()

  constructor(private readonly cluster: ClusterView) {
    this.refresh()
  }

  refresh(): void {
    this.members = new Map(this.cluster.members().map((member) => [member.id, { ...member }]))
    for (const [controller, { id, run }] of this.links) {
      const member = this.members.get(id)
      if (run === undefined || (isLive(member) && member.run === run)) continue
      controller.abort(new StorageError('UNAVAILABLE', `peer ${id} is gone`))
    }
  }

  get(id: string): Member | undefined {
    return this.members.get(id)
  }

  live(): Member[] {
    return [...this.members.values()].filter(isLive)
  }

  /** A peer as an error names it. */
  describe(id: string): string {
    return `peer ${id} on ${this.members.get(id)?.host ?? 'an unknown host'}`
  }

  link(id: string, signal?: AbortSignal): OpenCall {
    const service = this.cluster.peer(id)
    const controller = new AbortController()
    this.links.set(controller, { id, run: this.members.get(id)?.run })
    return {
      service,
      signal: signal ? AbortSignal.any([signal, controller.signal]) : controller.signal,
      close: () => void this.links.delete(controller),
    }
  }

  async call<T>(
    id: string,
    run: (service: BlockService, signal: AbortSignal) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const link = this.link(id, signal)
    try {
      return await run(link.service, link.signal)
    } finally {
      link.close()
    }
  }

  abortAll(): void {
    for (const controller of this.links.keys()) controller.abort()
  }
}
