import pTimeout from 'p-timeout'
import type { Inventory } from '../blocks/inventory.ts'
import type { StoreHost } from '../services.ts'

/** An empty report finds out whether the master still knows this peer's blocks. */
const IDLE_REPORT_MS = 5000
const RETRY_MS = 200
/** Writes go on through an election: the next master hears of every block anyway. */
const FLUSH_WAIT_MS = 1000

/** Keeps the master told of this peer's blocks, one report at a time. */
export class Reporter {
  private waiters: (() => void)[] = []
  private due = false
  private stopped = false
  private sending?: AbortController
  private timer?: NodeJS.Timeout

  constructor(
    private readonly host: StoreHost,
    private readonly inventory: Inventory,
  ) {}

  /** Whether a flush would have to wait its turn. */
  get isSending(): boolean {
    return this.sending !== undefined
  }

  wake(): void {
    this.due = true
    if (!this.sending) this.schedule(0)
  }

  /** Resolves once the master knows all that the inventory says now, so that a new block can be located. */
  flush(): Promise<void> {
    const reported = new Promise<void>((resolve) => this.waiters.push(resolve))
    if (this.sending) this.due = true
    else void this.send()
    return pTimeout(reported, { milliseconds: FLUSH_WAIT_MS, message: false })
  }

  /**
   * Aborts the report under way. If the old master is frozen, it would hold up the first report to the new
   * one.
   */
  masterChanged(): void {
    this.sending?.abort()
    this.wake()
  }

  stop(): void {
    this.stopped = true
    this.sending?.abort()
    clearTimeout(this.timer)
  }

  private schedule(delayMs: number): void {
    clearTimeout(this.timer)
    if (!this.stopped) this.timer = setTimeout(() => void this.send(), delayMs)
  }

  private async send(): Promise<void> {
    if (this.stopped) return
    clearTimeout(this.timer)
    this.sending = new AbortController()
    const { signal } = this.sending
    const waiters = this.waiters.splice(0)
    this.due = false
    let delayMs = IDLE_REPORT_MS
    try {
      const { accepted } = await this.host.master().report(this.inventory.nextReport(false), signal)
      if (!accepted) await this.host.master().report(this.inventory.nextReport(true), signal)
      for (const resolve of waiters) resolve()
    } catch {
      this.waiters = [...waiters, ...this.waiters]
      delayMs = RETRY_MS
    }
    this.sending = undefined
    this.schedule(this.due ? 0 : delayMs)
  }
}
