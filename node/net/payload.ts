import { ignore } from './errors.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'

export type Body = AsyncIterable<Uint8Array>

/** A request or a reply, taken apart into what goes in a frame and what goes on a stream of its own. */
export interface Payload {
  fields: unknown
  body?: Body
}

export function toPayload(value: unknown): Payload {
  const body = (value as { body?: Body } | undefined)?.body
  if (!body?.[Symbol.asyncIterator]) return { fields: value }
  return { fields: { ...(value as object), body: undefined }, body: started(body) }
}

export function fromPayload({ fields, body }: Payload): unknown {
  return body ? { ...(fields as object), body } : fields
}

/** Lets the body's source close whatever it has open. */
export function release({ body }: Payload): void {
  body?.[Symbol.asyncIterator]().return?.().catch(ignore)
}

/**
 * Asks for the first chunk at once. A generator that never began would skip its `finally` when released,
 * and a file stream that nobody reads yet would crash the process with its error.
 */
function started(body: Body): Body {
  const source = body[Symbol.asyncIterator]()
  let first: Promise<IteratorResult<Uint8Array>> | undefined = source.next()
  first.catch(ignore)
  const iterator: AsyncIterator<Uint8Array> = {
    next() {
      const result = first ?? source.next()
      first = undefined
      return result
    },
    return: async () => (await source.return?.()) ?? { done: true, value: undefined },
  }
  return { [Symbol.asyncIterator]: () => iterator }
}

const STOPPED_EARLY = new Error('The reader closed the body before its end')
const DONE: IteratorResult<Uint8Array> = { done: true, value: undefined }

/**
 * A body that is fetched when it is first read, and that ends `life` when its reader is done. A generator
 * would not do: its `return` waits for a pending chunk, and after a failure its next read looks like a clean
 * end.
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
