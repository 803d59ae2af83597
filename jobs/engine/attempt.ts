import { MAX_MEMORY_BYTES } from '../limits.ts'
import { Choices } from '../reuse/choices.ts'
import { Readings } from '../reuse/readings.ts'
import type { HotKey, Task, TaskHost } from '../task.ts'
import { Tally } from './counters.ts'
import type { CheckedJob } from './definition.ts'
import type { Handles } from './handles.ts'
import { LazyFolder } from './lazy-folder.ts'
import { OutputFolder } from './output/folder.ts'
import { Trace } from './trace.ts'

const MIN_MEMORY_BYTES = 1024

/** What the engine needs from the process that it runs in. */
export interface EngineHost extends Pick<TaskHost, 'stage' | 'runStep' | 'renewPermit' | 'onProgress'> {
  /** Its one element is set whenever a report is due, which is far cheaper to read than a clock. */
  reportDue: Int32Array
  /** Drops what the job prints, or passes it on again. Only a task process can do this. */
  setMuted?(isMuted: boolean): void
  /** Resolves if the event loop runs dry, after which nothing can ever happen. Only a task process or a filter can tell. */
  stalled?(): Promise<void>
}

/** What all the parts of one attempt share. */
export class AttemptContext {
  readonly tally = new Tally()
  readonly memoryBytes: number
  /** What planning writes is thrown away with its scratch files. */
  readonly output: OutputFolder
  readonly scratch: LazyFolder
  readonly trace: Trace | undefined
  /** For the planner of an incremental job. */
  readonly choices?: Choices
  /** For its maps. */
  readonly readings?: Readings
  /** How far the attempt has come, from 0 to 1. */
  fraction = (): number => 0
  /** For a reduce: the key that has much of its input, once it has met one. */
  hotKey = (): HotKey | undefined => undefined
  /** What a Streaming script last said of itself. */
  status?: string
  /** Gives a function that blames an error on the record that is being mapped now, however much later it is called. */
  pinRecord?: () => (error: unknown) => void
  /** Whether the user's code has emitted anything. */
  hasEmitted = false
  private readonly reportDue: Int32Array
  private readonly open = new Set<{ close(): void }>()
  private fault: unknown
  private scratchFiles = 0

  constructor(
    readonly task: Task,
    readonly job: CheckedJob,
    readonly host: EngineHost,
    readonly handles?: Handles,
  ) {
    this.reportDue = host.reportDue
    this.scratch = new LazyFolder(task.scratchDir, 'scratch files')
    this.output = new OutputFolder('outputDir' in task ? task.outputDir : task.scratchDir)
    this.own(this.output)
    this.memoryBytes = Math.min(Math.max(task.options.memoryBytes, MIN_MEMORY_BYTES), MAX_MEMORY_BYTES)
    // Planning maps only a sample, so tracing it costs little.
    const traces = 'trace' in task ? task.trace : task.kind === 'plan' && job.partition === 'range'
    this.trace = traces ? new Trace(this.scratch.path()) : undefined
    if (this.trace) this.own(this.trace)
    if (task.kind === 'plan' && task.choices)
      this.choices = new Choices(task.choices, task.options.splitBytes)
    if (task.kind === 'map' && task.options.isIncremental) this.readings = new Readings()
  }

  /** Marks progress. The watchdog ends an attempt that does not come by here. */
  tick(): void {
    if (this.reportDue[0] !== 0) this.report()
  }

  /** Makes every later `tick` throw. */
  stop(fault: unknown): void {
    this.fault ??= fault
    this.reportDue[0] = 1
  }

  /** Throws, and keeps throwing: a `catch` in the job must not turn lost data into a success. */
  abort(fault: unknown): never {
    this.stop(fault)
    throw this.fault
  }

  throwIfAborted(): void {
    if (this.fault) throw this.fault
  }

  /** Runs the engine's own work, such as a spill, within a user's call. The current record is not blamed for it. */
  aside(work: () => void): void {
    try {
      if (this.trace) this.trace.without(work)
      else work()
    } catch (error) {
      this.abort(error)
    }
  }

  /** Waits until nothing that the job has begun is under way, where the process can tell. */
  async drain(): Promise<void> {
    const { stalled } = this.host
    if (stalled) await this.handles?.drain('requests', stalled)
  }

  scratchPath(): string {
    return this.scratch.pathOf(`run-${this.scratchFiles++}`)
  }

  /** Closes a file when the attempt ends, unless it is released first. */
  own(file: { close(): void }): void {
    this.open.add(file)
  }

  release(file: { close(): void }): void {
    if (this.open.delete(file)) file.close()
  }

  end(): void {
    for (const file of this.open) this.release(file)
  }

  private report(): void {
    this.throwIfAborted()
    this.reportDue[0] = 0
    this.host.onProgress({
      fraction: Math.min(this.fraction(), 1),
      counters: this.tally.entries(),
      hotKey: this.hotKey(),
      status: this.status,
    })
  }
}
