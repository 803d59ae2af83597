// Makes the calls of one attempt into the user's code: skips, traces, and blames the right record.

import { setImmediate } from 'node:timers/promises'
import { show } from '../codec/index.ts'
import type { BadRecord } from '../task.ts'
import type { AttemptContext } from './attempt.ts'
import { type Emitter, TaskContext, Wiring } from './context.ts'
import { headline, isLoss, isPermanent, JobError, Refusal } from './faults.ts'
import { LooseEnds } from './loose-ends.ts'
import { failedOn, type Suspect } from './trace.ts'

const MAX_REASON_LENGTH = 300

/** One call for each record of a batch, or for each key of a partition. */
export interface CallSeries {
  /** Moves to the next record or key, if there is one. */
  advance(): boolean
  call(): unknown
  /** Tracing asks before every call, so it does without what is slow to print. */
  suspect(isTracing?: boolean): Suspect
}

export class Calls {
  readonly wiring = new Wiring()
  /** For the engine and the output format, which keep it to the end. */
  readonly ctx: TaskContext
  /** For the job's functions. It is dropped after `teardown`, so that only their leftover work can still hold it. */
  private lent: TaskContext | undefined
  private readonly skip: Set<string>
  private readonly isWatching: boolean
  private readonly bad: BadRecord[] = []
  private readonly badIds = new Set<string>()
  private firstError: JobError | undefined
  private returned: string | undefined

  constructor(private readonly attempt: AttemptContext) {
    this.ctx = new TaskContext(attempt, this.wiring)
    this.skip = new Set('skip' in attempt.task ? attempt.task.skip : [])
    this.isWatching = this.skip.size > 0 || attempt.trace !== undefined
  }

  get jobCtx(): TaskContext {
    this.lent ??= new TaskContext(this.attempt, this.wiring)
    return this.lent
  }

  /** Runs `body` between the job's `setup` and `teardown`, with the pairs going to `emitter`. */
  async between(emitter: Emitter, body: () => Promise<void>): Promise<void> {
    const looseEnds = new LooseEnds(this.attempt)
    this.wiring.emitter = emitter
    try {
      await this.hook('setup')
      await body()
      if (this.firstError) throw this.firstError
      await this.hook('teardown')
      // A call that outlasted its record's turn may have failed meanwhile.
      if (this.firstError) throw this.firstError
      // A promise that the job dropped gets a chance to fail before the attempt is called a success.
      await setImmediate()
      this.wiring.onLateEmit = () => this.refuseLateEmit()
      emitter.releaseCtx?.()
      await looseEnds.settle(this.takeBackCtx())
    } finally {
      // After a failure, more late emits may come. To throw at them would crash a shared process.
      if (!this.wiring.onLateEmit) this.wiring.close()
    }
    this.wiring.close()
    if (this.returned && !this.attempt.hasEmitted) {
      throw new Refusal(
        `${this.ctx.phase} returned ${this.returned} and emitted nothing. Results go to ctx.emit(key, value); ` +
          'a function that has none should return nothing',
      )
    }
  }

  async run(series: CallSeries): Promise<void> {
    this.attempt.pinRecord = () => {
      const suspect = series.suspect()
      return (error) => this.blame({ suspect: () => suspect }, error)
    }
    for (let pending = this.runUntilPromise(series); pending; pending = this.runUntilPromise(series)) {
      try {
        this.noteReturned(await pending)
      } catch (error) {
        this.blame(series, error)
      }
    }
    this.attempt.trace?.note(undefined)
  }

  /** The hot loop. It is apart from `run` so that synchronous functions never meet an `await`. */
  private runUntilPromise(series: CallSeries): PromiseLike<unknown> | undefined {
    while (series.advance()) {
      this.attempt.tick()
      if (this.isWatching && !this.admits(series.suspect(true))) continue
      try {
        const result = series.call()
        if (result === undefined) continue
        if (typeof Object(result).then === 'function') return result as PromiseLike<unknown>
        this.noteReturned(result)
      } catch (error) {
        this.blame(series, error)
      }
    }
    return undefined
  }

  /** Gives the functions through which a callback could still change the attempt's result. */
  private takeBackCtx(): WeakRef<object>[] {
    const { emit, count, sideOutput } = this.jobCtx
    this.lent = undefined
    return [emit, count, sideOutput].map((outlet) => new WeakRef(outlet))
  }

  /** It stops the attempt and does not throw, since nothing awaits the callback that emitted. */
  private refuseLateEmit(): void {
    const wayOut = 'await all of its work; forEach and callbacks are not awaited, for…of and promises can be'
    this.attempt.stop(new Refusal(`${this.ctx.phase} emitted after it had returned: ${wayOut}`))
  }

  private admits(suspect: Suspect): boolean {
    if (this.skip.has(suspect.id)) return false
    this.attempt.trace?.note(suspect)
    return true
  }

  /** `test && ctx.emit(...)` and `list.map(...)` return false or [] without meaning anything by it. */
  private noteReturned(result: unknown): void {
    if (result && !(Array.isArray(result) && result.length === 0)) this.returned ??= show(result)
  }

  /** Where records may be skipped, the attempt goes on to find the others, so one retry serves for all. */
  private blame(series: Pick<CallSeries, 'suspect'>, error: unknown): void {
    this.attempt.throwIfAborted()
    if (isLoss(error) || isPermanent(error)) throw error
    // A sample can do without the record; the map task that meets it will report it.
    if (this.attempt.task.kind === 'plan') return
    const suspect = series.suspect()
    // The items that `flatMap` makes of one record may each fail in `mapAsync`.
    if (this.badIds.has(suspect.id)) return
    this.badIds.add(suspect.id)
    const [detail, cause] = error instanceof JobError ? [`: ${error.message}`, error.cause] : ['', error]
    this.bad.push({ ...suspect, reason: headline(cause).split('\n', 1)[0].slice(0, MAX_REASON_LENGTH) })
    this.firstError ??= new JobError(failedOn(suspect) + detail, cause, this.bad)
    if (this.bad.length > this.attempt.task.options.skipBadRecords) throw this.firstError
  }

  private async hook(name: 'setup' | 'teardown'): Promise<void> {
    try {
      await this.attempt.job[name]?.(this.jobCtx)
    } catch (error) {
      this.attempt.throwIfAborted()
      throw new JobError(`${name} failed`, error)
    }
    this.attempt.tick()
  }
}
