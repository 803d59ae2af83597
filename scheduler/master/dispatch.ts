// Starts attempts: sharing says which job a slot goes to, and placement which of that job's tasks.

import type { FileSplit } from '../../jobs/index.ts'
import { type JobFile, sourceOf } from '../files/source.ts'
import { initialState, type MapWork, type PartPlace, type ReduceWork, type Work } from '../protocol.ts'
import { taskKey } from '../reuse/keys.ts'
import { type Job, makersFor, stepAt, taskOf } from '../table/job.ts'
import { needsTrace } from '../table/limits.ts'
import { attemptId, type TaskRef } from '../table/names.ts'
import { programOf } from '../table/spec.ts'
import { isCheckpoint, lastPhase, type Step } from '../table/step.ts'
import type { TaskOutput, Winner } from '../table/task.ts'
import type { Choice, Placement } from './placement.ts'
import type { Lookup, Reuse } from './reuse.ts'
import type { RunningJob } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import { crowdedOut, type Sharing } from './sharing.ts'
import { takesSlot } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

export class Dispatcher {
  private preemptedAtMs = 0

  constructor(
    private readonly self: string,
    private readonly term: number,
    private readonly schedule: Schedule,
    private readonly placement: Placement,
    private readonly sharing: Sharing,
    private readonly reuse: Reuse,
  ) {}

  /** Gives out the free slots, and then those that one job may take from another. */
  dispatch(): void {
    const { schedule } = this
    const { workers, nowMs } = schedule
    for (const { job, worker, task, lookup } of this.reuse.due())
      this.start(job, worker, { task, backup: false }, lookup)
    const isContested = schedule.jobs.size > 1
    if (isContested) for (const attempt of [...workers.available].flatMap(crowdedOut)) schedule.close(attempt)
    // Preemption looks at every attempt, so it waits for a tick or for new tasks.
    const isPreemptionDue = workers.areAllAvailable || this.preemptedAtMs < nowMs
    this.deal()
    if (!isContested || !isPreemptionDue) return
    this.preemptedAtMs = nowMs
    this.sharing.grantToStarved()
    this.preempt()
  }

  /**
   * Deals one task to each available worker, round after round, so that a small job spreads over them. Among
   * equally busy ones the master's own comes first, since its orders and reports cross no network. Guests get what
   * the members leave.
   */
  private deal(): void {
    const { workers, jobs, nowMs } = this.schedule
    const free = jobs.size === 0 ? [] : [...workers.available].filter((worker) => worker.takesWork(nowMs))
    const isOwn = ({ id }: WorkerRecord): number => Number(id.peer === this.self)
    free.sort((a, b) => a.load - b.load || isOwn(b) - isOwn(a))
    for (let takers of [free.filter(({ id }) => !id.isGuest), free.filter(({ id }) => id.isGuest)]) {
      while (takers.length > 0)
        takers = takers.filter((worker) => this.sharing.byClaim().some((job) => this.offer(job, worker)))
    }
    workers.available.clear()
    workers.areAllAvailable = false
  }

  private offer(job: RunningJob, worker: WorkerRecord): boolean {
    const choice = this.sharing.hasRoom(job, worker)
      ? this.placement.forFreeSlot(job, worker)
      : this.placement.forBusyWorker(job, worker, this.schedule.jobs.size === 1)
    if (choice) this.start(job, worker, choice)
    return choice !== undefined
  }

  private preempt(): void {
    const { schedule, sharing } = this
    const jobs = sharing.byClaim()
    const owners = jobs.filter(({ slots }) => slots > 0)
    for (const job of jobs) {
      for (const victim of sharing.victimsFor(job, owners)) {
        const worker = schedule.workers.get(victim.worker)
        if (!worker?.takesWork(schedule.nowMs)) continue
        const choice = this.placement.dueTask(job, worker)
        if (!choice) continue
        schedule.close(victim)
        sharing.notePreemption(job)
        if (worker.freeSlots > 0) this.start(job, worker, choice)
      }
    }
  }

  private start(
    running: RunningJob,
    worker: WorkerRecord,
    { task, backup }: Choice,
    lookup?: Lookup['lookup'],
  ): void {
    const { schedule } = this
    const { job } = running
    const step = task.phase === 'plan' ? undefined : stepAt(job, task.step)
    const id = attemptId(
      running.id,
      { ...task, step: step?.plan.label && task.step },
      this.term,
      schedule.nextSerial(),
    )
    const work = step
      ? recordWork(job, step, task, worker.id.peer, lookup)
      : planWork(
          job,
          schedule.workers.totalSlots((other) => other.suits(job.spec)),
        )
    const attempt = schedule.open(running, {
      id,
      task,
      backup,
      worker: worker.id,
      assignment: { attempt: id, job: running.id, task, backup, work },
      state: initialState(work),
    })
    running.starts.count(attempt)
    if (takesSlot(attempt)) this.sharing.noteSlotTaken(running, worker)
  }
}

function planWork({ spec, epoch, numbers, planning }: Job, totalSlots: number): Work {
  return {
    phase: 'plan',
    program: programOf(spec),
    inputs: spec.inputs,
    files: spec.files,
    slots: planning?.slots ?? totalSlots,
    epoch,
    knownSteps: Object.keys(numbers),
    stepsReached: planning?.stepsReached ?? 0,
  }
}

function recordWork(
  job: Job,
  step: Step,
  task: TaskRef,
  peer: string,
  lookup?: Lookup['lookup'],
): MapWork | ReduceWork {
  const { splits, reducers, permits } = step.plan
  const skip = taskOf(job, task).trouble?.skipped.map((record) => record.id) ?? []
  const key = taskKey(job, step, task)
  const common = {
    reducers,
    skip,
    trace: needsTrace(job, task),
    isCheckpoint: isCheckpoint(step) && task.phase === lastPhase(step),
    ...(key && { key }),
    ...(lookup && { lookup }),
  }
  // Spreads come last, for the reason given in `Schedule.open`.
  if (task.phase === 'reduce') return { phase: 'reduce', maps: splits.length, ...common }

  const split = splits[task.index]
  return {
    phase: 'map',
    split,
    ...(permits && { permits }),
    files: 'pieces' in split ? filesFor(job, split) : [],
    parts: partsFor(job, step, task.index, peer),
    ...common,
  }
}

function filesFor({ spec }: Job, { pieces, readsAnywhere }: FileSplit): [number, JobFile][] {
  const entries = pieces.map((piece): [number, JobFile] => {
    const file = spec.files[piece.file]
    return [piece.file, (!readsAnywhere && sourceOf(file).narrow?.(file, piece)) || file]
  })
  return [...new Map(entries)]
}

/** A map reads the copy on its own peer, if there is one. */
function partsFor(job: Job, { plan: { reads, broadcasts } }: Step, map: number, reader: string): PartPlace[] {
  return makersFor(job, { reads: reads[map] ?? [], broadcasts }).map(([ref, task]) => {
    const { attempt, output } = taskOf(job, task).winner as Winner
    const { bytes, holders, checkpoint } = output as TaskOutput
    const holder = holders.find(({ peer }) => peer === reader) ?? holders.at(0)
    if (holder) return { ref, bytes, held: { task, attempt, peer: holder.peer } }
    return { ref, bytes, checkpoint: checkpoint && { step: task.step, stored: checkpoint } }
  })
}
