// A block file is the block's bytes, then a CRC-32 for each chunk of them, then a footer of four
// little-endian words: a magic number, the version, the block's length, and a CRC-32 of those three.
// The bytes come first and unbroken so that a task can read them in place.

import { crc32 } from 'node:zlib'
import { StorageError } from '../errors.ts'

export const CHUNK_BYTES = 64 * 1024
export const CHECKSUM_BYTES = 4
export const FOOTER_BYTES = 16
const MAGIC = 0x4b42524d
const VERSION = 1

export function chunkCount(length: number): number {
  return Math.ceil(length / CHUNK_BYTES)
}

/** Seeded with the block's name and the chunk's place, so that good bytes in the wrong place fail too. */
function checksumSeed(block: string, chunk: number): number {
  return crc32(`${block}/${chunk}`)
}

/** Works out what follows a block's bytes, as they pass in pieces of any size. */
export class TrailerBuilder {
  length = 0
  private readonly checksums: number[] = []

  constructor(private readonly block: string) {}

  add(bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; ) {
      const chunk = Math.floor(this.length / CHUNK_BYTES)
      const part = bytes.subarray(start, start + CHUNK_BYTES - (this.length % CHUNK_BYTES))
      this.checksums[chunk] = crc32(part, this.checksums[chunk] ?? checksumSeed(this.block, chunk))
      this.length += part.length
      start += part.length
    }
  }

  finish(): Buffer {
    const footer = words([MAGIC, VERSION, this.length])
    return Buffer.concat([words(this.checksums), footer, words([crc32(footer)])])
  }
}

/** The block's length, from the last bytes of a file of `fileBytes`. */
export function decodeFooter(footer: Buffer, fileBytes: number): number {
  const intact = footer.length === FOOTER_BYTES && footer.readUInt32LE(12) === crc32(footer.subarray(0, 12))
  if (!intact || footer.readUInt32LE(0) !== MAGIC) throw new StorageError('DAMAGED', 'its footer is damaged')
  const version = footer.readUInt32LE(4)
  if (version !== VERSION) throw new StorageError('FAILED', `it has format ${version}; upgrade mrpeer`)
  const length = footer.readUInt32LE(8)
  if (length + chunkCount(length) * CHECKSUM_BYTES + FOOTER_BYTES !== fileBytes) {
    throw new StorageError('DAMAGED', 'its size is wrong')
  }
  return length
}

/** How many of these bytes, which are whole chunks from `firstChunk` on, lie before the first chunk that is damaged. */
export function soundLength(block: string, firstChunk: number, bytes: Buffer, checksums: Buffer): number {
  for (let i = 0; i < chunkCount(bytes.length); i++) {
    const chunk = bytes.subarray(i * CHUNK_BYTES, (i + 1) * CHUNK_BYTES)
    const checksum = checksums.readUInt32LE((firstChunk + i) * CHECKSUM_BYTES)
    if (crc32(chunk, checksumSeed(block, firstChunk + i)) !== checksum) return i * CHUNK_BYTES
  }
  return bytes.length
}

function words(values: number[]): Buffer {
  const bytes = Buffer.alloc(values.length * 4)
  for (const [i, value] of values.entries()) bytes.writeUInt32LE(value, i * 4)
  return bytes
}
