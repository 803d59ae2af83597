import { createHash } from 'node:crypto'
import type { Clock } from '../clock.ts'
import type { Member, MemberState } from '../types.ts'

export interface MemberRecord extends Member {
  /** Names the member's home, if that is on a local disk. */
  home: string | null
}

/** Within one incarnation, worse news wins. */
const PRECEDENCE: Record<MemberState, number> = { alive: 0, suspect: 1, dead: 2, left: 3 }
/**
 * Dead and departed members are shared for much less time than they are kept. Otherwise a peer that had
 * forgotten one would learn of it again from another, for ever.
 */
const SHARE_DEPARTED_MS = 10 * 60_000
const KEEP_DEPARTED_MS = 24 * 3_600_000

export function isLive({ state }: Pick<Member, 'state'>): boolean {
  return state === 'alive' || state === 'suspect'
}

export function isStaying({ state, isStopping }: Pick<Member, 'state' | 'isStopping'>): boolean {
  return state === 'alive' && !isStopping
}

export function supersedes(news: MemberRecord, known: MemberRecord | undefined): boolean {
  return (
    !known || (news.incarnation - known.incarnation || PRECEDENCE[news.state] - PRECEDENCE[known.state]) > 0
  )
}

/** What this peer believes of every member, itself included. Records are replaced, never changed. */
export class View {
  self: MemberRecord
  /** Equal on two peers that agree on who is alive. */
  digest = 0
  /** Rises with every change. */
  revision = 0
  private readonly clock: Clock
  private readonly members = new Map<string, MemberRecord>()
  private readonly departedAtMs = new Map<string, number>()
  private readonly stoppingAtMs = new Map<string, number>()

  constructor(self: MemberRecord, clock: Clock) {
    this.self = self
    this.clock = clock
    this.set(self)
  }

  get size(): number {
    return this.members.size
  }

  get(id: string): MemberRecord | undefined {
    return this.members.get(id)
  }

  isAlive(id: string): boolean {
    return this.members.get(id)?.state === 'alive'
  }

  /** Whether this peer first heard less than `ms` ago that another member is stopping, or has left. */
  hasStoppedWithin(id: string, ms: number): boolean {
    const atMs = this.stoppingAtMs.get(id)
    return id !== this.self.id && atMs !== undefined && !this.clock.reached(atMs + ms)
  }

  all(): MemberRecord[] {
    return [...this.members.values()]
  }

  others(): MemberRecord[] {
    return this.all().filter((member) => member !== this.self)
  }

  toShare(): MemberRecord[] {
    const { nowMs } = this.clock
    return this.all().filter(({ id }) => nowMs - (this.departedAtMs.get(id) ?? nowMs) < SHARE_DEPARTED_MS)
  }

  set(member: MemberRecord): void {
    this.digest ^= digestOf(this.members.get(member.id)) ^ digestOf(member)
    this.revision++
    this.members.set(member.id, member)
    const isStopping = member.state === 'left' || (member.isStopping && isLive(member))
    if (!isStopping) this.stoppingAtMs.delete(member.id)
    else if (!this.stoppingAtMs.has(member.id)) this.stoppingAtMs.set(member.id, this.clock.nowMs)
    this.departedAtMs.delete(member.id)
    if (member.id === this.self.id) this.self = member
    else if (!isLive(member)) this.departedAtMs.set(member.id, this.clock.nowMs)
  }

  forgetLongDeparted(): void {
    for (const [id, atMs] of this.departedAtMs) {
      if (!this.clock.reached(atMs + KEEP_DEPARTED_MS)) return
      this.departedAtMs.delete(id)
      this.stoppingAtMs.delete(id)
      this.members.delete(id)
    }
  }
}

function digestOf(member: MemberRecord | undefined): number {
  return member?.state === 'alive'
    ? createHash('sha256').update(`${member.id} ${member.incarnation}`).digest().readInt32LE()
    : 0
}
