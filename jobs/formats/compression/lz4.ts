// LZ4. The library reads only whole files and checks no checksum, so the frames are walked here, and it is
// given one block at a time.

/// <reference path="./libraries.d.ts" />

import { decompressBlock } from 'lz4js'
import xxhash, { type XXHashAPI } from 'xxhash-wasm'
import type { Cursor } from '../cursor.ts'
import { unpackHadoopBlocks } from './hadoop.ts'
import { frameStarts, takeExactly, Unsupported } from './packed.ts'

const MAGIC = 0x184d2204
const FLAGS = { dictionary: 1, contentChecksum: 4, contentSize: 8, blockChecksums: 16, independentBlocks: 32 }
/** How far a block may refer back into those before it. */
const WINDOW_BYTES = 64 * 1024
/** No byte of a block stands for more bytes than this. */
const MAX_RATIO = 255
const NO_BYTES: Buffer = Buffer.alloc(0)

/** The lz4 command's frames and Hadoop's blocks are both named .lz4. */
export async function* unpackLz4(cursor: Cursor): AsyncGenerator<Uint8Array> {
  const top = await cursor.peek(4)
  // Every kind of frame has these bits in its magic number. As one of Hadoop's lengths, it would be over 64 MiB.
  const isFramed = top[0] >= 4 && top[2] === 0x4d && top[3] === 0x18
  if (!isFramed) return yield* unpackHadoopBlocks(cursor, unpackBlock)
  const hashes = await xxhash()
  for await (const _ of frameStarts(cursor, MAGIC)) yield* unpackFrame(cursor, hashes)
}

async function* unpackFrame(cursor: Cursor, { h32Raw, create32 }: XXHashAPI): AsyncGenerator<Buffer> {
  const descriptor = await takeExactly(cursor, 2)
  const has = (flag: number): boolean => (descriptor[0] & flag) !== 0
  const optional = await takeExactly(
    cursor,
    (has(FLAGS.contentSize) ? 8 : 0) + (has(FLAGS.dictionary) ? 4 : 0),
  )
  const [headerChecksum] = await takeExactly(cursor, 1)
  if (headerChecksum !== ((h32Raw(Buffer.concat([descriptor, optional])) >> 8) & 0xff)) {
    throw new Error('a header does not match its checksum')
  }
  if (has(FLAGS.dictionary)) throw new Unsupported('needs an LZ4 dictionary; unpack it first')

  const maxBytes = 2 ** (8 + 2 * ((descriptor[1] >> 4) & 7))
  const content = create32()
  let window = NO_BYTES
  let totalBytes = 0
  for (let field = await takeWord(cursor); field !== 0; field = await takeWord(cursor)) {
    const isStored = field >>> 31 === 1
    const length = field & 0x7fff_ffff
    if (length > maxBytes) throw new Error('a block is too long')
    const packed = await takeExactly(cursor, length)
    if (has(FLAGS.blockChecksums)) await expectChecksum(cursor, h32Raw(packed))
    const bytes = isStored ? packed : unpackBlock(packed, maxBytes, window)
    if (!has(FLAGS.independentBlocks)) window = Buffer.concat([window, bytes]).subarray(-WINDOW_BYTES)
    content.update(bytes)
    totalBytes += bytes.length
    yield bytes
  }
  if (has(FLAGS.contentChecksum)) await expectChecksum(cursor, content.digest())
  if (has(FLAGS.contentSize) && optional.readBigUInt64LE() !== BigInt(totalBytes)) {
    throw new Error('a frame has the wrong length')
  }
}

function unpackBlock(packed: Buffer, maxBytes: number, window = NO_BYTES): Buffer {
  const output = Buffer.alloc(window.length + Math.min(maxBytes, packed.length * MAX_RATIO))
  window.copy(output)
  const end = decompressBlock(packed, output, 0, packed.length, window.length)
  if (end > output.length) throw new Error('a block is too long')
  return output.subarray(window.length, end)
}

async function takeWord(cursor: Cursor): Promise<number> {
  return (await takeExactly(cursor, 4)).readUInt32LE()
}

async function expectChecksum(cursor: Cursor, actual: number): Promise<void> {
  if ((await takeWord(cursor)) !== actual >>> 0) throw new Error('a frame does not match its checksum')
}
