export const BLOCK_BYTES = 32 * 1024 * 1024

/** The most files in one input, one upload or one published folder. */
export const MAX_FILES = 100_000

/** Marks a folder as a job's whole output. */
export const SUCCESS_FILE = '_SUCCESS'

/** Below the root: where peers put the files that a takeover had lost. */
export const RECOVERED_FOLDER = '_recovered'

/** A stretch of one block. */
export interface Extent {
  block: string
  offset: number
  length: number
}

/** Small files share a block. A larger one starts on a block border and fills each block but its last. */
export interface StoredFile {
  size: number
  extents: Extent[]
}

/** Files by their path below a folder. The path '' is a lone file, in place of the folder. */
export type NamedFiles = [relativePath: string, file: StoredFile][]

/** A stretch of a file on this machine. */
export interface Segment {
  path: string
  offset: number
  length: number
}

const BLOCK_ID = /^[0-9a-f]{1,32}-\d{1,16}-[0-9a-f]{1,32}$/

/** A block is named after its owner, so its name alone tells whether it may be garbage. */
export function blockId(owner: string, unique: string): string {
  return `${owner}-${unique}`
}

export function isBlockId(text: string): boolean {
  return BLOCK_ID.test(text)
}

export function ownerOf(block: string): string {
  return block.slice(0, block.lastIndexOf('-'))
}

/** One name for each extent, so a block may come many times. */
export function blocksOf(files: StoredFile[]): string[] {
  return files.flatMap((file) => file.extents.map((extent) => extent.block))
}

/** The stretch that starts at `position` in the file and runs to the end of its extent. */
export function extentAt(file: StoredFile, position: number): Extent | undefined {
  let skip = position
  for (const { block, offset, length } of file.extents) {
    if (skip < length) return { block, offset: offset + skip, length: length - skip }
    skip -= length
  }
  return undefined
}

/** Where the file's bytes from `start` up to `end` lie. */
export function extentsOf(file: StoredFile, start: number, end: number): Extent[] {
  let next = 0
  return file.extents.flatMap(({ block, offset, length }) => {
    const [from, to] = [Math.max(start - next, 0), Math.min(end - next, length)]
    next += length
    return from < to ? [{ block, offset: offset + from, length: to - from }] : []
  })
}

/** The files' bytes end to end, as the fewest extents. */
export function joinExtents(files: StoredFile[]): Extent[] {
  const joined: Extent[] = []
  for (const extent of files.flatMap((file) => file.extents)) {
    const last = joined.at(-1)
    if (last?.block === extent.block && last.offset + last.length === extent.offset) {
      last.length += extent.length
    } else joined.push({ ...extent })
  }
  return joined
}
