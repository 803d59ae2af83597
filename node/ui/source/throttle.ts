// Ways to keep those who watch from taking much of a peer's time.

import { setTimeout as sleep } from 'node:timers/promises'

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

/** For work that grows with the user's data: one call at a time, each followed by a rest as long as it took. */
export function throttled<Request, Reply>(
  work: (request: Request) => Promise<Reply>,
): (request: Request, signal?: AbortSignal) => Promise<Reply> {
  let free: Promise<unknown> = Promise.resolve()
  return (request, signal) => {
    let startedAtMs = 0
    const reply = free.then(() => {
      startedAtMs = performance.now()
      signal?.throwIfAborted()
      return work(request)
    })
    const rest = (): Promise<void> => sleep(performance.now() - startedAtMs, undefined, { ref: false })
    free = reply.then(rest, rest)
    return reply
  }
}
