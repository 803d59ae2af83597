// Finds the work that a pipeline's function began and did not await. Had the job ended at the function's return,
// that work would be missing from the output and nothing would say so.
//
// Node's hooks tell of every promise, timer and request that the function makes. When it returns:
// - an action (a `write`, a `count`…) that has not finished is a failure;
// - so is an `await` or a `then` in the user's code that is still waiting;
// - a timer or a request with a plain callback shows what it does only when it fires, so it is waited for;
// - the loser of a race was awaited, so it may finish, though it may begin no other action;
// - sockets, intervals and the housekeeping of packages are left alone.

import { AsyncResource, createHook, executionAsyncResource } from 'node:async_hooks'
import { spawn } from 'node:child_process'
import { setImmediate } from 'node:timers/promises'
import { promiseHooks } from 'node:v8'
import { Refusal } from '../../engine/faults.ts'

/** The kinds of resource that call back once and soon, whoever made them. */
const REQUESTS = new Set([
  'FSREQCALLBACK',
  'FSREQPROMISE',
  'FILEHANDLECLOSEREQ',
  'GETADDRINFOREQWRAP',
  'TCPCONNECTWRAP',
  'HTTPCLIENTREQUEST',
])
const CHILD = 'child process'
/** These may last for as long as a package likes, so only the user's own are waited for. */
const WAITS: Record<string, string> = { Timeout: 'timer', Immediate: 'timer', PROCESSWRAP: CHILD }
const WAY_OUT =
  'Await all of its work: forEach and callbacks are not awaited, so use for…of or Promise.all, ' +
  'and clear a timer that is no longer needed'

interface Wait {
  noun: string
  /** Made where the wait began, for its stack. */
  origin: Error
  resource: { hasRef(): boolean }
}

export class Unawaited {
  private readonly inner = new AsyncResource('mrpeer.function')
  private readonly outer = new AsyncResource('mrpeer.planner')
  /** The resources whose callbacks are the function's own work. */
  private readonly owned = new WeakSet<object>([this.inner])
  private readonly actions = new Map<Promise<unknown>, string>()
  /** The promise of each `await` and `then` that has yet to be resumed, with an error that holds its stack. */
  private readonly continuations = new Map<Promise<unknown>, Error>()
  /** What was given to `Promise.race` or `Promise.any`, by the promise that the race waits for it with. */
  private readonly racers = new Map<Promise<unknown>, Promise<unknown>>()
  private readonly requests = new Set<number>()
  private readonly waits = new Map<number, Wait>()
  private hasReturned = false
  private onChange?: () => void
  private readonly stopPromiseHooks: () => void
  private readonly hook = createHook({
    init: (id, type, _trigger, resource) => this.onResource(id, type, resource),
    // A child's pipe calls back many times. It stops holding the event loop when it closes, and so counts no more.
    before: (id) => (this.waits.get(id)?.noun === CHILD ? this.onChange?.() : this.onFinished(id)),
    destroy: (id) => this.onFinished(id),
  })

  constructor(
    private readonly siteOf: (origin: Error) => string | undefined,
    private readonly fail: (refusal: Refusal) => void,
  ) {
    const onResumed = (promise: Promise<unknown>): void => {
      if (!this.continuations.delete(promise)) this.racers.delete(promise)
    }
    this.hook.enable()
    this.stopPromiseHooks = promiseHooks.createHook({
      init: (promise, parent) => parent && this.onContinuation(promise, parent),
      before: onResumed,
      settled: onResumed,
    }) as () => void
  }

  /** Gives what `call` returns, once its work is over. `stalled` resolves if the event loop runs dry. */
  async supervise(call: () => Promise<unknown>, stalled: Promise<void>): Promise<unknown> {
    const returned = this.inner.runInAsyncScope(call).then((value) => {
      this.onReturn()
      return { value }
    })
    const result = await Promise.race([returned, stalled])
    if (!result) {
      const site = this.waitingSite()
      throw new Refusal(
        `The pipeline's function waits${site ? ` at ${site}` : ''} for a promise that can never settle: ` +
          'no step, timer or I/O is left that could resolve it',
      )
    }
    await Promise.race([this.drain(), stalled])
    this.refuseContinuations()
    return result.value
  }

