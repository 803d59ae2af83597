import { TICK_MS } from './settings.ts'

/** A stall that falls within a sleep goes unnoticed, so sleeps are short. */
const MOST_SKIPPED_TICKS = 5

/** Gives ticks. It can sleep through some and give them late, since waking is most of an idle peer's cost. */
export class Ticker {
  private readonly tick: (epochMs: number) => void
  private timer: NodeJS.Timeout | undefined
  private lastTick = { atMs: performance.now(), epochMs: Date.now() }
  private skippedTicks = 0

  constructor(tick: (epochMs: number) => void) {
    this.tick = tick
    this.wakeIn(TICK_MS)
  }

  /** For just after a tick, when nothing falls due in so many more. */
  skip(ticks: number): void {
    this.skippedTicks = Math.min(ticks, MOST_SKIPPED_TICKS)
    if (this.skippedTicks > 0) this.wakeIn((this.skippedTicks + 1) * TICK_MS)
  }

  /** Ends a sleep, so that the event that follows meets the time that it would have met without one. */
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
