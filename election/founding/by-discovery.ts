import type { Context } from '../context.ts'
import type { Acceptor, ClusterIdentity } from '../log/saved.ts'
import { Proposer } from './paxos.ts'

/**
 * How long the founders must have stayed the same before one proposes. It gives a running cluster, and any founders
 * beyond the number, the time to be heard. Safety does not depend on it.
 */
const SETTLE_MS = 2000

interface Answer {
  id: string
  /** Its number for --discover. A peer without one has no part in founding. */
  founders: number | undefined
}

/**
 * Founding by `--discover N`. This decides when to propose, and to whom: every announced peer has answered that it
 * has no cluster, at least N of them are founders, and this peer has the lowest id of those.
 */
export class DiscoveryFounding {
  private readonly context: Context
  private readonly founders: number
  /** By announced address. Undefined until the peer there has answered. */
  private answers = new Map<string, Answer | undefined>()
  private proposer: Proposer | undefined
  private lastSeen = ''
  private proposeAtMs = 0
  private highestRound: number

  constructor(context: Context, founders: number) {
    this.context = context
    this.founders = founders
    this.highestRound = context.persister.hardState.acceptor?.ballot.round ?? 0
  }

  /** What keeps the cluster from being founded, for an operator. */
  get obstacle(): string {
    const silent = this.silent()
    if (silent.length > 0) {
      return `It has discovered ${silent.join(', ')}, and has no answer from there. If that lasts, open the peers' ports to each other.`
    }
    const quorum = this.quorum()
    const needed = this.needed()
    const found = `It has discovered ${quorum.size} of ${needed} founders: ${[...quorum.values()].sort().join(', ')}.`
    if (quorum.size >= needed) return `${found} They are agreeing on a cluster.`
    const cause = [...this.answers].find(([, answer]) => answer?.founders === needed)?.[0]
    const why = needed > this.founders ? ` The peer at ${cause} asks for ${needed}.` : ''
    return `${found}${why} Start the rest with --discover ${needed} and the same key, on a network that passes multicast.`
  }

  poll(announced: string[]): void {
    const { id, clock, log } = this.context
    this.answers = new Map(announced.map((address) => [address, this.answers.get(address)]))
    const quorum = this.quorum()
    const seen = [...quorum].sort().join()
    if (seen !== this.lastSeen) {
      this.lastSeen = seen
      this.startOver()
      log('info', `Discovered ${quorum.size} of ${this.needed()} founders`)
    }
    if (this.proposer || !clock.reached(this.proposeAtMs)) return
    // A silent peer may be in a cluster already.
    if (this.silent().length > 0 || quorum.size < this.needed()) return
    if ([...quorum.keys()].every((other) => id <= other))
      this.proposer = new Proposer(this.context, ++this.highestRound, quorum)
  }

  repeatRequests(): void {
    this.proposer?.ask()
  }

  hearPresent(dialled: string, answer: Answer): void {
    if (this.answers.has(dialled)) this.answers.set(dialled, answer)
  }

  /** Gives the cluster once it is agreed. */
  hearAcceptor(id: string, acceptor: Acceptor): ClusterIdentity | undefined {
    this.highestRound = Math.max(this.highestRound, acceptor.ballot.round)
    const outcome = this.proposer?.hear(id, acceptor)
    if (outcome !== 'outbid') return outcome
    this.startOver()
    return undefined
  }

  private startOver(): void {
    this.proposer = undefined
    this.proposeAtMs = this.context.clock.deadline(SETTLE_MS)
  }

  /** The founders' addresses by id, since a peer that has moved is announced at two for a while. */
  private quorum(): Map<string, string> {
    const { id, view } = this.context
    const quorum = new Map<string, string>()
    for (const [address, answer] of this.answers) if (answer?.founders) quorum.set(answer.id, address)
    return quorum.set(id, view.self.address)
  }

  /** Where the numbers differ, the largest holds. */
  private needed(): number {
    return Math.max(this.founders, ...Array.from(this.answers.values(), (answer) => answer?.founders ?? 0))
  }

  private silent(): string[] {
    return [...this.answers].flatMap(([address, answer]) => (answer ? [] : address))
  }
}
