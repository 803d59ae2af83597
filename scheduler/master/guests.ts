// What the master gives its guests. Nothing is known of a guest's machine: it may lack a program, a mount or a
// credential, and it may vanish. So no job fails on a guest's word, and a task that guests cannot finish goes to a member.

import { taskOf } from '../table/job.ts'
import type { TaskRef } from '../table/names.ts'
import type { TaskRecord } from '../table/task.ts'
import type { RunningJob } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import type { Attempt } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** A task that takes longer than guests stay would otherwise start again for ever. */
const TRIES_ON_GUESTS = 3
const FIRST_PAUSE_MS = 1000
const PAUSE_FACTOR = 4
const LONGEST_PAUSE_MS = 60_000

/** A time in which a guest gets none of a job's tasks. */
interface Pause {
  lengthMs: number
  untilMs: number
}

export class Guests {
  private readonly triesUsed = new WeakMap<TaskRecord, number>()
  private readonly pauses = new WeakMap<RunningJob, WeakMap<WorkerRecord, Pause>>()

  constructor(private readonly schedule: Schedule) {}

  isPaused(job: RunningJob, guest: WorkerRecord): boolean {
    return this.schedule.nowMs < (this.pauses.get(job)?.get(guest)?.untilMs ?? 0)
  }

  isForMembers({ job }: RunningJob, task: TaskRef): boolean {
    return (this.triesUsed.get(taskOf(job, task)) ?? 0) >= TRIES_ON_GUESTS
  }

  /** Its guest has gone. */
  noteAbandoned(attempt: Attempt): void {
    this.useTries(attempt, 1)
  }

  /** The attempt came to nothing. If the job's code failed, only a member can tell whether the job or the guest is at fault. */
  noteTrouble(attempt: Attempt, guest: WorkerRecord): void {
    this.useTries(attempt, attempt.state.ending?.status === 'failed' ? TRIES_ON_GUESTS : 1)
    const job = this.schedule.jobOf(attempt)
    // Attempts that ran side by side have met one fault.
    if (this.isPaused(job, guest)) return
    const pauses = this.pauses.get(job) ?? new WeakMap<WorkerRecord, Pause>()
    const last = pauses.get(guest)
    const lengthMs = last ? Math.min(LONGEST_PAUSE_MS, PAUSE_FACTOR * last.lengthMs) : FIRST_PAUSE_MS
    this.pauses.set(job, pauses.set(guest, { lengthMs, untilMs: this.schedule.nowMs + lengthMs }))
  }

  noteSuccess(attempt: Attempt, guest: WorkerRecord): void {
    this.pauses.get(this.schedule.jobOf(attempt))?.delete(guest)
  }

  private useTries({ job, task: ref }: Attempt, count: number): void {
    const task = taskOf(job, ref)
    this.triesUsed.set(task, (this.triesUsed.get(task) ?? 0) + count)
  }
}
