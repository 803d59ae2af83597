import { RecentMap } from '../../storage/index.ts'
import { Archive, type ArchiveSnapshot } from '../table/archive.ts'
import type { Effects, TableCommand } from '../table/commands.ts'
import { taskOf } from '../table/job.ts'
import type { JobId } from '../table/spec.ts'
import type { Table } from '../table/table.ts'
import { isOnOwnClock, type Lead, type LoggedTime } from './clock.ts'
import { type ClusterEvent, EventLog, type EventLogSnapshot, type LostWork } from './events.ts'
import type { AttemptSpan, Timings, Unlogged } from './span.ts'
import { JobTimeline, type Story, type TimelineSnapshot } from './timeline.ts'

const SNAPSHOT_VERSION = 1
/** News of a job may follow its end, so the timelines of so many ended jobs stay out of the archive. */
const ENDED_JOBS_OPEN = 4
/** Room for all the jobs that the table remembers if they are small, or two dozen of the largest. */
const ARCHIVED_LENGTH = 16 * 2 ** 20
const LOSSES_KEPT = 500
const LEADS_KEPT = 100
/** One peer's losses that follow each other this closely have one cause. */
const SAME_CAUSE_MS = 1000

/** An entry that is only for the history. */
export interface HistoryCommand {
  atMs: number
  events: ClusterEvent[]
  leads: Lead[]
}

export interface HistorySnapshot {
  version: number
  term: number
  latestMs: number
  leads: Lead[]
  events: EventLogSnapshot
  losses: LostWork[]
  timelines: [JobId, TimelineSnapshot][]
  archive: ArchiveSnapshot
}

/** How the latest jobs ran, and the cluster's events. Every voter reads it off the log, and it decides nothing. */
export class History implements LoggedTime {
  events = new EventLog()
  /** The latest term of which it has heard. */
  term = 0
  latestMs = 0
  private readonly leads = new RecentMap<number>(LEADS_KEPT)
  private losses: LostWork[] = []
  private timelines = new Map<JobId, JobTimeline>()
  private readonly archive = new Archive<TimelineSnapshot>(ARCHIVED_LENGTH, (id) => this.table.hasEnded(id))

  constructor(private readonly table: Table) {}

  get hasRunningJob(): boolean {
    const [job] = this.table.running()
    return job !== undefined
  }

  leadOf(peer: string): number {
    return this.leads.get(peer) ?? 0
  }

  apply({ atMs, events, leads }: HistoryCommand): void {
    // Leads alone do not count, or a clock that is ahead would never find the quiet in which to be set back.
    if (events.length > 0 || this.hasRunningJob) this.latestMs = atMs
    for (const [peer, leadMs] of leads) this.leads.set(peer, leadMs)
    for (const given of events) {
      const event = this.events.add(given)
      if (event.term !== undefined) this.enterTerm(event.term, event.atMs)
      for (const timeline of this.timelines.values()) timeline.mark(event)
    }
  }

  /** To be called once the table has applied the command. */
  note(command: TableCommand, effects: Effects): void {
    const { job, atMs } = command
    if (!isOnOwnClock(command)) this.latestMs = atMs
    if (!this.timelines.has(job) && this.table.job(job)) {
      this.timelines.set(job, new JobTimeline(atMs, command.type === 'submitted' || command.type === 'run'))
    }
    if (command.timings) this.noteTimings(command.timings, command)
    if (command.type === 'lost') this.noteLosses(command, effects)
    if (!this.table.job(job)) this.close(job, atMs)
    if (effects.endedRun) this.close(effects.endedRun, atMs)
  }

  story(id: JobId, unlogged: Unlogged[], reducers: number): Story | undefined {
    const archived = this.archive.get(id)
    const timeline = this.timelines.get(id) ?? (archived && JobTimeline.restore(archived))
    return timeline?.report(unlogged, reducers)
  }

  /** Oldest first, each with what it cost. */
  clusterEvents(): ClusterEvent[] {
    return this.events.withCosts(this.lostWork())
  }

  /** What was lost, with the attempts that went down with a master. */
  lostWork(): LostWork[] {
    const orphans = [...this.timelines.values()].flatMap((timeline) => [...timeline.orphans.values()])
    const lostOn = ({ peer, endMs }: AttemptSpan): LostWork => ({
      peer,
      atMs: endMs,
      runningAttempts: 1,
      finishedMaps: 0,
    })
    return [...this.losses, ...orphans.map(lostOn)]
  }

