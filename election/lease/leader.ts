import type { Context } from '../context.ts'
import type { EntryContent } from '../log/entries.ts'
import type { Log } from '../log/log.ts'
import { Progress } from '../log/progress.ts'
import type { FromMaster, ToMaster } from '../messages.ts'
import { HEARTBEAT_MS, LEASE_MS } from '../settings.ts'
import { isMajority, reachedByMajority } from '../voters/quorum.ts'

interface FollowerState {
  progress: Progress
  /** When its promise runs out, as far as the master can tell. */
  promiseEndsMs: number
  /** Whether it has answered since its connection last broke. */
  connected: boolean
}

/** Raft's leader, for one term: it renews the lease, replicates the log and decides what is committed. */
export class Leader {
  readonly term: number
  /** A peer that gets the log without being a voter. */
  learner: string | undefined
  private readonly context: Context
  private readonly log: Log
  private readonly followers = new Map<string, FollowerState>()
  private readonly firstIndex: number
  private syncedIndex = 0
  private round = 0
  private nextHeartbeatMs = 0
  /** The commit index at the last heartbeat. A follower that has this much has caught up. */
  private caughtUpIndex = 0

  constructor(context: Context, log: Log, first: EntryContent) {
    this.context = context
    this.log = log
    this.term = context.persister.hardState.term
    this.firstIndex = log.last.index + 1
    this.updateFollowers()
    this.append([first])
  }

  /**
   * Whether an entry of this term is committed. Until then, a master does not know how much of its log is
   * committed.
   */
  get established(): boolean {
    return this.log.commit >= this.firstIndex
  }

  get holdsLease(): boolean {
    const { id, clock } = this.context
    const promiseEndsMs = (voter: string) => this.followers.get(voter)?.promiseEndsMs ?? clock.nowMs + 1
    return isMajority(
      this.log.configuration.ids,
      (voter) => voter === id || !clock.reached(promiseEndsMs(voter)),
    )
  }

  /**
   * The latest round of heartbeats that a majority has answered. When it was sent, there was no later master.
   */
  get confirmedRound(): number {
    return this.reachedByVoters(this.round, (progress) => progress.round)
  }

  /** Has a round of heartbeats sent at the next flush, and gives its number. */
  requestRound(): number {
    this.nextHeartbeatMs = 0
    return this.round + 1
  }

  /** Returns the index of the last entry that it appended. */
  append(contents: EntryContent[]): number {
    const first = this.log.last.index + 1
    this.log.append(
      contents.map((content, offset) => ({ ...content, index: first + offset, term: this.term })),
    )
    const { index } = this.log.last
    this.context.persister.afterSync(() => {
      this.syncedIndex = index
    })
    return index
  }

  hear(from: string, answer: ToMaster): void {
    const follower = this.followers.get(from)
    if (!follower) return
    follower.promiseEndsMs = this.context.clock.deadline(LEASE_MS)
    follower.connected = true
    follower.progress.hear(answer)
  }

  disconnect(id: string): void {
    const follower = this.followers.get(id)
    if (follower) follower.connected = false
  }

  /** Whether the peer answers, and has this master's first entry and the latest voters. */
  isCurrent(id: string): boolean {
    return this.reaches(id, Math.max(this.firstIndex, this.log.committedConfiguration.index))
  }

  /** Whether the peer would commit an entry without delay. */
  isReady(id: string): boolean {
    return this.isCurrent(id) && this.reaches(id, this.caughtUpIndex)
  }

  /** How many entries a follower has yet to sync. Undefined for any other peer, and one out of touch. */
  lagOf(id: string): number | undefined {
    const follower = this.followers.get(id)
    return follower?.connected ? this.log.last.index - follower.progress.match : undefined
  }

  knowsCommitted(id: string, index: number): boolean {
    return (this.followers.get(id)?.progress.commit ?? this.log.commit) >= index
  }

  /** Asks a standby that has the whole log to campaign at once, and says whether there was one. */
  handOver(): boolean {
    const { view } = this.context
    const isFit = (id: string) =>
      view.isAlive(id) && !view.get(id)?.isStopping && this.reaches(id, this.log.last.index)
    const successor = this.log.configuration.ids.find((id) => id !== this.context.id && isFit(id))
    if (successor) this.send(successor, { type: 'timeout-now' })
    return successor !== undefined
  }

  advanceCommit(): void {
    const index = this.reachedByVoters(this.syncedIndex, (progress) => progress.match)
    // An entry of an older term can still be overwritten even though a majority has it (Raft, figure 8). It
    // is committed only together with an entry of this term.
    if (index < this.firstIndex) return
    const wasCommitted = this.log.configurationIsCommitted
    this.log.commitTo(index)
    if (!wasCommitted && this.log.configurationIsCommitted) this.requestRound()
  }

  /** Sends whatever is due. */
  flush(): void {
    const { clock, sizes } = this.context
    this.updateFollowers()
    if (clock.reached(this.nextHeartbeatMs)) this.sendHeartbeats()
    for (const [id, { progress }] of this.followers) {
      const body = progress.next(this.log, this.round, sizes.messageBytes)
      if (body) this.send(id, body)
    }
  }

  private sendHeartbeats(): void {
    this.round++
    this.nextHeartbeatMs = this.context.clock.nowMs + HEARTBEAT_MS
    this.caughtUpIndex = this.log.commit
    for (const [id, { progress }] of this.followers) {
      const term = this.log.termAt(progress.match)
      const match = term === undefined ? { index: 0, term: 0 } : { index: progress.match, term }
      this.send(id, { type: 'heartbeat', round: this.round, commit: this.log.commit, match })
    }
  }

  private updateFollowers(): void {
    const wanted = new Set(this.log.configuration.ids)
    if (this.learner) wanted.add(this.learner)
    wanted.delete(this.context.id)
    for (const id of this.followers.keys()) if (!wanted.delete(id)) this.followers.delete(id)
    for (const id of wanted) {
      const promiseEndsMs = this.context.clock.deadline(LEASE_MS)
      this.followers.set(id, { progress: new Progress(this.log.last.index), promiseEndsMs, connected: false })
    }
  }

  private reaches(id: string, index: number): boolean {
    if (id === this.context.id) return true
    const follower = this.followers.get(id)
    if (!follower?.connected || this.context.clock.reached(follower.promiseEndsMs)) return false
    return follower.progress.match >= index
  }

  private reachedByVoters(own: number, read: (progress: Progress) => number): number {
    return reachedByMajority(this.log.configuration.ids, (id) => {
      const follower = this.followers.get(id)
      return id === this.context.id ? own : follower ? read(follower.progress) : 0
    })
  }

  private send(id: string, body: FromMaster): void {
    this.context.send(id, { ...body, term: this.term })
  }
}
