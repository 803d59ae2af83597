import type { Context } from '../context.ts'
import { PATIENCE_MS } from '../settings.ts'

/** The two values of a founding's seal. Whichever is claimed first stands for good. */
export const IN_USE = 'in use'
const ABANDONED = 'abandoned'
const GREETING_MS = 1000

/**
 * Founding without --join, by peers that share a home. Whoever first claims `founder-N` founds the cluster.
 * Before it stores a command or admits a peer, it claims that founding's seal as "in use". If it dies first,
 * the others claim the seal as "abandoned", which loses nothing, and compete for `founder-N+1`.
 */
export class HomeFounding {
  private readonly context: Context
  private readonly answered = new Set<string>()
  private generation = 1
  private stage: 'greeting' | 'claiming' | 'awaiting-founder' | 'awaiting-cluster' = 'greeting'
  private deadlineMs: number

  constructor(context: Context) {
    this.context = context
    this.answered.add(context.view.self.address)
    this.deadlineMs = context.clock.deadline(GREETING_MS)
  }

  get seal(): string {
    return `${this.founder}-seal`
  }

  private get founder(): string {
    return `founder-${this.generation}`
  }

  /** The peer at the address has no cluster to offer, or is not there. */
  passOver(address: string): void {
    this.answered.add(address)
  }

  poll(neighbours: string[]): void {
    const isOverdue = this.context.clock.reached(this.deadlineMs)
    // Neighbours are asked first, since they may belong to a cluster that was founded elsewhere.
    if (this.stage === 'greeting' && (isOverdue || neighbours.every((each) => this.answered.has(each)))) {
      this.claim(this.founder, this.context.id)
    } else if (this.stage === 'awaiting-founder' && isOverdue) {
      this.claim(this.seal, ABANDONED)
    }
  }

  /** Says whether this peer is the founder. */
  claimed(name: string, value: string): boolean {
    const { id, clock, log } = this.context
    if (name === this.founder) {
      this.stage = 'awaiting-founder'
      this.deadlineMs = clock.deadline(PATIENCE_MS)
      return value === id
    }
    if (name !== this.seal) return false
    if (value === ABANDONED) {
      this.generation++
      this.claim(this.founder, id)
    } else {
      this.stage = 'awaiting-cluster'
      log(
        'warn',
        "This home's cluster is not running. Start its peers, or run `mrpeer takeover` if they are gone.",
      )
    }
    return false
  }

  private claim(name: string, value: string): void {
    this.stage = 'claiming'
    this.context.emit({ type: 'claim', name, value })
  }
}
