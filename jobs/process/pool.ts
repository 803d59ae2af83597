// Runs tasks in child processes, so that nothing a job does can hurt the process that schedules it.
// A process serves one job only: its code may have changed any built-in object, and no check could find them all.
// Queries bring no code, so they all count as one job, and find DuckDB loaded.

import type { Outcome, Results, Task, TaskHost, TaskRunner } from '../task.ts'
import { Guard } from './guard.ts'
import { MemoryBudget } from './resources.ts'
import { copyOf, Slots } from './slots.ts'
import { type AttemptEnd, supervise } from './supervise.ts'
import { TaskProcess } from './task-process.ts'

/** Long enough to span the gaps between jobs; short enough that an idle peer gives its memory back. */
const IDLE_MS = 30_000
/** Idle processes beyond one a slot, so that a few jobs can take turns without starting one for each task. */
const EXTRA_IDLE = 4
const QUERIES = 'queries'

export interface TaskPoolOptions {
  slots: number
  /** The bundle of start.ts, or of main.ts itself. */
  entryPath: string
  /** Tasks give way to every session of the machine, as they must for a peer to answer in time. */
  isBackground?: boolean
}

export class TaskPool implements TaskRunner {
  private readonly slots: Slots
  private readonly processes = new Set<TaskProcess>()
  /** The job whose code each process has run. A process that is not here is fresh. */
  private readonly jobs = new WeakMap<TaskProcess, string>()
  /** The processes of planners that have given their slots back. */
  private readonly planners = new Set<TaskProcess>()
  /** Longest idle first, each with the timer that will release it. */
  private readonly idle = new Map<TaskProcess, NodeJS.Timeout>()
  private readonly attempts = new Set<AbortController>()
  private readonly guard = new Guard()
  /** A peer does. A client does once it has seen a job end, since most commands run only one. */
  private expectsMoreJobs: boolean
  private isClosed = false

  constructor(private readonly options: TaskPoolOptions) {
    this.slots = new Slots(options.slots)
    this.expectsMoreJobs = options.isBackground ?? false
  }

  /** Has `count` fresh processes ready, and keeps the idle ones from being released just before they are needed. */
  warm(count = this.options.slots): void {
    for (const timer of this.idle.values()) timer.refresh()
    const missing = Math.min(count, this.options.slots) - this.idleOf(undefined).length
    for (let i = 0; i < missing && !this.isClosed; i++) this.markIdle(this.start())
  }

  async run<T extends Task>(task: T, host: TaskHost): Promise<Outcome<Results[T['kind']]>> {
    if (this.isClosed) throw closed()
    host.signal.throwIfAborted()
    const attempt = new AbortController()
    const abort = (): void => attempt.abort(host.signal.reason)
    host.signal.addEventListener('abort', abort)
    this.attempts.add(attempt)
    try {
      const outcome = await this.slots.use(copyOf(host, attempt.signal), (own) =>
        this.runPastBadSamples(task, own),
      )
      return outcome as Outcome<Results[T['kind']]>
    } finally {
      host.signal.removeEventListener('abort', abort)
      this.attempts.delete(attempt)
    }
  }

  /** Fresh processes take the place of the job's, so that the next job does not wait for them to start. */
  async forget(job: string): Promise<void> {
    const used = this.processesOf(job)
    if (used.length === 0) return
    const replacements = this.expectsMoreJobs ? used.length : 0
    this.expectsMoreJobs = true
    await Promise.all(used.map((child) => this.retire(child)))
    this.warm(replacements)
  }

  async close(): Promise<void> {
    this.isClosed = true
    for (const attempt of this.attempts) attempt.abort(closed())
    await Promise.all([...this.processes].map((child) => this.retire(child)))
    this.guard.dismiss()
  }

  /** The scheduler skips records only for maps and reduces, but planning may meet one in its sample. */
  private async runPastBadSamples(task: Task, host: TaskHost): Promise<AttemptEnd['outcome']> {
    let outcome = await this.runOnce(task, host)
    if (task.kind !== 'plan') return outcome
    const skip: string[] = []
    while (outcome.status === 'failed' && outcome.failure.records.length > 0) {
      if (skip.push(outcome.failure.records[0].id) > task.options.skipBadRecords) break
      outcome = await this.runOnce({ ...task, skip }, host)
    }
    return outcome
  }

  private async runOnce(task: Task, host: TaskHost): Promise<AttemptEnd['outcome']> {
    host.signal.throwIfAborted()
    const job = task.options.isQuery ? QUERIES : task.job
    const child = this.idleOf(job).pop() ?? this.idleOf(undefined).shift() ?? this.start()
    this.jobs.set(child, job)
    this.markBusy(child)
    const runStep: TaskHost['runStep'] = (request) => {
      this.replace(child, job)
      return host.runStep(request)
    }
    const { outcome, isClean } = await supervise(child, task, { ...host, runStep })
    this.planners.delete(child)
    if (isClean && !host.signal.aborted && child.isAlive) this.markIdle(child)
    else await this.retire(child)
    host.signal.throwIfAborted()
    return outcome
  }

  private processesOf(job: string): TaskProcess[] {
    return [...this.processes].filter((child) => this.jobs.get(child) === job)
  }

  /** With no job, the fresh ones. */
  private idleOf(job: string | undefined): TaskProcess[] {
    return [...this.idle.keys()].filter((child) => this.jobs.get(child) === job)
  }

  /** A planner keeps its process to the end, so another is started for the maps that it is about to ask for. */
  private replace(planner: TaskProcess, job: string): void {
    if (this.planners.has(planner)) return
    this.planners.add(planner)
    const serving = this.processesOf(job).filter((child) => !this.planners.has(child)).length
    this.warm(Math.min(this.idleOf(undefined).length + 1, this.options.slots - serving))
  }

  private start(): TaskProcess {
    const { entryPath, slots, isBackground = false } = this.options
    const child = new TaskProcess(entryPath, new MemoryBudget(slots), isBackground, this.guard)
    this.processes.add(child)
    void child.ended.then(() => {
      if (this.idle.has(child)) void this.retire(child)
    })
    return child
  }

  private markIdle(child: TaskProcess): void {
    this.idle.set(
      child,
      setTimeout(() => void this.retire(child), IDLE_MS),
    )
    if (this.idle.size <= this.options.slots + EXTRA_IDLE) return
    const longestIdle = [...this.idle.keys()].find((other) => this.jobs.has(other))
    if (longestIdle) void this.retire(longestIdle)
  }

  private markBusy(child: TaskProcess): void {
    clearTimeout(this.idle.get(child))
    this.idle.delete(child)
  }

  private async retire(child: TaskProcess): Promise<void> {
    this.markBusy(child)
    await child.dispose()
    this.processes.delete(child)
  }
}

function closed(): Error {
  return new Error('The task pool is closed')
}
