// What the decoders share: the file that they read, and the ways in which they give up on it.

import type { Cursor } from '../cursor.ts'

/** A compressed file, as it is stored. */
export interface PackedFile {
  size: number
  /** The bytes from `start` to `limit`. The caller expects to stop near `end`. */
  stored(start: number, end: number, limit?: number): AsyncGenerator<Buffer>
}

/** Just under the size at which V8 puts a string in its large-object space, where reading takes 50% longer. */
export const CHUNK_BYTES = 120 * 1024

export class Truncated extends Error {
  constructor() {
    super('unexpected end of file')
  }
}

/** A sound file that is not read. The message follows the file's name, and gives the way out. */
export class Unsupported extends Error {}

export async function takeExactly(cursor: Cursor, count: number): Promise<Buffer> {
  const bytes = await cursor.take(count)
  if (bytes.length < count) throw new Truncated()
  return bytes
}

export async function hasMore(cursor: Cursor): Promise<boolean> {
  return (await cursor.peek(1)).length > 0
}

/**
 * Stops after the magic number of each frame of a Zstandard or LZ4 file, for the caller to read the rest.
 * Both formats have the same skippable frames, which hold no contents.
 */
export async function* frameStarts(cursor: Cursor, magic: number): AsyncGenerator<void> {
  const SKIPPABLE = 0x184d2a5
  while (await hasMore(cursor)) {
    const found = (await takeExactly(cursor, 4)).readUInt32LE()
    if (found === magic) {
      yield
    } else if (found >>> 4 === SKIPPABLE) {
      const end = (await takeExactly(cursor, 4)).readUInt32LE() + cursor.offset
      await cursor.skipTo(end)
      if (cursor.offset < end) throw new Truncated()
    } else {
      throw new Error(`no frame starts at byte ${cursor.offset - 4}`)
    }
  }
}
