// Whether a task is worth sending over a guest's link: its bytes, with those of the guest's other attempts, must cross
// in a few times as long as the task computes. So a slow link carries heavy sums, and a sort stays in the cluster.

import { sizeOf } from '../../jobs/index.ts'
import type { LinkSpeed } from '../protocol.ts'
import { makersFor, taskOf } from '../table/job.ts'
import type { StepPhase, TaskRef } from '../table/names.ts'
import { filesOfProgram } from '../table/spec.ts'
import type { Winner } from '../table/task.ts'
import type { RunningJob, RunningStep } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import { type Attempt, type TaskSet, takesSlot } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

const TRANSFER_FACTOR = 3
/** So short a transfer holds up no job. */
const FREE_TRANSFER_MS = 1000
/** Until a guest has timed its link: 2 Mbit/s. */
const UNMEASURED: LinkSpeed = { downBytesAMs: 250, upBytesAMs: 250 }
const REMINDER_MS = 60_000

/** Sums over finished attempts. */
interface Tally {
  count: number
  runMs: number
  outputBytes: number
}

export class LinkBudget {
  /** A guest's times include its transfers, so they count only until a member has finished a task of the phase. */
  private readonly tallies = new WeakMap<TaskSet, { members?: Tally; guests?: Tally }>()
  private readonly shuffleBytes = new WeakMap<RunningStep, number>()
  /** The guests that have been sent each job's code, packages and side files. */
  private readonly equipped = new WeakMap<RunningJob, WeakSet<WorkerRecord>>()
  private readonly remindedAtMs = new WeakMap<WorkerRecord, number>()
  private readonly dueReminder = new WeakSet<WorkerRecord>()

  constructor(private readonly schedule: Schedule) {}

  noteCompletion(attempt: Attempt, { runMs, output, files, note }: Winner): void {
    const tasks = this.schedule.tasksOf(attempt)
    const tallies = this.tallies.get(tasks) ?? {}
    const side = attempt.worker.isGuest ? 'guests' : 'members'
    const tally = tallies[side] ?? { count: 0, runMs: 0, outputBytes: 0 }
    tally.count++
    tally.runMs += runMs
    tally.outputBytes += (output?.bytes ?? 0) + (note?.length ?? 0)
    for (const { stored } of files) tally.outputBytes += stored?.size ?? 0
    this.tallies.set(tasks, { ...tallies, [side]: tally })
  }

  /** If it says yes, the task is taken as sent. */
  admits(job: RunningJob, task: TaskRef, guest: WorkerRecord): boolean {
    const link = guest.link ?? UNMEASURED
    const tasks = job.tasksOf(task) as TaskSet
    const computeMs = this.computeMs(tasks)
    const running = [...guest.attempts.values()].filter(takesSlot)
    let transferMs = this.transferMs(job, task, link)
    for (const other of running) transferMs += this.transferMs(this.schedule.jobOf(other), other.task, link)

    const isWorthIt =
      transferMs <= Math.max(FREE_TRANSFER_MS, TRANSFER_FACTOR * computeMs) &&
      this.isWorthEquipping(job, guest, tasks.queued.size * computeMs)
    if (isWorthIt) this.equipped.set(job, (this.equipped.get(job) ?? new WeakSet()).add(guest))
    else if (guest.link && running.length === 0 && this.tallyOf(tasks)) this.remind(guest)
    return isWorthIt
  }

  /** Says whether the guest's next orders are to tell it that it stands idle for its link's sake. */
  takeReminder(guest: WorkerRecord): boolean {
    return this.dueReminder.delete(guest)
  }

  /** A job's code, packages and side files are sent once, and must arrive before the cluster has done the work that is left. */
  private isWorthEquipping(job: RunningJob, guest: WorkerRecord, workLeftMs: number): boolean {
    if (this.equipped.get(job)?.has(guest)) return true
    const bytes = filesOfProgram(job.job.spec).reduce((sum, { size }) => sum + size, 0)
    const sendMs = bytes / (guest.link ?? UNMEASURED).downBytesAMs
    const { workers } = this.schedule
    return sendMs <= FREE_TRANSFER_MS || sendMs <= workLeftMs / workers.totalSlots()
  }

  /** Until a task of its phase has finished, it is taken to write as much as it reads. */
  private transferMs(job: RunningJob, task: TaskRef, link: LinkSpeed): number {
    const step = job.steps.get(task.step) as RunningStep
    const inputBytes = task.phase === 'map' ? inputOfMap(step, task.index) : this.inputOfReduce(step)
    const tally = this.tallyOf(step[task.phase as StepPhase])
    const outputBytes = tally ? tally.outputBytes / tally.count : inputBytes
    return inputBytes / link.downBytesAMs + outputBytes / link.upBytesAMs
  }

  /** Until one has finished, a task takes at least as long as the oldest attempt has run. */
  private computeMs(tasks: TaskSet): number {
    const tally = this.tallyOf(tasks)
    if (tally) return tally.runMs / tally.count
    const [oldest] = tasks.attempts.values()
    return oldest ? this.schedule.nowMs - oldest.readySinceMs : 0
  }

  /** A guest is given a reduce only once the maps are done, so the sum stands. */
  private inputOfReduce(running: RunningStep): number {
    const { tasks, plan } = running.step
    const bytes =
      this.shuffleBytes.get(running) ??
      tasks.map.reduce((sum, { winner }) => sum + (winner?.output?.bytes ?? 0), 0)
    this.shuffleBytes.set(running, bytes)
    return bytes / plan.reducers
  }

  private tallyOf(tasks: TaskSet): Tally | undefined {
    const tallies = this.tallies.get(tasks)
    return tallies?.members ?? tallies?.guests
  }

  private remind(guest: WorkerRecord): void {
    const { nowMs, workers } = this.schedule
    if (nowMs - (this.remindedAtMs.get(guest) ?? Number.NEGATIVE_INFINITY) < REMINDER_MS) return
    this.remindedAtMs.set(guest, nowMs)
    this.dueReminder.add(guest)
    workers.outdated.add(guest)
  }
}

function inputOfMap({ job, step: { plan } }: RunningStep, index: number): number {
  return makersFor(job, { reads: plan.reads[index] ?? [], broadcasts: plan.broadcasts }).reduce(
    (sum, [, maker]) => sum + (taskOf(job, maker).winner?.output?.bytes ?? 0),
    sizeOf(plan.splits[index]),
  )
}
