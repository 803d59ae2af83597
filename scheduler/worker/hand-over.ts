/** A spot machine's notice and Kubernetes' grace period are 30 s, in which the peer must also give up its vote. */
export const HAND_OVER_MS = 20_000
/** Long enough for an election. With no master for longer, as when the voters have all stopped, no one will take the outputs. */
export const HAND_OVER_SILENCE_MS = 3000

/** A worker's wait, before it stops, for other peers to copy the task outputs that only it holds. */
export class HandOver {
  /** Stays set once the wait is over. */
  isLeaving = false
  /** For how long it has waited, and how long ago it last had orders. */
  private wait?: { waitedMs: number; silentMs: number }

  /** `onEnd` hears that the outputs have other holders, or that there is no use in waiting for that. */
  constructor(private readonly onEnd: () => void) {}

  get isWaiting(): boolean {
    return this.wait !== undefined
  }

  begin(hasOutputs: boolean): void {
    this.isLeaving = true
    this.wait ??= { waitedMs: 0, silentMs: 0 }
    if (!hasOutputs) this.end()
  }

  cancel(): void {
    this.end()
    this.isLeaving = false
  }

  noteOrders({ mayLeave }: { mayLeave?: boolean }): void {
    if (this.wait) this.wait.silentMs = 0
    if (mayLeave) this.end()
  }

  /** The master answers each report of a worker that is leaving, so silence means that there is none. */
  tick(elapsedMs: number): void {
    const { wait } = this
    if (!wait) return
    wait.waitedMs += elapsedMs
    wait.silentMs += elapsedMs
    if (wait.waitedMs >= HAND_OVER_MS || wait.silentMs >= HAND_OVER_SILENCE_MS) this.end()
  }

  private end(): void {
    if (this.wait) this.onEnd()
    this.wait = undefined
  }
}
