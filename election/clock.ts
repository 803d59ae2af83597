import { TICK_MS } from './settings.ts'

const LATE_MS = 250
const MAX_SLOWNESS = 2
const SLOWNESS_PER_LATE_TICK = 0.25
const RECOVERY_PER_TICK = 0.005

/**
 * Time as the protocols see it. It counts ticks, so a peer that was paused does not wake to blame
 * the others for their silence, and a jump of the wall clock expires nothing.
 */
export class Clock {
  nowMs = 0
  /** The wall clock. It is shown to people and reveals late ticks, but no deadline is measured by it. */
  epochMs: number
  private slowness = 0
  /**
   * The nearest future deadline that `reached` was asked about since the last tick. The peer may sleep until
   * then.
   */
  private awaitedMs = 0

  constructor(epochMs: number) {
    this.epochMs = epochMs
  }

  tick(epochMs: number): void {
    const change = epochMs - this.epochMs > LATE_MS ? SLOWNESS_PER_LATE_TICK : -RECOVERY_PER_TICK
    this.slowness = Math.min(MAX_SLOWNESS, Math.max(0, this.slowness + change))
    this.epochMs = epochMs
    this.nowMs += TICK_MS
    this.awaitedMs = Number.POSITIVE_INFINITY
  }

  /** How many ticks can be slept through before the nearest deadline. None while ticks have been coming late. */
  get spareTicks(): number {
    return this.slowness > 0 ? 0 : Math.max(0, Math.ceil((this.awaitedMs - this.nowMs) / TICK_MS) - 1)
  }

  /**
   * When to stop waiting for another peer. Late ticks stretch the wait, since the load that delays this peer
   * may be delaying the other too.
   */
  deadline(timeoutMs: number): number {
    return this.nowMs + timeoutMs * (1 + this.slowness)
  }

  reached(timeMs: number): boolean {
    if (this.nowMs >= timeMs) return true
    this.awaitedMs = Math.min(this.awaitedMs, timeMs)
    return false
  }
}
