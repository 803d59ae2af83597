// Finds the work that a pipeline's function began and did not await. Had the job ended at the function's return,
// that work would be missing from the output and nothing would say so.
//
// Node's hooks tell of every promise, timer and request that the function makes. When it returns, it fails if any of
// these is unfinished: an action (a `write`, a `count`…), or an `await`, a `then`, a timer, a request or a child process
// that the user's own code began. The loser of a race was awaited, and so is let off.
//
// What packages and Node's streams have under way cannot be traced to a line of the user's. So that is given the time to
// end, and the function fails if one of its callbacks then begins more work. Idle sockets and intervals are left alone.

import { AsyncResource, createHook, executionAsyncResource } from 'node:async_hooks'
import { setImmediate, setTimeout as sleep } from 'node:timers/promises'
import { promiseHooks } from 'node:v8'
import { Refusal } from '../../engine/faults.ts'
import { isWithin, type StackTrace, traceHere } from '../../engine/stacks.ts'

/** The kinds of resource that call back once, with what a message calls them. */
const NOUNS: Record<string, string> = {
  Timeout: 'timer',
  Immediate: 'timer',
  PROCESSWRAP: 'child process',
  FSREQCALLBACK: 'file operation',
  FSREQPROMISE: 'file operation',
  GETADDRINFOREQWRAP: 'request',
  TCPCONNECTWRAP: 'request',
  HTTPCLIENTREQUEST: 'request',
}
const WAY_OUT =
  'Await all of its work: forEach and callbacks are not awaited, so use for…of or Promise.all, ' +
  'and clear a timer that is no longer needed'

/** Something that has yet to call back. */
interface Pending {
  noun: string
  trace: StackTrace
  /** The promise that it will settle, or that waits for it, where that is known. */
  promise?: Promise<unknown>
  /** One that would not keep Node itself from exiting is not meant to be waited for. */
  resource?: { hasRef?(): boolean }
}

export class Unawaited {
  private readonly inner = new AsyncResource('mrpeer.function')
  private readonly outer = new AsyncResource('mrpeer.planner')
  /** The resources whose callbacks are the function's own work. */
  private readonly owned = new WeakSet<object>([this.inner])
  private readonly actions = new Map<Promise<unknown>, string>()
  /** By the promise of an `await` or a `then`, or by a resource's id. */
  private readonly pending = new Map<Promise<unknown> | number, Pending>()
  /** For the promise that `then` gives, the one that it was called on. */
  private readonly parents = new WeakMap<Promise<unknown>, Promise<unknown>>()
  /** The promises through which a race waits for what it was given. */
  private readonly racing = new Set<Promise<unknown>>()
  private newestPromise?: Promise<unknown>
  private hasReturned = false
  private readonly stopPromiseHooks: () => void
  private readonly hook = createHook({
    init: (id, type, _trigger, resource) => this.onResource(id, type, resource),
    before: (id) => this.pending.delete(id),
    destroy: (id) => this.pending.delete(id),
  }).enable()

  /** `siteOf` gives the `file:line` of a trace, unless that is in a package. */
  constructor(
    private readonly siteOf: (trace: StackTrace) => string | undefined,
    private readonly fail: (refusal: Refusal) => void,
  ) {
    const onResumed = (promise: Promise<unknown>): void => {
      if (!this.pending.delete(promise)) this.racing.delete(promise)
    }
    this.stopPromiseHooks = promiseHooks.createHook({
      init: (promise, parent) => this.onPromise(promise, parent),
      before: onResumed,
      settled: onResumed,
    }) as () => void
  }

