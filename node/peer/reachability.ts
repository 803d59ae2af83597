// Finds out why a peer cannot join. The election's messages fail silently, so this makes calls, which report
// errors.

import { setTimeout as sleep } from 'node:timers/promises'
import { isLive, type Logger } from '../../election/index.ts'
import { messageOf } from '../../storage/index.ts'
import { codeOf } from '../errors.ts'
import type { Network } from '../net/index.ts'
import type { PeerPlace } from '../services.ts'
import type { PeerCluster } from './links.ts'
import type { Undialable } from './lives.ts'

const SERVICE = 'reachability'
const RECHECK_MS = 2000
const LONGEST_RECHECK_MS = 30_000

interface ReachabilityService {
  identify(request: object): Promise<{ id: string }>
  /** Dials the caller at the address that it gives for itself, and says what went wrong. */
  dialBack(caller: PeerPlace, signal?: AbortSignal): Promise<DialBack>
}

interface DialBack {
  failure?: string
  /** The peer that dialled is in a cluster, and that cluster does not count on the caller. */
  mayBeGuest?: boolean
}

export class Reachability {
  /** What is wrong between this peer and each address of its --join list. */
  private readonly findings = new Map<string, string>()
  /** A discovered peer that has the key, and is in another cluster. */
  private outsider?: string
  private readonly stopped = new AbortController()
  private readonly foundUndialable = Promise.withResolvers<Pick<Undialable, 'address' | 'explanation'>>()
  /** Resolves if this peer should be a guest. One that has ever joined a cluster never should. */
  readonly undialable = this.foundUndialable.promise

  constructor(
    private readonly network: Network,
    private readonly cluster: PeerCluster,
    private readonly log: Logger,
  ) {
    network.serve(SERVICE, {
      identify: async () => ({ id: cluster.id }),
      dialBack: async (caller) => {
        const { id } = caller
        const failure = id === cluster.id ? undefined : await this.whyNotDialled(caller)
        const isKnown = cluster.member(id) || cluster.lastKnownVoters().some((voter) => voter.id === id)
        return { failure, mayBeGuest: cluster.master !== undefined && !isKnown }
      },
    } satisfies ReachabilityService)
  }

  /** Checks the way to each of `join` and back, for as long as this peer is outside a cluster or unreachable. */
  watch(join: string[], address: string): void {
    for (const other of join) this.watchOne(other, address).catch(() => {})
  }

  /**
   * A peer that is found and can be dialled joins at once, so one that is still outside asks why. One that is inside asks
   * why another is not.
   */
  async watchDiscovered(discovery: { address: string; addresses(): string[] }): Promise<void> {
    for (let turn = 0; ; turn++) {
      await sleep(RECHECK_MS, undefined, { signal: this.stopped.signal })
      const isInside = this.cluster.clusterId !== undefined
      const members = new Set(
        this.cluster.members().flatMap((member) => (isLive(member) ? member.address : [])),
      )
      const found = discovery.addresses().filter((address) => !isInside || !members.has(address))
      const other = this.outsider ?? found.at(turn % found.length)
      if (other === undefined) continue
      if (isInside) this.outsider = (await this.isInOtherCluster(other)) ? other : undefined
      else await this.examine(other, discovery.address)
    }
  }

  problems(): string[] {
    const findings = [...this.findings.values()]
    if (this.outsider === undefined) return findings
    return [
      ...findings,
      `The peer at ${this.outsider} has this key, but is in another cluster, and a client or a new peer may discover either. ` +
        'Clusters never merge: fetch the files of one, stop its peers, and start them with a new --dir and --discover without a number.',
    ]
  }

  /** Says so, with the steps to take, if this peer is kept from another by their versions. */
  versionProblem(): string | undefined {
    const mismatch = this.network.versionMismatch
    return mismatch && `${mismatch.message}.`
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
      const { failure, mayBeGuest } = await this.at(other).dialBack({ id: this.cluster.id, address })
      if (!failure) return undefined
      const cause = `The peer at ${other} cannot dial this one back. ${failure}.`
      const way =
        'that port to the other peers, or restart with --advertise HOST:PORT, an address at which they reach this machine.'
      if (!mayBeGuest || this.cluster.clusterId !== undefined) return { text: `${cause} Open ${way}` }
      this.foundUndialable.resolve({
        address,
        explanation: `${cause} So this peer is a guest: it computes, and neither votes nor stores data. To make it a member, open ${way}`,
      })
      return undefined
    } catch (error) {
      // A member needs its --join list no longer, and the status tells of the peers that are down.
      if (this.cluster.master) return undefined
      return { text: `${messageOf(error)}.`, isAbsent: codeOf(error) === 'UNREACHABLE' }
    }
  }

  private isInOtherCluster(address: string): Promise<boolean> {
    return this.at(address)
      .identify({})
      .then(
        () => false,
        (error) => codeOf(error) === 'WRONG_CLUSTER',
      )
  }

  private async whyNotDialled({ id, address }: PeerPlace): Promise<string | undefined> {
    try {
      const found = await this.at(address).identify({})
      return found.id === id ? undefined : `From there, ${address} leads to another peer`
    } catch (error) {
      return messageOf(error)
    }
  }

  private at(address: string): ReachabilityService {
    return this.network.remote(address, SERVICE)
  }
}

/**
 * For a peer that is a guest only because it could not be dialled. Resolves once some of `others` answer, and all of those
 * can dial it. So a name that was slow to resolve, or a port that is opened later, still ends in a member.
 */
export async function untilDialable(
  network: Network,
  self: PeerPlace,
  others: () => string[],
  signal: AbortSignal,
): Promise<void> {
  network.serve(SERVICE, { identify: async () => ({ id: self.id }) })
  for (let pauseMs = RECHECK_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_RECHECK_MS)) {
    await sleep(pauseMs, undefined, { signal })
    const asked = others().map((other) =>
      network.remote<ReachabilityService>(other, SERVICE).dialBack(self, signal),
    )
    const answers = (await Promise.allSettled(asked)).filter((answer) => answer.status === 'fulfilled')
    if (answers.length > 0 && answers.every(({ value }) => !value.failure)) return
  }
}
