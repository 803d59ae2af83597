import { open, stat } from 'node:fs/promises'
import { readAt } from '../bytes.ts'
import { mapConcurrently } from '../concurrency.ts'
import { StorageError } from '../errors.ts'
import { unreadable } from '../external/walk.ts'
import { BLOCK_BYTES, MAX_FILES } from '../files.ts'
import { PIECE_BYTES } from '../pieces.ts'
import type { Bytes } from '../services.ts'

export interface LocalFile {
  path: string
  size: number
  /** Set if only `size` bytes of the file are meant. */
  within?: { start: number; fileBytes: number }
}

/** The stretch of a local file that makes one extent. */
export interface Slice {
  file: LocalFile
  /** The file's place in the list that was packed. */
  index: number
  start: number
  length: number
}

/** Lays files into blocks in order. A file that fits in one block is never split between two. */
export function pack(files: LocalFile[]): Slice[][] {
  const blocks: Slice[][] = []
  let room = 0
  for (const [index, file] of files.entries()) {
    for (let start = 0; start < file.size; start += BLOCK_BYTES) {
      const length = Math.min(BLOCK_BYTES, file.size - start)
      if (length > room) {
        blocks.push([])
        room = BLOCK_BYTES
      }
      blocks[blocks.length - 1].push({ file, index, start, length })
      room -= length
    }
  }
  return blocks
}

const FILES_AT_ONCE = 32

export async function measureFiles(paths: string[]): Promise<LocalFile[]> {
  if (paths.length > MAX_FILES) {
    throw new StorageError('USAGE', `${paths.length} files are over the limit of ${MAX_FILES}; join some`)
  }
  return mapConcurrently(paths, FILES_AT_ONCE, async (path) => {
    const stats = await stat(path).catch((error) => Promise.reject(unreadable(path, error)))
    if (!stats.isFile()) throw new StorageError('USAGE', `${path} is not a regular file`)
    return { path, size: stats.size }
  })
}

/** The slices' bytes end to end. Small files are read many at once. */
export async function* readSlices(slices: Slice[]): Bytes {
  for (const batch of batches(slices)) {
    const parts = await Promise.all(batch.map(readSlice))
    yield parts.length === 1 ? parts[0] : Buffer.concat(parts)
  }
}

function* batches(slices: Slice[]): Iterable<Slice[]> {
  let batch: Slice[] = []
  let room = PIECE_BYTES
  for (const slice of slices) {
    for (let done = 0; done < slice.length; ) {
      const length = Math.min(room, slice.length - done)
      batch.push({ ...slice, start: slice.start + done, length })
      done += length
      room -= length
      if (room > 0 && batch.length < FILES_AT_ONCE) continue
      yield batch
      batch = []
      room = PIECE_BYTES
    }
  }
  if (batch.length > 0) yield batch
}

async function readSlice({ file: { path, size, within }, start, length }: Slice): Promise<Buffer> {
  const { start: first, fileBytes } = within ?? { start: 0, fileBytes: size }
  try {
    const file = await open(path)
    try {
      const bytes = await readAt(file, first + start, length)
      if (bytes.length === length && (await file.stat()).size === fileBytes) return bytes
    } finally {
      await file.close()
    }
  } catch (error) {
    throw unreadable(path, error)
  }
  throw new StorageError('FAILED', `${path} changed while it was being read; try again once it is complete`)
}
