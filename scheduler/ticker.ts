const IDLE_WAKE_MS = 1000

/** A driver's clock. While there is no job, a second's ticks come all at once, since it is the waking that costs an idle peer. */
export class Ticker {
  private timer?: NodeJS.Timeout
  private ticksAWake = 0

  constructor(
    private readonly tickMs: number,
    private readonly tick: () => void,
  ) {
    this.setIdle(false)
  }

  setIdle(isIdle: boolean): void {
    const ticks = isIdle ? IDLE_WAKE_MS / this.tickMs : 1
    if (ticks === this.ticksAWake) return
    this.ticksAWake = ticks
    this.stop()
    this.timer = setInterval(() => {
      for (let given = 0; given < ticks; given++) this.tick()
    }, ticks * this.tickMs)
  }

  stop(): void {
    clearInterval(this.timer)
  }
}
