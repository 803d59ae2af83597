// Cuts a piece into blocks of whole lines. A line belongs to the piece that holds the line end before it.

import { MAX_RECORD_BYTES, recordTooLarge } from '../errors.ts'
import type { OpenFile } from '../format.ts'

/** Whole lines, each with its line end but for the last of a file. */
export interface Block {
  bytes: Buffer
  offset: number
}

/** A line end is one byte, or in UTF-16 two, which count only at an even offset. */
export class LineEnd {
  readonly width: number
  private readonly needle: Buffer | number

  constructor(bytes: Buffer) {
    this.width = bytes.length
    this.needle = bytes.length === 1 ? bytes[0] : bytes
  }

  /** The index after the first line end at or past `from`, or 0. */
  next(bytes: Buffer, from: number): number {
    let at = bytes.indexOf(this.needle, from)
    while (at > 0 && at % this.width !== 0) at = bytes.indexOf(this.needle, at + 1)
    return at < 0 ? 0 : at + this.width
  }

  /** The index after the last line end, or 0. */
  last(bytes: Buffer): number {
    let at = bytes.lastIndexOf(this.needle)
    while (at > 0 && at % this.width !== 0) at = bytes.lastIndexOf(this.needle, at - 1)
    return at < 0 ? 0 : at + this.width
  }
}

/** Whether any line belongs to a piece that starts in mid-file. If so, moves to the first. */
export async function skipPartialLine({ cursor }: OpenFile, lineEnd: LineEnd, end: number): Promise<boolean> {
  await cursor.take(cursor.offset % lineEnd.width)
  while (cursor.offset < end) {
    const bytes = await cursor.peek(lineEnd.width)
    if (bytes.length < lineEnd.width) break
    const next = lineEnd.next(bytes, 0)
    cursor.advance(next || bytes.length - (bytes.length % lineEnd.width))
    if (next) return cursor.offset - lineEnd.width < end
  }
  return false
}

/** The lines from the cursor, which is at the start of one, to the first line end at or past `end`. */
export async function* lineBlocks(file: OpenFile, lineEnd: LineEnd, end: number): AsyncGenerator<Block> {
  const { cursor } = file
  for (;;) {
    const { offset } = cursor
    const buffered = await cursor.peek(1)
    if (buffered.length === 0) return
    const endIndex = Math.min(Math.max(end - offset, 0), buffered.length)
    const length = lineEnd.next(buffered, endIndex) || lineEnd.last(buffered)
    yield length ? { bytes: cursor.advance(length), offset } : await takeLine(file, lineEnd)
    if (cursor.offset - lineEnd.width >= end) return
  }
}

/** One line, however many chunks it spans. They are joined once, so a long line takes linear time. */
export async function takeLine({ name, cursor }: OpenFile, lineEnd: LineEnd): Promise<Block> {
  const { offset } = cursor
  const parts: Buffer[] = []
  for (;;) {
    const bytes = await cursor.peek(lineEnd.width)
    const length = bytes.length < lineEnd.width ? bytes.length : lineEnd.next(bytes, 0)
    parts.push(cursor.advance(length || bytes.length - (bytes.length % lineEnd.width)))
    if (cursor.offset - offset > MAX_RECORD_BYTES) {
      throw recordTooLarge(name, offset, 'if the file is not made of lines, read it with fixed(bytes)')
    }
    if (length > 0 || bytes.length === 0) return { bytes: Buffer.concat(parts), offset }
  }
}
