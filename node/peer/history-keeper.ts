import type { ClusterEvent, LogClock, ReplicatedState } from '../../scheduler/index.ts'
import type { PeerCluster } from './links.ts'
import type { Witness } from './witness.ts'

const REVIEW_MS = 1000
/** After the whole cluster was down, the time that its peers get to start before one counts as missing. */
const ROLL_CALL_MS = 10_000
/** While a job runs the log is never quiet for longer, so its last entry dates an outage that no peer outlives. */
const LONGEST_QUIET_MS = 30_000

/** The master's part in the cluster's history, for one term: it logs its election, and who comes and goes. */
export class HistoryKeeper {
  private readonly startedAtMs = performance.now()
  private readonly timer = setInterval(() => this.review(), REVIEW_MS).unref()
  /** Until the log has it. */
  private election?: ClusterEvent
  private mayHaveEvents = true
  private isRollCallOver = false
  /** One entry at a time, since each is worked out from what the log has. */
  private isBusy = true
  private isStopped = false

  constructor(
    private readonly wiring: { cluster: PeerCluster; state: ReplicatedState; witness: Witness },
    private readonly clock: LogClock,
    term: number,
  ) {
    void this.noteElection(term)
  }

  membersChanged(): void {
    this.mayHaveEvents = true
    this.review()
  }

  stop(): void {
    this.isStopped = true
    clearInterval(this.timer)
  }

  private async noteElection(term: number): Promise<void> {
    const { cluster, state, witness } = this.wiring
    const { latestMs, term: lastTerm } = state.history
    const atMs = this.clock.now()
    await witness.askVoters()
    const seenMs = witness.endOfTerm(lastTerm, this.clock.now())
    const sinceMs = Math.min(atMs, Math.max(latestMs, seenMs ?? latestMs))
    const outage = latestMs > 0 ? { sinceMs, wasSeen: seenMs !== undefined } : undefined
    const address = cluster.member(cluster.id)?.address ?? cluster.id
    this.election = { kind: 'elected', atMs, peer: cluster.id, address, term, outage }
    this.isBusy = false
    this.review()
  }

  private review(): void {
    const { cluster, state } = this.wiring
    if (this.isBusy || this.isStopped) return
    const atMs = this.clock.now()
    const events = this.dueEvents(atMs)
    const leads = this.clock.unloggedLeads(cluster.voters())
    const isTooQuiet = state.history.hasRunningJob && atMs - state.history.latestMs > LONGEST_QUIET_MS
    if (events.length + leads.length === 0 && !isTooQuiet) return
    this.isBusy = true
    cluster.propose({ history: { atMs, events, leads } }).then(
      () => {
        this.election = undefined
        this.isBusy = false
        this.membersChanged()
      },
      () => {
        // The next review tries again.
        this.mayHaveEvents = true
        this.isBusy = false
      },
    )
  }

  private dueEvents(nowMs: number): ClusterEvent[] {
    const { cluster, state, witness } = this.wiring
    const { election } = this
    const endsRollCall = !this.isRollCallOver && performance.now() - this.startedAtMs > ROLL_CALL_MS
    if (!this.mayHaveEvents && !endsRollCall) return []
    this.mayHaveEvents = false
    this.isRollCallOver ||= endsRollCall
    const members = cluster.members()
    const { events } = state.history
    return [
      // What a new master finds has happened by its election.
      ...events.due(members, (run) => witness.departureOf(run, nowMs), election?.atMs ?? nowMs),
      ...(election ? [election] : []),
      ...(this.isRollCallOver ? events.missing(members, nowMs) : []),
    ]
  }
}
