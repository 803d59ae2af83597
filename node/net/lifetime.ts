import { setMaxListeners } from 'node:events'

/** The reason for an end in good order. */
export const FINISHED = new Error('The call is over')

/** The span of a connection or a call, and what must be let go of when it ends. */
export class Lifetime {
  readonly #cleanups = new Set<(reason: Error) => void>()
  #reason: Error | undefined

  /** Why it ended, once it has. */
  get reason(): Error | undefined {
    return this.#reason
  }

  /** Runs `cleanup` at the end, or now if that has passed. Returns the way to withdraw it. */
  onEnd(cleanup: (reason: Error) => void): () => void {
    if (this.#reason) cleanup(this.#reason)
    else this.#cleanups.add(cleanup)
    return () => this.#cleanups.delete(cleanup)
  }

  end(reason: Error): void {
    if (this.#reason) return
    this.#reason = reason
    for (const cleanup of this.#cleanups) cleanup(reason)
    this.#cleanups.clear()
  }

  /** A lifetime that ends with this one at the latest. */
  child(): Lifetime {
    const child = new Lifetime()
    child.onEnd(this.onEnd((reason) => child.end(reason)))
    return child
  }

  endOnAbort(signal: AbortSignal | undefined): void {
    if (!signal) return
    const end = (): void => this.end(signal.reason || new Error('The call was aborted'))
    // Any number of calls may share a signal, and that is no leak.
    setMaxListeners(Number.POSITIVE_INFINITY, signal)
    signal.addEventListener('abort', end)
    this.onEnd(() => signal.removeEventListener('abort', end))
    if (signal.aborted) end()
  }

  /** Settles as `work` does, or rejects when this ends first. */
  race<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const withdraw = this.onEnd(reject)
      work.then(resolve, reject).finally(withdraw)
    })
  }
}