  action<Result>(description: string, work: () => Promise<Result>): Promise<Result> {
    if (this.hasReturned) {
      this.refuseLate(description)
      return new Promise(() => {})
    }
    const action = work().finally(() => {
      this.actions.delete(action)
      this.onChange?.()
    })
    this.actions.set(action, description)
    return action
  }

  /** Runs the engine's own work for the function, whose timers and requests are not the function's. */
  outside(work: () => void): void {
    this.outer.runInAsyncScope(work)
  }

  close(): void {
    this.hook.disable()
    this.stopPromiseHooks()
  }

  private onReturn(): void {
    this.hasReturned = true
    const losers = new Set(this.racers.values())
    for (const [action, description] of this.actions)
      if (!losers.has(action)) throw returnedBefore(description)
    // A loser may itself be waiting, as a time-out that sleeps and then throws is. It is judged after the drain.
    if (losers.size === 0) this.refuseContinuations()
  }

  private refuseContinuations(): void {
    const site = this.waitingSite()
    if (site) throw returnedBefore(`the work at ${site}`)
  }

  private waitingSite(): string | undefined {
    return [...this.continuations.values()].map(this.siteOf).find(Boolean)
  }

  private async drain(): Promise<void> {
    // A timer that has been cleared is reported in the next iteration of the event loop.
    await setImmediate()
    for (const wait of new Set(this.usersWaits()))
      process.stderr.write(`The pipeline's function has returned, and the job waits for ${wait}\n`)
    while (this.actions.size + this.requests.size + this.usersWaits().length > 0) {
      await new Promise<void>((resolve) => {
        this.onChange = resolve
      })
      await setImmediate()
    }
  }

  private usersWaits(): string[] {
    return [...this.waits.values()].flatMap((wait) => this.describe(wait) ?? [])
  }

  /** Gives nothing for a wait that is a package's, or that would not keep Node itself from exiting. */
  private describe({ noun, origin, resource }: Wait): string | undefined {
    const site = resource.hasRef() && this.siteOf(origin)
    return site ? `the ${noun} at ${site}` : undefined
  }

  private onResource(id: number, type: string, resource: object): void {
    if (!this.owned.has(executionAsyncResource())) return
    if (type === 'Timeout' && isWithin(setInterval)) return
    this.owned.add(resource)
    if (REQUESTS.has(type)) this.requests.add(id)
    // A child's callback comes only once its pipes have closed too.
    const noun = type === 'PIPEWRAP' && isWithin(spawn) ? CHILD : WAITS[type]
    if (!noun) return
    const wait = { noun, origin: new Error(), resource: resource as Wait['resource'] }
    this.waits.set(id, wait)
    // Timers that set timers could go on for ever, so only those from before the return are waited for.
    if (this.hasReturned) queueMicrotask(() => this.refuseLate(this.describe(wait)))
  }

  private refuseLate(work: string | undefined): void {
    if (work) this.fail(new Refusal(`The pipeline's function had returned when it began ${work}. ${WAY_OUT}`))
  }

  private onFinished(id: number): void {
    if (this.requests.delete(id) || this.waits.delete(id)) this.onChange?.()
  }

  private onContinuation(promise: Promise<unknown>, parent: Promise<unknown>): void {
    if (!this.owned.has(executionAsyncResource())) return
    if (isWithin(Promise.race) || isWithin(Promise.any)) this.racers.set(promise, parent)
    else this.continuations.set(promise, new Error())
  }
}

function returnedBefore(work: string): Refusal {
  return new Refusal(`The pipeline's function returned before ${work} had finished. ${WAY_OUT}`)
}

/** Whether a call of this function is on the stack: V8 gives the frames below it, and none if there is no such call. */
function isWithin(callee: (...args: never[]) => unknown): boolean {
  const trace = { stack: '' }
  Error.captureStackTrace(trace, callee)
  return trace.stack.includes('\n')
}
