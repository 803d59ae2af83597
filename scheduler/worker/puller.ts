import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, type Segment } from '../../storage/index.ts'
import type { MapOutput } from '../table/map-version.ts'
import type { Pull, Pulls, Region } from './pulls.ts'

export interface PullerHost {
  /** A segment for each attempt, or null where the peer lacks it. */
  fetch(peer: string, attempts: string[], signal: AbortSignal): Promise<(Segment | null)[]>
  complain(unfetchable: MapOutput[]): void
  onPulled(totalBytes: number): void
}

/** Carries out a reduce's pulls. */
export class Puller {
  private complaints = 0
  private pulledBytes = 0
  private fault?: unknown
  private resume?: () => void

  constructor(
    private readonly pulls: Pulls<Segment>,
    private readonly host: PullerHost,
  ) {}

  /** Only a fault of this peer's own disk makes it give up. */
  async pull(signal: AbortSignal): Promise<Region<Segment>[]> {
    const over = new AbortController()
    signal.addEventListener('abort', () => this.wake(), { signal: over.signal })
    try {
      for (;;) {
        signal.throwIfAborted()
        if (this.fault) throw this.fault
        const regions = this.pulls.result()
        if (regions) return regions
        for (const pull of this.pulls.next()) void this.carryOut(pull, over.signal)
        this.complain()
        await new Promise<void>((resolve) => {
          this.resume = resolve
        })
      }
    } finally {
      over.abort()
    }
  }

  wake(): void {
    this.resume?.()
  }

  private async carryOut(pull: Pull, signal: AbortSignal): Promise<void> {
    const attempts = pull.outputs.map((output) => output.attempt)
    const startedAtMs = performance.now()
    try {
      const segments = await this.host.fetch(pull.peer, attempts, signal)
      this.pulls.succeeded(pull, segments)
      for (const segment of segments) this.pulledBytes += segment?.length ?? 0
      if (!signal.aborted) this.host.onPulled(this.pulledBytes)
    } catch (error) {
      if (codeOf(error) === 'DISK') this.fault = error
      const restMs = this.pulls.failed(pull, performance.now() - startedAtMs)
      this.wake()
      await sleep(restMs, undefined, { signal }).catch(() => {})
      this.pulls.rested(pull)
    }
    this.wake()
  }

  private complain(): void {
    const unfetchable = this.pulls.unfetchable()
    if (unfetchable.length + this.complaints > 0) this.host.complain(unfetchable)
    this.complaints = unfetchable.length
  }
}
