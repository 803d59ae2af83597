// Counts a job's attempts for the log, which takes the counts in batches. A master may die with a batch in hand, so
// the next one counts the attempts that it adopts, if they began after the last batch.

import type { JobEvent } from '../table/commands.ts'
import type { Job } from '../table/job.ts'
import { type AttemptId, beganAfter, termOf } from '../table/names.ts'
import type { Starts } from '../table/step.ts'
import type { Attempt } from './task-set.ts'

export class StartCounter {
  private readonly batch = new Map<number, Starts>()
  private takenAtMs = 0
  /** The latest attempt that earlier masters logged. */
  private readonly inherited?: AttemptId
  private latest?: AttemptId
  /** A guest's attempts are adopted again whenever it wakes. */
  private readonly adopted = new Set<AttemptId>()

  constructor({ latestCounted }: Job) {
    this.inherited = latestCounted
    this.latest = latestCounted
  }

  /** A lookup runs nothing, and so is no start. */
  count({ id, task, backup, state }: Attempt): void {
    if (task.phase === 'plan' || state.isLookup) return
    const starts = this.batch.get(task.step) ?? { maps: 0, reduces: 0, backups: 0 }
    starts[task.phase === 'map' ? 'maps' : 'reduces']++
    if (backup) starts.backups++
    this.batch.set(task.step, starts)
    if (beganAfter(id, this.latest)) this.latest = id
  }

  /** `term` is this master's. */
  countAdopted(attempt: Attempt, term: number): void {
    const { id } = attempt
    if (termOf(id) === term || !beganAfter(id, this.inherited) || this.adopted.has(id)) return
    this.adopted.add(id)
    this.count(attempt)
  }

  /** The entry for the attempts since the last one, unless there are none, or that was less than `gapMs` ago. */
  take(nowMs: number, gapMs: number): JobEvent | undefined {
    if (this.batch.size === 0 || nowMs - this.takenAtMs < gapMs) return undefined
    this.takenAtMs = nowMs
    const starts = [...this.batch]
    this.batch.clear()
    return { type: 'started', starts, latest: this.latest }
  }
}
