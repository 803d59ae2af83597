// bzip2. The library's stream unpacks a megabyte of input at once, which may be gigabytes of output, so its
// inner modules are called for one block at a time. Any release may change those, so package.json pins it.

/// <reference path="./libraries.d.ts" />

import bitReader, { type BitReader } from 'unbzip2-stream/lib/bit_iterator.js'
import bzip2 from 'unbzip2-stream/lib/bzip2.js'
import type { Cursor } from '../cursor.ts'
import { CHUNK_BYTES, hasMore, Truncated } from './packed.ts'

const SYMBOLS_PER_LEVEL = 100_000
/** The library cannot wait for input in mid-block. A block has at most 900,000 symbols of 20 bits. */
const MAX_BLOCK_BYTES = 2.5 * 2 ** 20

export async function* unpackBzip2(cursor: Cursor): AsyncGenerator<Buffer> {
  await cursor.peek(MAX_BLOCK_BYTES)
  const bits = bitReader(() => {
    const bytes = cursor.advance(CHUNK_BYTES)
    if (bytes.length === 0) throw new Truncated()
    return bytes
  })
  const scratch = new Int32Array(9 * SYMBOLS_PER_LEVEL)
  while (bits.bytesRead < cursor.offset || (await hasMore(cursor))) {
    const symbols = scratch.subarray(0, bzip2.header(bits) * SYMBOLS_PER_LEVEL)
    for (let checksum: number | null = 0; checksum !== null; ) {
      await cursor.peek(MAX_BLOCK_BYTES)
      const block = unpackBlock(bits, symbols, checksum)
      yield* block.chunks
      checksum = block.checksum
    }
  }
}

interface Block {
  chunks: Buffer[]
  /** Of the stream so far, or null at its end. */
  checksum: number | null
}

function unpackBlock(bits: BitReader, symbols: Int32Array, checksumBefore: number): Block {
  const chunks: Buffer[] = []
  let chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES)
  let length = 0
  function write(byte: number): void {
    chunk[length++] = byte
    if (length < CHUNK_BYTES) return
    chunks.push(chunk)
    chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES)
    length = 0
  }
  try {
    const checksum = bzip2.decompress(bits, write, symbols, symbols.length, checksumBefore)
    return { chunks: [...chunks, chunk.subarray(0, length)], checksum }
  } catch (cause) {
    // The library's messages are jokes, which would not help the user.
    throw cause instanceof Truncated ? cause : new Error(`a bad block near byte ${bits.bytesRead}`, { cause })
  }
}