  /** Gives what `call` returns, if it has left nothing behind. `stalled` resolves if the event loop runs dry first. */
  async supervise(call: () => Promise<unknown>, stalled: Promise<void>): Promise<unknown> {
    const returned = this.inner.runInAsyncScope(call).then((value) => ({ value, leftovers: this.onReturn() }))
    const result = await Promise.race([returned, stalled])
    if (!result) {
      const site = [...this.pending.values()].map(({ trace }) => this.siteOf(trace)).find(Boolean)
      throw new Refusal(
        `The pipeline's function waits${site ? ` at ${site}` : ''} for a promise that can never settle: ` +
          'no step, timer or I/O is left that could resolve it',
      )
    }
    // A timer that has been cleared is reported in the next iteration of the event loop.
    await setImmediate()
    for (const [key, work] of result.leftovers) if (this.pending.has(key)) throw returnedBefore(work)
    await Promise.allSettled(this.actions.keys())
    return result.value
  }

  action<Result>(description: string, work: () => Promise<Result>): Promise<Result> {
    if (this.hasReturned) {
      this.refuseLate(description)
      return new Promise(() => {})
    }
    // The engine's own promises, timers and requests are not the function's.
    const action: Promise<Result> = this.outer.runInAsyncScope(() =>
      work().finally(() => this.actions.delete(action)),
    )
    this.actions.set(action, description)
    return action
  }

  close(): void {
    this.hook.disable()
    this.stopPromiseHooks()
  }

  /** Throws for what is surely unfinished, and gives the timers, which may have been cleared just now. */
  private onReturn(): [key: Promise<unknown> | number, work: string][] {
    this.hasReturned = true
    const losers = this.losers()
    for (const [action, description] of this.actions)
      if (!losers.has(action)) throw returnedBefore(description)
    const timers: [Promise<unknown> | number, string][] = []
    for (const [key, pending] of this.pending) {
      const work = !losers.has(pending.promise) && this.describe(pending)
      if (work && pending.noun !== 'timer') throw returnedBefore(work)
      if (work) timers.push([key, work])
    }
    return timers
  }

  /** What races still wait for, and all that those were made from by `then`. */
  private losers(): Set<Promise<unknown> | undefined> {
    const losers = new Set<Promise<unknown> | undefined>(this.racing)
    // The set grows as it is walked.
    for (const loser of losers) losers.add((loser && this.parents.get(loser)) ?? loser)
    return losers
  }

  /** Gives nothing for what a package began, or what is not meant to be waited for. */
  private describe({ noun, trace, resource }: Pending): string | undefined {
    const site = resource?.hasRef?.() !== false && this.siteOf(trace)
    return site ? `the ${noun} at ${site}` : undefined
  }

  private onResource(id: number, type: string, resource: object): void {
    if (!this.owned.has(executionAsyncResource())) return
    if (type === 'Timeout' && isWithin(setInterval)) return
    this.owned.add(resource)
    const noun = NOUNS[type]
    if (!noun) return
    const settlesNewest = type === 'Timeout' && (isWithin(Promise) || isWithin(sleep))
    const pending = {
      noun,
      trace: traceHere(),
      resource,
      promise: settlesNewest ? this.newestPromise : undefined,
    }
    this.pending.set(id, pending)
    // The resource is not ready to be asked until its constructor has returned.
    if (this.hasReturned) queueMicrotask(() => this.refuseLate(this.describe(pending)))
  }

  private onPromise(promise: Promise<unknown>, parent: Promise<unknown> | undefined): void {
    if (!this.owned.has(executionAsyncResource())) return
    if (!parent) {
      this.newestPromise = promise
      return
    }
    this.parents.set(promise, parent)
    if (isWithin(Promise.race) || isWithin(Promise.any)) this.racing.add(promise)
    else this.pending.set(promise, { noun: 'work', trace: traceHere(), promise })
  }

  private refuseLate(work: string | undefined): void {
    if (work) this.fail(new Refusal(`The pipeline's function had returned when it began ${work}. ${WAY_OUT}`))
  }
}

function returnedBefore(work: string): Refusal {
  return new Refusal(`The pipeline's function returned before ${work} had finished. ${WAY_OUT}`)
}
