// Runs tasks in child processes, so that nothing a job does can hurt the process that schedules it.

import type { Outcome, Results, Task, TaskHost, TaskRunner } from '../task.ts'
import { copyOf, Slots } from './slots.ts'
import { type AttemptEnd, supervise } from './supervise.ts'
import { TaskProcess } from './task-process.ts'

/** Long enough to span the gaps between jobs; short enough that an idle peer gives its memory back. */
const IDLE_MS = 30_000

export interface TaskPoolOptions {
  slots: number
  /** The bundle of main.ts. */
  entryPath: string
}

export class TaskPool implements TaskRunner {
  private readonly slots: Slots
  private readonly processes = new Set<TaskProcess>()
  /** The processes of planners that have given their slots back. */
  private readonly planners = new Set<TaskProcess>()
  /** Each with the timer that will release it. */
  private readonly idle = new Map<TaskProcess, NodeJS.Timeout>()
  private readonly attempts = new Set<AbortController>()
  private isClosed = false

  constructor(private readonly options: TaskPoolOptions) {
    this.slots = new Slots(options.slots)
  }

  /** Starts processes ahead of need, and keeps the idle ones from being released just before it. */
  warm(count = this.options.slots): void {
    for (const timer of [...this.idle.values()].slice(-count)) timer.refresh()
    const wanted = Math.min(count, this.options.slots)
    while (!this.isClosed && this.slotProcesses < wanted) this.markIdle(this.start())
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

  async close(): Promise<void> {
    this.isClosed = true
    for (const attempt of this.attempts) attempt.abort(closed())
    await Promise.all([...this.processes].map((child) => this.retire(child)))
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
    const child = [...this.idle.keys()].pop() ?? this.start()
    this.markBusy(child)
    const runStep: TaskHost['runStep'] = (request) => {
      this.replace(child)
      return host.runStep(request)
    }
    const { outcome, isClean } = await supervise(child, task, { ...host, runStep })
    this.planners.delete(child)
    if (isClean && !host.signal.aborted && this.processes.has(child)) this.markIdle(child)
    else await this.retire(child)
    host.signal.throwIfAborted()
    return outcome
  }

  /** How many processes are there to serve the slots. */
  private get slotProcesses(): number {
    return [...this.processes].filter((child) => !this.planners.has(child)).length
  }

  /** A planner keeps its process to the end, so another is started for the maps that it is about to ask for. */
  private replace(planner: TaskProcess): void {
    if (this.planners.has(planner)) return
    this.planners.add(planner)
    this.warm(this.slotProcesses + 1)
  }

  private start(): TaskProcess {
    const child = new TaskProcess(this.options.entryPath)
    this.processes.add(child)
    void child.ended.then(() => {
      this.processes.delete(child)
      if (this.idle.has(child)) void this.retire(child)
    })
    return child
  }

  private markIdle(child: TaskProcess): void {
    this.idle.set(
      child,
      setTimeout(() => void this.retire(child), IDLE_MS),
    )
  }

  private markBusy(child: TaskProcess): void {
    clearTimeout(this.idle.get(child))
    this.idle.delete(child)
  }

  private retire(child: TaskProcess): Promise<void> {
    this.markBusy(child)
    return child.dispose()
  }
}

function closed(): Error {
  return new Error('The task pool is closed')
}
