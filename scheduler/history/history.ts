import type { Effects, TableCommand } from '../table/commands.ts'
import { taskOf } from '../table/job.ts'
import type { JobId } from '../table/spec.ts'
import type { Table } from '../table/table.ts'
import type { AttemptSpan, Timings, Unlogged } from './span.ts'
import { JobTimeline, type Story } from './timeline.ts'

const ENDED_JOBS_KEPT = 20
const LOSSES_KEPT = 500
/** One peer's losses that follow each other this closely have one cause. */
const SAME_CAUSE_MS = 1000

/** Work that was lost on one peer at one time. */
export interface LostWork {
  peer: string
  atMs: number
  runningAttempts: number
  finishedMaps: number
}

/**
 * How the latest jobs ran. Every voter reads it off the log, so it outlives a master. It decides nothing,
 * and is left out of snapshots to keep them small.
 */
export class History {
  private readonly losses: LostWork[] = []
  private readonly timelines = new Map<JobId, JobTimeline>()
  private term = 0

  constructor(private readonly table: Table) {}

  /** To be called once the table has applied the command. */
  note(command: TableCommand, effects: Effects): void {
    const { job, atMs } = command
    if (!this.timelines.has(job) && this.table.job(job)) {
      this.forgetOldest()
      this.timelines.set(job, new JobTimeline(atMs, command.type === 'submitted' || command.type === 'run'))
    }
    if (command.timings) this.noteTimings(command.timings, command)
    if (command.type === 'lost') this.noteLosses(command, effects)
    if (!this.table.job(job)) this.timelines.get(job)?.close(atMs)
    if (effects.endedRun) this.timelines.get(effects.endedRun)?.close(atMs)
  }

  story(id: JobId, unlogged: Unlogged[], reducers: number): Story | undefined {
    return this.timelines.get(id)?.report(unlogged, reducers)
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

  /** After a snapshot, which skips entries. */
  clear(): void {
    this.timelines.clear()
    this.losses.length = 0
  }

  private noteTimings({ term, begun, ended }: Timings, command: TableCommand): void {
    if (term !== this.term) for (const timeline of this.timelines.values()) timeline.orphan(command.atMs)
    this.term = term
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
    const mishaps = losses.filter(({ isEviction }) => !isEviction)
    for (const peer of this.timelines.get(id)?.markLost(mishaps) ?? [])
      this.lostOn(peer, atMs).runningAttempts++
    const reopened = new Set(effects.reopened)
    for (const { task, holder } of mishaps)
      if (holder && reopened.has(task)) this.lostOn(holder, atMs).finishedMaps++
  }

  private lostOn(peer: string, atMs: number): LostWork {
    const latest = this.losses.findLast((lost) => lost.peer === peer)
    if (latest && atMs - latest.atMs < SAME_CAUSE_MS) return latest
    const lost = { peer, atMs, runningAttempts: 0, finishedMaps: 0 }
    if (this.losses.push(lost) > LOSSES_KEPT) this.losses.shift()
    return lost
  }

  private forgetOldest(): void {
    const ended = [...this.timelines.keys()].filter((id) => !this.table.job(id))
    for (const id of ended.slice(0, -ENDED_JOBS_KEPT)) this.timelines.delete(id)
  }
}
