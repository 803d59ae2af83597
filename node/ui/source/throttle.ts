// Limits on how much of a peer's time the status page and the metrics can take.

import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'

/** Shares one answer among all who ask while it is being made, and for `freshMs()` after. */
export function cached<Value>(make: () => Promise<Value>, freshMs: () => number): () => Promise<Value> {
  let answer: Promise<Value> | undefined
  const forget = (): void => {
    answer = undefined
  }
  return () => {
    if (!answer) {
      answer = make()
      answer.then(() => setTimeout(forget, freshMs()).unref(), forget)
    }
    return answer
  }
}

/** For work that grows with the user's data: one call at a time, each followed by a pause as long as it took. */
export function throttled<Request, Reply>(
  work: (request: Request) => Promise<Reply>,
): (request: Request, signal?: AbortSignal) => Promise<Reply> {
  const oneAtATime = pLimit(1)
  let pauseEndsMs = 0
  return (request, signal) =>
    oneAtATime(async () => {
      const pauseMs = pauseEndsMs - performance.now()
      if (pauseMs > 0) await sleep(pauseMs, undefined, { ref: false })
      signal?.throwIfAborted()
      const startMs = performance.now()
      return work(request).finally(() => {
        const endMs = performance.now()
        pauseEndsMs = endMs + (endMs - startMs)
      })
    })
}
