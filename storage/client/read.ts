import { setTimeout as sleep } from 'node:timers/promises'
import { exactly } from '../bytes.ts'
import { messageOf, StorageError } from '../errors.ts'
import { type Extent, joinExtents, type StoredFile } from '../files.ts'
import type { Bytes, GatewayCall } from '../services.ts'

const TRIES_WITHOUT_PROGRESS = 3
const RETRY_MS = 100

/** The files' bytes end to end. Neighbours in a block come in one request. */
export async function* readFiles(call: GatewayCall, files: StoredFile[], signal?: AbortSignal): Bytes {
  for (const extent of joinExtents(files)) yield* readExtent(call, extent, signal)
}

/** A stream that is cut resumes at the byte where it stopped, through whichever gateway is current. */
async function* readExtent(
  call: GatewayCall,
  { block, offset, length }: Extent,
  signal?: AbortSignal,
): Bytes {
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
      signal?.throwIfAborted()
      if (++failures === TRIES_WITHOUT_PROGRESS) throw new StorageError('FAILED', messageOf(error))
      await sleep(RETRY_MS, undefined, { signal })
    }
  }
}