  snapshot(): HistorySnapshot {
    return {
      version: SNAPSHOT_VERSION,
      term: this.term,
      latestMs: this.latestMs,
      leads: [...this.leads],
      events: this.events.snapshot(),
      losses: this.losses,
      timelines: Array.from(this.timelines, ([id, timeline]) => [id, timeline.snapshot()]),
      archive: this.archive.snapshot(),
    }
  }

  restore(snapshot: HistorySnapshot | undefined): void {
    if (snapshot && snapshot.version !== SNAPSHOT_VERSION)
      throw new Error(`the history has format ${snapshot.version}; upgrade mrpeer`)
    this.term = snapshot?.term ?? 0
    this.latestMs = snapshot?.latestMs ?? 0
    this.leads.clear()
    for (const [peer, leadMs] of snapshot?.leads ?? []) this.leads.set(peer, leadMs)
    this.events = new EventLog(snapshot?.events)
    this.losses = snapshot?.losses ?? []
    this.timelines = new Map(snapshot?.timelines.map(([id, each]) => [id, JobTimeline.restore(each)]))
    this.archive.restore(snapshot?.archive)
  }

  private enterTerm(term: number, atMs: number): void {
    if (term !== this.term) for (const timeline of this.timelines.values()) timeline.orphan(atMs)
    this.term = term
  }

  /** The timeline moves to the end, so that those of ended jobs are in the order of their endings. */
  private close(id: JobId, atMs: number): void {
    const timeline = this.timelines.get(id)
    if (!timeline) return
    timeline.close(atMs)
    this.timelines.delete(id)
    this.timelines.set(id, timeline)
    this.archiveEnded()
  }

  private noteTimings({ term, begun, ended }: Timings, command: TableCommand): void {
    this.enterTerm(term, command.atMs)
    for (const span of begun) this.timelines.get(span.job)?.begin(span)
    for (const span of ended) this.noteEnding(span, command)
  }

  private noteEnding(span: AttemptSpan, command: TableCommand): void {
    const timeline = this.timelines.get(span.job)
    if (command.type === 'completed' && this.hasWon(span, command)) {
      timeline?.addWinner(span, command.winner)
    } else if (command.type === 'failed' && command.attempt === span.attempt) {
      timeline?.add(span, 'failed', command.failure.message)
    } else {
      timeline?.add(span, command.type === 'planned' && command.attempt === span.attempt ? 'done' : 'stopped')
    }
  }

  private hasWon({ attempt }: AttemptSpan, command: TableCommand & { type: 'completed' }): boolean {
    const job = this.table.job(command.job)
    return job !== undefined && taskOf(job, command.task).winner?.attempt === attempt
  }

  private noteLosses({ job: id, losses, atMs }: TableCommand & { type: 'lost' }, effects: Effects): void {
    const reopened = new Set(effects.reopened)
    // An output that loses a holder is not lost while another peer has a copy.
    const mishaps = losses.filter(
      ({ task, holder, isEviction }) => !isEviction && (!holder || reopened.has(task)),
    )
    for (const peer of this.timelines.get(id)?.markLost(mishaps) ?? [])
      this.lostOn(peer, atMs).runningAttempts++
    for (const { holder } of mishaps) if (holder) this.lostOn(holder, atMs).finishedMaps++
  }

  private lostOn(peer: string, atMs: number): LostWork {
    const latest = this.losses.findLast((lost) => lost.peer === peer)
    if (latest && Math.abs(atMs - latest.atMs) < SAME_CAUSE_MS) return latest
    const lost = { peer, atMs, runningAttempts: 0, finishedMaps: 0 }
    if (this.losses.push(lost) > LOSSES_KEPT) this.losses.shift()
    return lost
  }

  private archiveEnded(): void {
    const ended = [...this.timelines].filter(([id]) => !this.table.job(id))
    for (const [id, timeline] of ended.slice(0, -ENDED_JOBS_OPEN)) {
      for (const { peer, endMs } of timeline.orphans.values()) this.lostOn(peer, endMs).runningAttempts++
      this.archive.add(id, timeline.snapshot())
      this.timelines.delete(id)
    }
  }
}
