// Zstandard (RFC 8878). The library checks no checksum, and unpacks all that it is given at once. So the
// frames are walked here, and it is given one block at a time.

import { Decompress } from 'fzstd'
import xxhash, { type XXHash } from 'xxhash-wasm'
import type { Cursor } from '../cursor.ts'
import { frameStarts, takeExactly, Unsupported } from './packed.ts'

const MAGIC = Buffer.of(0x28, 0xb5, 0x2f, 0xfd)
/** The library cannot refer further back. Only `--long` and `--ultra` go beyond it. */
const MAX_WINDOW_BYTES = 32 * 2 ** 20
const RUN_LENGTH_BLOCK = 1

interface FrameHeader {
  bytes: Buffer
  hasChecksum: boolean
  contentBytes?: number
}

export async function* unpackZstd(cursor: Cursor): AsyncGenerator<Uint8Array> {
  const { create64 } = await xxhash()
  for await (const _ of frameStarts(cursor, MAGIC.readUInt32LE())) yield* unpackFrame(cursor, create64())
}

async function* unpackFrame(cursor: Cursor, hash: XXHash<bigint>): AsyncGenerator<Uint8Array> {
  const header = await readHeader(cursor)
  const unpacked: Uint8Array[] = []
  const decoder = new Decompress((bytes) => unpacked.push(bytes))
  let totalBytes = 0
  let before = header.bytes
  for (let isLast = false; !isLast; before = Buffer.alloc(0)) {
    const blockHeader = await takeExactly(cursor, 3)
    const fields = blockHeader.readUIntLE(0, 3)
    isLast = (fields & 1) === 1
    const body = await takeExactly(cursor, ((fields >> 1) & 3) === RUN_LENGTH_BLOCK ? 1 : fields >> 3)
    const checksum = await takeExactly(cursor, isLast && header.hasChecksum ? 4 : 0)
    decoder.push(Buffer.concat([before, blockHeader, body, checksum]), isLast)
    for (const bytes of unpacked.splice(0)) {
      hash.update(bytes)
      totalBytes += bytes.length
      yield bytes
    }
    if (checksum.length > 0 && BigInt(checksum.readUInt32LE()) !== BigInt.asUintN(32, hash.digest())) {
      throw new Error('a frame does not match its checksum')
    }
  }
  if (totalBytes !== (header.contentBytes ?? totalBytes)) throw new Error('a frame has the wrong length')
}

async function readHeader(cursor: Cursor): Promise<FrameHeader> {
  const descriptor = await takeExactly(cursor, 1)
  const [flags] = descriptor
  const isOneSegment = (flags & 0x20) !== 0
  const window = await takeExactly(cursor, isOneSegment ? 0 : 1)
  const dictionary = await takeExactly(cursor, [0, 1, 2, 4][flags & 3])
  const size = await takeExactly(cursor, [isOneSegment ? 1 : 0, 2, 4, 8][flags >> 6])
  // A size of two bytes counts from 256.
  const statedBytes = size.reduceRight((total, byte) => total * 256 + byte, 0) + (size.length === 2 ? 256 : 0)
  const windowBytes = isOneSegment ? statedBytes : 2 ** (7 + (window[0] >> 3)) * (8 + (window[0] & 7))
  if (dictionary.some(Boolean)) throw new Unsupported('needs a Zstandard dictionary; unpack it first')
  if (windowBytes > MAX_WINDOW_BYTES) {
    throw new Unsupported(
      `has a Zstandard window over the limit of ${MAX_WINDOW_BYTES / 2 ** 20} MiB; ` +
        'unpack it first, or compress it without --long and --ultra',
    )
  }
  return {
    bytes: Buffer.concat([MAGIC, descriptor, window, dictionary, size]),
    hasChecksum: (flags & 4) !== 0,
    contentBytes: size.length > 0 ? statedBytes : undefined,
  }
}
