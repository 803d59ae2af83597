import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { exactly } from '../bytes.ts'
import { messageOf, StorageError } from '../errors.ts'
import { BLOCK_BYTES, type Extent, joinExtents, type StoredFile } from '../files.ts'
import type { Bytes, GatewayCall } from '../services.ts'

const TRIES_WITHOUT_PROGRESS = 3
const RETRY_MS = 100
const EXTENTS_AT_ONCE = 16
/** No further extent is asked for while those under way come to this much. */
const BYTES_AT_ONCE = 2 * BLOCK_BYTES

interface StartedRead {
  length: number
  first: Promise<IteratorResult<Uint8Array, void>>
  rest: AsyncGenerator<Uint8Array, void>
}

/**
 * The files' bytes end to end. Neighbours in a block come in one request. The next extents are asked for ahead,
 * but only their first pieces are taken, so the network holds the rest back.
 */
export async function* readFiles(call: GatewayCall, files: StoredFile[], signal?: AbortSignal): Bytes {
  const ended = new AbortController()
  const either = signal ? AbortSignal.any([signal, ended.signal]) : ended.signal
  setMaxListeners(0, either)
  const reads: StartedRead[] = []
  const isFull = (): boolean =>
    reads.length === EXTENTS_AT_ONCE || reads.reduce((sum, { length }) => sum + length, 0) >= BYTES_AT_ONCE
  async function* finishOldest(): Bytes {
    const { first, rest } = reads[0]
    const { done, value } = await first
    if (!done) yield value
    yield* rest
    reads.shift()
  }
  try {
    for (const extent of joinExtents(files)) {
      const rest = readExtent(call, extent, either)
      const first = rest.next()
      // A failure is thrown when its extent's turn comes.
      first.catch(() => {})
      reads.push({ length: extent.length, first, rest })
      while (isFull()) yield* finishOldest()
    }
    while (reads.length > 0) yield* finishOldest()
  } finally {
    ended.abort()
    await Promise.allSettled(reads.map(({ rest }) => rest.return()))
  }
}

/** A stream that is cut resumes at the byte where it stopped, through whichever gateway is current. */
async function* readExtent(
  call: GatewayCall,
  { block, offset, length }: Extent,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array, void> {
  let done = 0
  let failures = 0
  while (done < length) {
    const rest = { block, offset: offset + done, length: length - done }
    const { body } = await call((gateway) => gateway.read(rest, signal), signal)
    try {
      for await (const bytes of exactly(rest.length, body)) {
        done += bytes.length
        failures = 0
        yield bytes
      }
    } catch (error) {
      signal.throwIfAborted()
      if (++failures === TRIES_WITHOUT_PROGRESS) throw new StorageError('FAILED', messageOf(error))
      await sleep(RETRY_MS, undefined, { signal })
    }
  }
}
