// Which blocks of a stored file a piece of it touches. Every block of a file but its last is full.

import { MAX_RECORD_BYTES, type Piece } from '../../jobs/index.ts'
import { BLOCK_BYTES, type Extent, type StoredFile } from '../../storage/index.ts'

/** How many of the piece's bytes each block holds. */
export function bytesByBlock(
  { extents }: StoredFile,
  { start, end }: Piece,
): [block: string, bytes: number][] {
  const first = Math.floor(start / BLOCK_BYTES)
  return extents.slice(first, Math.ceil(end / BLOCK_BYTES)).map(({ block }, at) => {
    const border = (first + at) * BLOCK_BYTES
    return [block, Math.min(end, border + BLOCK_BYTES) - Math.max(start, border)]
  })
}

/** The file with only the extents that a map of the piece can read: a huge file would bloat every order. */
export function around({ size, extents }: StoredFile, { start, end }: Piece): StoredFile {
  const first = Math.max(1, Math.floor(start / BLOCK_BYTES))
  const last = Math.ceil((end + MAX_RECORD_BYTES) / BLOCK_BYTES) + 1
  const gap: Extent[] = first > 1 ? [{ block: '', offset: 0, length: (first - 1) * BLOCK_BYTES }] : []
  return { size, extents: [...extents.slice(0, 1), ...gap, ...extents.slice(first, last)] }
}
