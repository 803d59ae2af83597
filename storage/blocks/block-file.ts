import { type FileHandle, open } from 'node:fs/promises'
import { readAt } from '../bytes.ts'
import { StorageError } from '../errors.ts'
import type { Extent } from '../files.ts'
import { PIECE_BYTES, partOf } from '../pieces.ts'
import type { Bytes } from '../services.ts'
import {
  CHECKSUM_BYTES,
  CHUNK_BYTES,
  chunkCount,
  decodeFooter,
  FOOTER_BYTES,
  soundLength,
  TrailerBuilder,
} from './format.ts'

export async function* encodeBlock(block: string, body: Bytes): Bytes {
  const trailer = new TrailerBuilder(block)
  for await (const bytes of body) {
    trailer.add(bytes)
    yield bytes
  }
  yield trailer.finish()
}

export async function blockLength(path: string): Promise<number> {
  const file = await open(path)
  try {
    return await readLength(file)
  } finally {
    await file.close()
  }
}

/** The extent's bytes as far as the block goes. No byte is given out before its chunk is verified. */
export async function* readBlock(path: string, { block, offset, length }: Extent): Bytes {
  const file = await open(path)
  try {
    const blockBytes = await readLength(file)
    const end = Math.min(offset + length, blockBytes)
    const chunksEnd = Math.min(chunkCount(end) * CHUNK_BYTES, blockBytes)
    const checksums = await readWhole(file, blockBytes, chunkCount(end) * CHECKSUM_BYTES)
    for (let start = offset - (offset % CHUNK_BYTES); start < end; start += PIECE_BYTES) {
      const bytes = await readWhole(file, start, Math.min(PIECE_BYTES, chunksEnd - start))
      const soundEnd = start + soundLength(block, start / CHUNK_BYTES, bytes, checksums)
      // What lies before the damage still counts, since another copy may be damaged there.
      if (soundEnd > Math.max(start, offset))
        yield partOf(bytes, offset - start, Math.min(end, soundEnd) - start)
      if (soundEnd < start + bytes.length)
        throw new StorageError('DAMAGED', `a checksum fails at byte ${soundEnd}`)
    }
  } finally {
    await file.close()
  }
}

async function readLength(file: FileHandle): Promise<number> {
  const { size } = await file.stat()
  return decodeFooter(await readAt(file, Math.max(size - FOOTER_BYTES, 0), FOOTER_BYTES), size)
}

async function readWhole(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const bytes = await readAt(file, position, length)
  if (bytes.length < length) throw new StorageError('DAMAGED', 'it is cut short')
  return bytes
}
