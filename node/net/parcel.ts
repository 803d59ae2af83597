import { ignore } from './errors.ts'

export type Body = AsyncIterable<Uint8Array>

/** A request or a reply, taken apart into what goes in a frame and what goes on a stream of its own. */
export interface Parcel {
  fields: unknown
  body?: Body
}

export function toParcel(value: unknown): Parcel {
  const body = (value as { body?: Body } | undefined)?.body
  if (!body?.[Symbol.asyncIterator]) return { fields: value }
  return { fields: { ...(value as object), body: undefined }, body: started(body) }
}

export function fromParcel({ fields, body }: Parcel): unknown {
  return body ? { ...(fields as object), body } : fields
}

/** Lets the body's source close whatever it has open. */
export function release({ body }: Parcel): void {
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
