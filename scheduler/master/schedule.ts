import assert from 'node:assert'
import { type Job, stepAt } from '../table/job.ts'
import type { TaskRef } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import { haveSameItems } from '../table/validate.ts'
import { RunningJob, RunningStep } from './running-job.ts'
import type { Attempt, TaskSet } from './task-set.ts'
import { Workers } from './workers.ts'

/** A planner mostly reads what finished last, so the parts of so many steps are never evicted. */
export const LATEST_STEPS = 4

/** Sees attempts come and go, and has no say. */
export interface AttemptListener {
  opened(attempt: Attempt, adopted: boolean): void
  closed(attempt: Attempt): void
}

/**
 * Which attempt of which task runs on which worker. It decides nothing: placement, sharing and recovery read it,
 * and change it only through these methods, which keep jobs and workers in agreement.
 */
export class Schedule {
  readonly workers = new Workers(this)
  private readonly running = new Map<JobId, RunningJob>()
  private elapsedMs = 0
  private lastSerial = 0
  private readonly listeners: AttemptListener[] = []

  get nowMs(): number {
    return this.elapsedMs
  }

  get serial(): number {
    return this.lastSerial
  }

  get jobs(): ReadonlyMap<JobId, RunningJob> {
    return this.running
  }

  listen(listener: AttemptListener): void {
    this.listeners.push(listener)
  }

  advance(ms: number): void {
    this.elapsedMs += ms
  }

  /** Numbers this term's orders and attempts. */
  nextSerial(): number {
    return ++this.lastSerial
  }

  jobOf({ job }: Attempt): RunningJob {
    return this.running.get(job.spec.id) as RunningJob
  }

  /** An attempt is closed when its step stops running, so an open one always has its tasks. */
  tasksOf(attempt: Attempt): TaskSet {
    return this.jobOf(attempt).tasksOf(attempt.task) as TaskSet
  }

  /** An attempt without an assignment is adopted: its worker runs it already. */
  open({ job, steps }: RunningJob, own: Omit<Attempt, 'job' | 'step' | 'running' | 'readySinceMs'>): Attempt {
    const { phase, step } = own.task
    // The spread comes last. Node 20 gives each object that begins with one a hidden class of its own, and the
    // master reads attempts so often that this would double its work.
    const attempt: Attempt = {
      job,
      step: phase === 'plan' ? undefined : stepAt(job, step),
      running: steps.get(step),
      readySinceMs: this.nowMs,
      ...own,
    }
    this.workers.get(attempt.worker)?.attempts.set(attempt.id, attempt)
    this.tasksOf(attempt).add(attempt)
    this.workers.touch(attempt.worker)
    for (const listener of this.listeners) listener.opened(attempt, !attempt.assignment)
    return attempt
  }

  /** Leaving it out of the worker's orders stops the attempt, or acknowledges its ending. */
  close(attempt: Attempt): void {
    const tasks = this.tasksOf(attempt)
    const worker = this.workers.get(attempt.worker)
    worker?.attempts.delete(attempt.id)
    tasks.remove(attempt)
    for (const listener of this.listeners) listener.closed(attempt)
    // An acknowledgement can wait for the worker's next orders, or for it to repeat its news.
    if (!attempt.state.ending) this.workers.touch(attempt.worker)
    else if (worker) this.workers.available.add(worker)
    if (tasks.queued.has(attempt.task.index)) this.workers.offerWorkToAll()
  }

  /** Brings a job into line with the table, where it is `job` or has ended. `reopened` tasks are no longer done. */
  follow(id: JobId, job: Job | undefined, reopened: TaskRef[] = []): void {
    const running = this.running.get(id) ?? (job && this.begin(job))
    if (!running) return
    if (!job) {
      this.end(running)
      return
    }
    this.followPlanner(running)
    this.followSteps(running)
    for (const task of reopened) running.tasksOf(task)?.refresh(task.index)
    if (reopened.length > 0) this.workers.offerWorkToAll()
  }

  validate(): void {
    const attempts = new Set<Attempt>()
    for (const running of this.running.values()) {
      const { id, job, steps } = running
      assert(haveSameItems([...steps.keys()], job.running), `job ${id} runs other steps than the table says`)
      for (const tasks of running.taskSets) tasks.validate()
      for (const attempt of running.attempts) {
        const worker = this.workers.get(attempt.worker)
        // The ending of a dead worker's attempt still goes to the log.
        assert(worker?.attempts.has(attempt.id) || attempt.state.ending, `no worker has ${attempt.id}`)
        attempts.add(attempt)
      }
    }
    for (const worker of this.workers.all())
      for (const attempt of worker.attempts.values())
        assert(attempts.has(attempt), `no task has ${attempt.id}`)
  }

  private begin(job: Job): RunningJob {
    const running = new RunningJob(job)
    this.running.set(running.id, running)
    this.workers.offerWorkToAll()
    return running
  }

  private end(running: RunningJob): void {
    for (const attempt of running.attempts) this.close(attempt)
    this.running.delete(running.id)
    // Their orders tell them to delete what they have of it.
    for (const worker of this.workers.all()) this.workers.touch(worker.id)
    this.workers.offerWorkToAll()
  }

  private followPlanner({ job, planner }: RunningJob): void {
    for (const attempt of planner.attemptsOf(0))
      if (job.planner.status === 'done' || attempt.state.planner?.epoch !== job.epoch) this.close(attempt)
    const wasQueued = planner.queued.size
    planner.refresh(0)
    if (planner.queued.size > wasQueued) this.workers.offerWorkToAll()
  }

  private followSteps(running: RunningJob): void {
    const { job, steps, latestFinished } = running
    for (const [number, { step, attempts }] of [...steps].filter(
      ([, each]) => each.step.state !== 'running',
    )) {
      for (const attempt of attempts) this.close(attempt)
      steps.delete(number)
      running.forgetFigures(number)
      if (latestFinished.push(step) > LATEST_STEPS) latestFinished.shift()
      this.workers.offerWorkToAll()
    }
    for (const number of job.running) {
      if (steps.has(number)) continue
      steps.set(number, new RunningStep(job, stepAt(job, number)))
      this.workers.offerWorkToAll()
    }
  }
}
