import { FINISHED, type Lifetime } from './lifetime.ts'
import type { Body } from './parcel.ts'

const STOPPED_EARLY = new Error('The reader closed the body before its end')
const DONE: IteratorResult<Uint8Array> = { done: true, value: undefined }

/**
 * A body that is fetched when it is first read, and that ends `life` when its reader is done. It is not a
 * generator, whose `return` waits for a pending chunk and whose next read after a failure is a clean end.
 */
export function incomingBody(life: Lifetime, fetch: (life: Lifetime) => Promise<Body>): Body {
  let chunks: Promise<AsyncIterator<Uint8Array>> | undefined
  let isWhole = false

  const iterator: AsyncIterableIterator<Uint8Array> = {
    [Symbol.asyncIterator]: () => iterator,
    async next() {
      if (isWhole) return DONE
      if (life.reason) throw life.reason
      chunks ??= fetch(life).then((body) => body[Symbol.asyncIterator]())
      try {
        const result = await life.race(chunks.then((source) => source.next()))
        isWhole = result.done === true
        if (isWhole) life.end(FINISHED)
        return result
      } catch (error) {
        life.end(error as Error)
        throw error
      }
    },
    async return() {
      life.end(STOPPED_EARLY)
      return DONE
    },
  }
  return iterator
}
