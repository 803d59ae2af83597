// The blocks that Hadoop wraps Snappy and LZ4 in. A block is its unpacked length, then one or more chunks,
// each after its packed length. There is no magic number, checksum or end marker.

import { snappyUncompress } from 'hyparquet'
import type { Cursor } from '../cursor.ts'
import { SNAPPY_FRAMING, snappyLength } from './codecs.ts'
import { hasMore, takeExactly, Unsupported } from './packed.ts'

/** Hadoop's are at most 256 KiB, unless its buffers were made larger. */
const MAX_CHUNK_BYTES = 64 * 2 ** 20

export async function* unpackHadoopBlocks(
  cursor: Cursor,
  unpackChunk: (packed: Buffer, maxBytes: number) => Uint8Array,
): AsyncGenerator<Uint8Array> {
  const takeLength = async (): Promise<number> => (await takeExactly(cursor, 4)).readUInt32BE()
  while (await hasMore(cursor)) {
    for (let leftBytes = await takeLength(); leftBytes > 0; ) {
      const length = await takeLength()
      if (length === 0 || length > MAX_CHUNK_BYTES) {
        throw new Error(`none of Hadoop's chunks starts at byte ${cursor.offset - 4}`)
      }
      const bytes = unpackChunk(await takeExactly(cursor, length), Math.min(leftBytes, MAX_CHUNK_BYTES))
      leftBytes -= bytes.length
      yield bytes
    }
  }
}

export async function* unpackSnappy(cursor: Cursor): AsyncGenerator<Uint8Array> {
  const top = await cursor.peek(SNAPPY_FRAMING.length)
  if (top.toString('latin1', 0, SNAPPY_FRAMING.length) === SNAPPY_FRAMING) {
    throw new Unsupported("is in Snappy's framing format, and only Hadoop's Snappy is read; unpack it first")
  }
  yield* unpackHadoopBlocks(cursor, (packed, maxBytes) => {
    const length = snappyLength(packed)
    if (length > maxBytes) throw new Error('a block is too long')
    const bytes = new Uint8Array(length)
    snappyUncompress(packed, bytes)
    return bytes
  })
}
