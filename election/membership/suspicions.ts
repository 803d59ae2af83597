import type { Context } from '../context.ts'
import { SUSPICION_MS } from '../settings.ts'

interface Suspicion {
  deadlineMs: number
  /** When to tell the suspect directly, in case it missed the rumour or we missed its refutation. */
  warnAtMs: number
  /** Whether this peer's own probe failed. Only such a peer announces the death, or all would. */
  firstHand: boolean
}

/** The time that each suspect has left to refute. */
export class Suspicions {
  private readonly context: Context
  private readonly open = new Map<string, Suspicion>()

  constructor(context: Context) {
    this.context = context
  }

  /**
   * Waits twice as long as the peer whose probe failed, since its announcement or the refutation should come
   * first.
   */
  suspectedByOthers(id: string): void {
    this.start(id, 2 * SUSPICION_MS, false)
  }

  suspectedHere(id: string, graceMs: number): void {
    const known = this.open.get(id)
    if (known?.firstHand && known.deadlineMs <= this.context.clock.deadline(graceMs)) return
    this.start(id, graceMs, true)
  }

  close(id: string): void {
    this.open.delete(id)
  }

  tick(warn: (id: string) => void, declareDead: (id: string, firstHand: boolean) => void): void {
    const { clock } = this.context
    for (const [id, suspicion] of this.open) {
      if (clock.reached(suspicion.deadlineMs)) {
        declareDead(id, suspicion.firstHand)
      } else if (clock.reached(suspicion.warnAtMs)) {
        suspicion.warnAtMs = clock.nowMs + SUSPICION_MS / 4
        warn(id)
      }
    }
  }

  private start(id: string, graceMs: number, firstHand: boolean): void {
    const { clock } = this.context
    const warnAtMs = firstHand ? 0 : clock.nowMs + SUSPICION_MS
    this.open.set(id, { deadlineMs: clock.deadline(graceMs), warnAtMs, firstHand })
  }
}
