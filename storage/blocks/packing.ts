import { BLOCK_BYTES } from '../files.ts'

export interface LocalFile {
  path: string
  size: number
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
