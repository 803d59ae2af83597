/** Lets a fixed number of callers in at a time, first come first served. */
export class Slots {
  private readonly waiting = new Set<() => void>()

  constructor(private free: number) {}

  async use<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    signal.throwIfAborted()
    if (this.free > 0) this.free--
    else await this.wait(signal)
    try {
      signal.throwIfAborted()
      return await work()
    } finally {
      const [next] = this.waiting
      if (next) next()
      else this.free++
    }
  }

  private wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.waiting.delete(leave)
        signal.removeEventListener('abort', leave)
        if (signal.aborted) reject(signal.reason)
        else resolve()
      }
      this.waiting.add(leave)
      signal.addEventListener('abort', leave)
    })
  }
}
