// Says when a task may begin its next call: at its share of the rate, and only while its permit is fresh.

import { setTimeout } from 'node:timers/promises'
import { PERMIT_MS } from '../../plan.ts'

/** Requests take unequal times to arrive, so a service may see two of them closer together than they began. */
const SECOND_MS = 1050
/** Timers are late by about this, which the next calls may make up for. */
const CATCH_UP_MS = 5

export class Pacer {
  private readonly gapMs: number
  /** When the last second's worth of calls began, as a ring. */
  private readonly starts: number[] = []
  private calls = 0
  private dueMs: number
  /** The wall clock runs on while a laptop sleeps, and the other one is never set back. */
  private renewedAt = { wallMs: Number.NEGATIVE_INFINITY, steadyMs: Number.NEGATIVE_INFINITY }
  private renewing?: Promise<void>

  constructor(
    private readonly perSecond: number | undefined,
    private readonly renewPermit: () => Promise<void> = async () => {},
  ) {
    this.gapMs = perSecond ? SECOND_MS / perSecond : 0
    // The task that had the permit before may have only just made a call.
    this.dueMs = performance.now() + this.gapMs
  }

  async untilDue(): Promise<void> {
    await this.untilGap()
    if (this.permitAgeMs > PERMIT_MS / 4) this.renew()
    while (this.permitAgeMs >= PERMIT_MS) {
      this.renew()
      await this.renewing
    }
  }

  noteCall(): void {
    if (!this.perSecond) return
    const nowMs = performance.now()
    const size = Math.ceil(this.perSecond)
    this.starts[this.calls++ % size] = nowMs
    const oldestMs = this.starts[this.calls % size] ?? Number.NEGATIVE_INFINITY
    this.dueMs = Math.max(Math.max(this.dueMs, nowMs - CATCH_UP_MS) + this.gapMs, oldestMs + SECOND_MS)
  }

  /** The last call's gap is waited out too, since the next task may have a larger share and so a shorter gap. */
  async finish(): Promise<void> {
    if (this.calls > 0) await this.untilGap()
    await this.renewing
  }

  private get permitAgeMs(): number {
    const { wallMs, steadyMs } = this.renewedAt
    return Math.max(Date.now() - wallMs, performance.now() - steadyMs)
  }

  private async untilGap(): Promise<void> {
    while (performance.now() < this.dueMs) await setTimeout(this.dueMs - performance.now())
  }

  private renew(): void {
    const askedAt = { wallMs: Date.now(), steadyMs: performance.now() }
    this.renewing ??= this.renewPermit().then(() => {
      this.renewedAt = askedAt
      this.renewing = undefined
    })
  }
}
