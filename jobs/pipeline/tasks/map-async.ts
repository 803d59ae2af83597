// A task of `mapAsync`: keeps many calls in flight, and hands on their results in the order of the items.

import type { Context, ItemContext } from '../../api/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { type Limits, shareOf } from '../call-limits.ts'
import type { ItemFunction } from '../step.ts'
import { Pacer } from './pacer.ts'

/** Behind a slow call, this many results may wait for each call in flight. */
const WAITING_RESULTS = 32

interface Call {
  blame(error: unknown): void
  /** Once it has ended: what it gave, or nothing if it failed. */
  results?: [unknown] | []
}

export class AsyncMap {
  /** In the order of their items. */
  private readonly calls: Call[] = []
  private readonly concurrency: number
  private readonly pacer: Pacer
  private inFlight = 0
  private wake = (): void => {}

  constructor(
    private readonly convert: ItemFunction,
    limits: Limits,
    private readonly attempt: AttemptContext,
  ) {
    const { task, host } = attempt
    const { concurrency, perSecond } = shareOf(limits, (task.kind === 'map' && task.permits) || 1)
    this.concurrency = concurrency
    this.pacer = new Pacer(perSecond, host.renewPermit)
  }

  /** Resolves once the item's call has begun. */
  async add(item: unknown, ctx: Context): Promise<void> {
    const { attempt, calls, concurrency } = this
    const call: Call = { blame: (attempt.pinRecord as NonNullable<typeof attempt.pinRecord>)() }
    // A crash can be pinned on a record only while no other is in flight. That is worth the wait if it could then be skipped.
    const isAlone = attempt.trace !== undefined && attempt.task.options.skipBadRecords > 0
    if (!isAlone) attempt.trace?.note(undefined)
    await this.until(() => this.inFlight < concurrency && calls.length < WAITING_RESULTS * concurrency, ctx)
    await this.pacer.untilDue()
    attempt.throwIfAborted()
    calls.push(call)
    void this.make(call, item, pinned(ctx))
    this.pacer.noteCall()
    if (isAlone) await this.until(() => calls.length === 0, ctx)
  }

  async finish(ctx: Context): Promise<void> {
    await this.until(() => this.calls.length === 0, ctx)
    await this.pacer.finish()
  }

  /** A task that has failed keeps its permit until this resolves, since the service is still at work on its calls. */
  async untilIdle(): Promise<void> {
    while (this.inFlight > 0) await this.nextEnd()
  }

  private async make(call: Call, item: unknown, ctx: ItemContext): Promise<void> {
    this.inFlight++
    try {
      call.results = [await this.convert(item, ctx)]
    } catch (error) {
      call.results = []
      this.blame(call, error)
    }
    this.inFlight--
    this.wake()
  }

  /** Hands on the results that come in meanwhile. */
  private async until(isMet: () => boolean, ctx: Context): Promise<void> {
    for (;;) {
      this.attempt.tick()
      while (this.calls[0]?.results) this.handOn(this.calls.shift() as Call, ctx)
      if (isMet()) return
      this.attempt.throwIfAborted()
      await this.nextEnd()
    }
  }

  /** Resolves when a call ends. */
  private nextEnd(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve
    })
  }

  private handOn(call: Call, ctx: Context): void {
    try {
      for (const result of call.results ?? []) ctx.emit(null, result)
    } catch (error) {
      this.blame(call, error)
    }
  }

  /** To throw would blame the record that is being mapped now. */
  private blame(call: Call, error: unknown): void {
    try {
      call.blame(error)
    } catch (fault) {
      this.attempt.stop(fault)
    }
  }
}

/** The task moves on to other records during a call, so the call is given its own record's place. */
function pinned(ctx: Context): ItemContext {
  // An item that comes from no one file has a `ctx` of its own, whose `file` and `offset` refuse to be read.
  if (Object.hasOwn(ctx, 'file')) return ctx
  const { count, sideFile, file, offset } = ctx
  return { count, sideFile, file, offset }
}
