import { fromFailure, ignore, toFailure } from './errors.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import type { Carried } from './protocol.ts'

/** A body this short holds up no heartbeat, and goes within its call or reply, which saves a round trip. */
const SHORT_BODY_BYTES = 64 * 2 ** 10

export type Body = AsyncIterable<Uint8Array>
type Fetch = (life: Lifetime) => Promise<Body>

/** A request or a reply, taken apart into its fields and its stream of bytes. */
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

/** What a frame is to say of the payload's body. */
export function carry(payload: Payload, life: Lifetime): Carried | Promise<Carried> {
  return hasShortBody(payload) ? life.race(readShortBody(payload)) : payload.body !== undefined
}

function hasShortBody({ fields, body }: Payload): boolean {
  return body !== undefined && ((fields as { length?: number }).length ?? Infinity) <= SHORT_BODY_BYTES
}

async function readShortBody({ body }: Payload): Promise<Carried> {
  const chunks: Uint8Array[] = []
  let length = 0
  try {
    for await (const chunk of chunksOf(body as Body)) {
      length += chunk.length
      if (length > SHORT_BODY_BYTES) throw new RangeError('A body is longer than its length says')
      chunks.push(chunk)
    }
    return [Buffer.concat(chunks), null]
  } catch (error) {
    return [Buffer.concat(chunks), toFailure(error)]
  }
}

/** The body that a frame speaks of. `fetch` gets a long one. */
export function carriedBody(carried: Carried, life: Lifetime, fetch: Fetch): Body | undefined {
  if (!Array.isArray(carried)) return carried ? incomingBody(life, fetch) : undefined
  const [bytes, failure] = carried
  async function* chunks(): Body {
    if (bytes.length > 0) yield bytes
    if (failure) throw fromFailure(failure)
  }
  return incomingBody(life, async () => chunks())
}

export async function* chunksOf(body: Body): Body {
  for await (const chunk of body) {
    if (!(chunk instanceof Uint8Array)) throw new TypeError('A body must yield Uint8Arrays')
    yield chunk
  }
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
export function incomingBody(life: Lifetime, fetch: Fetch): Body {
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
