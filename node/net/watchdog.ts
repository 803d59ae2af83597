const TICK_MS = 1000
const PING_AFTER_TICKS = 2
/** Shorter finds a frozen peer sooner; longer forgives a peer that is starved of CPU for longer. */
const GIVE_UP_AFTER_TICKS = 9

/**
 * The deadline of every call and transfer on a connection: the other side may be as slow as it likes, but
 * not silent. Silence is counted in our own ticks, so a stall of this process is not held against the peer.
 * No timer runs while nothing is expected.
 */
export class Watchdog {
  readonly #ping: () => void
  readonly #giveUp: () => void
  #timer: NodeJS.Timeout | undefined
  #holders = 0
  #expecting = false
  #silentTicks = 0

  constructor(ping: () => void, giveUp: () => void) {
    this.#ping = ping
    this.#giveUp = giveUp
  }

  /** No call is open. */
  get isIdle(): boolean {
    return this.#holders === 0
  }

  /** Watches until the next sign of life. */
  expect(): void {
    this.#expecting = true
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref()
  }

  /** Watches until the returned function is called. */
  hold(): () => void {
    this.#holders++
    this.expect()
    return () => this.#holders--
  }

  heard(): void {
    this.#expecting = false
    this.#silentTicks = 0
  }

  stop(): void {
    clearInterval(this.#timer)
    this.#timer = undefined
  }

  #tick(): void {
    if (!this.#expecting && this.#holders === 0) this.stop()
    else if (++this.#silentTicks >= GIVE_UP_AFTER_TICKS) {
      this.stop()
      this.#giveUp()
    } else if (this.#silentTicks >= PING_AFTER_TICKS) this.#ping()
  }
}
