// Finds out why a peer cannot join. The election's messages fail silently, so this makes calls, which report
// errors.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from '../../election/index.ts'
import { messageOf } from '../../storage/index.ts'
import { codeOf } from '../errors.ts'
import type { Network } from '../net/index.ts'
import type { PeerCluster } from './links.ts'

const SERVICE = 'reachability'
const RECHECK_MS = 2000

interface ReachabilityService {
  identify(request: object): Promise<{ id: string }>
  /** Dials the caller at the address that it gives for itself, and says what went wrong. */
  dialBack(caller: { id: string; address: string }): Promise<{ failure?: string }>
}

export class Reachability {
  /** What is wrong between this peer and each address of its --join list. */
  private readonly findings = new Map<string, string>()
  private readonly stopped = new AbortController()

  constructor(
    private readonly network: Network,
    private readonly cluster: PeerCluster,
    private readonly log: Logger,
  ) {
    network.serve(SERVICE, {
      identify: async () => ({ id: cluster.id }),
      dialBack: async ({ id, address }) => {
        if (id === cluster.id) return {}
        try {
          const found = await this.at(address).identify({})
          return found.id === id ? {} : { failure: `From there, ${address} leads to another peer` }
        } catch (error) {
          return { failure: messageOf(error) }
        }
      },
    } satisfies ReachabilityService)
  }

  /** Checks the way to each of `join` and back, for as long as this peer is outside a cluster or unreachable. */
  watch(join: string[], address: string): void {
    for (const other of join) this.watchOne(other, address).catch(() => {})
  }

  problems(): string[] {
    return [...this.findings.values()]
  }

  stop(): void {
    this.stopped.abort()
  }

  private async watchOne(other: string, address: string): Promise<void> {
    for (;;) {
      const finding = await this.examine(other, address)
      this.stopped.signal.throwIfAborted()
      if (!finding) break
      // Founders start in any order, so one that is not up yet is no cause for a warning.
      if (finding.text !== this.findings.get(other))
        this.log[finding.isAbsent ? 'info' : 'warn'](finding.text)
      this.findings.set(other, finding.text)
      await sleep(RECHECK_MS, undefined, { signal: this.stopped.signal })
    }
    this.findings.delete(other)
  }

  private async examine(
    other: string,
    address: string,
  ): Promise<{ text: string; isAbsent?: boolean } | undefined> {
    try {
      const { failure } = await this.at(other).dialBack({ id: this.cluster.id, address })
      if (!failure) return undefined
      return {
        text:
          `The peer at ${other} cannot dial this one back. ${failure}. Open that port to the other peers, ` +
          'or restart with --advertise HOST:PORT, an address at which they reach this machine.',
      }
    } catch (error) {
      // A member needs its --join list no longer, and the status tells of the peers that are down.
      if (this.cluster.master) return undefined
      return { text: `${messageOf(error)}.`, isAbsent: codeOf(error) === 'UNREACHABLE' }
    }
  }

  private at(address: string): ReachabilityService {
    return this.network.remote(address, SERVICE)
  }
}
