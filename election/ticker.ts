import { TICK_MS } from './settings.ts'

/** A stall of the process goes unnoticed if it falls within a sleep, so sleeps are kept short. */
const MOST_SKIPPED_TICKS = 5

/**
 * Calls `tick` every `TICK_MS`. Waking is most of what an idle peer costs, so it can sleep through ticks in
 * which nothing is due, and deliver them when it wakes.
 */
export class Ticker {
  private readonly tick: (epochMs: number) => void
  private timer: NodeJS.Timeout | undefined
  private lastTick = { atMs: performance.now(), epochMs: Date.now() }
  private skippedTicks = 0

  constructor(tick: (epochMs: number) => void) {
    this.tick = tick
    this.wakeIn(TICK_MS)
  }

  /** Sleeps through the next ticks. Call it just after a tick, when nothing is due in that many more. */
  skip(ticks: number): void {
    this.skippedTicks = Math.min(ticks, MOST_SKIPPED_TICKS)
    if (this.skippedTicks > 0) this.wakeIn((this.skippedTicks + 1) * TICK_MS)
  }

  /**
   * Ends a sleep and delivers the ticks that have passed, so that the next event is handled at the right
   * time.
   */
  wakeEarly(): void {
    if (this.skippedTicks === 0) return
    const sleptMs = performance.now() - this.lastTick.atMs
    const given = this.catchUp(Math.floor(sleptMs / TICK_MS))
    this.wakeIn((given + 1) * TICK_MS - sleptMs)
  }

  stop(): void {
    this.skippedTicks = 0
    clearTimeout(this.timer)
  }

  private catchUp(passedTicks: number): number {
    const owed = Math.min(passedTicks, this.skippedTicks)
    this.skippedTicks = 0
    for (let nth = 1; nth <= owed; nth++) this.tick(this.lastTick.epochMs + nth * TICK_MS)
    return owed
  }

  private wakeIn(delayMs: number): void {
    clearTimeout(this.timer)
    this.timer = setTimeout(() => this.wake(), Math.max(1, Math.round(delayMs)))
  }

  private wake(): void {
    this.wakeIn(TICK_MS)
    this.catchUp(this.skippedTicks)
    this.lastTick = { atMs: performance.now(), epochMs: Date.now() }
    this.tick(this.lastTick.epochMs)
  }
}
