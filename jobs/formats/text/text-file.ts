// A file of lines in some encoding: what `lines`, `jsonl` and `csv` have in common.

import type { OpenFile } from '../format.ts'
import { type Block, LineEnd, lineBlocks, skipPartialLine, takeLine } from './blocks.ts'
import { Charset } from './charset.ts'

/** How much of a file's top is looked at to learn its shape. */
export const TOP_BYTES = 64 * 1024

export type Newline = '\n' | '\r'

/** Whole lines, decoded. */
export class TextBlock {
  private line = 0
  private lineStart = 0

  constructor(
    readonly text: string,
    private readonly block: Block,
    private readonly lineEnd: LineEnd,
  ) {}

  get endOffset(): number {
    return this.block.offset + this.block.bytes.length
  }

  lines(newline: Newline): string[] {
    const lines = this.text.split(newline)
    if (this.text.endsWith(newline)) lines.pop()
    return lines
  }

  /** The byte offset of a line. It walks on from the line last asked for, so asking for all is linear. */
  offset(line: number): number {
    if (line < this.line) this.line = this.lineStart = 0
    for (; this.line < line; this.line++) this.lineStart = this.lineEnd.next(this.block.bytes, this.lineStart)
    return this.block.offset + this.lineStart
  }
}

/** Checks the encoding, moves past any byte order mark, and returns the first stretch of text. */
export async function readTop({ name, encoding, cursor }: OpenFile): Promise<string> {
  const charset = new Charset(name, encoding)
  const top = (await cursor.peek(TOP_BYTES)).subarray(0, TOP_BYTES)
  cursor.advance(charset.checkTop(top))
  return charset.preview(top)
}

/** Lines end with CR only in a file that has no LF. A final LF, which editors add, is ignored. */
export function newlineOf(top: string): Newline {
  const body = top.trimEnd()
  return !body.includes('\n') && body.includes('\r') ? '\r' : '\n'
}

export class TextFile {
  readonly lineEnd: LineEnd
  private readonly charset: Charset

  constructor(
    private readonly file: OpenFile,
    newline: Newline,
  ) {
    this.charset = new Charset(file.name, file.encoding)
    this.lineEnd = new LineEnd(this.charset.encode(newline))
  }

  /** Whether a line belongs to the piece that ends at `end`. If so, the cursor is then at its start. */
  skipPartialLine(end: number): Promise<boolean> {
    return skipPartialLine(this.file, this.lineEnd, end)
  }

  /** The next line alone, or nothing at the end of the file. */
  async nextLine(): Promise<TextBlock | undefined> {
    const block = await takeLine(this.file, this.lineEnd)
    return block.bytes.length > 0 ? this.decode(block) : undefined
  }

  /** A lower bound on the offset where an ASCII character next occurs, or undefined at the end of the file. */
  async earliestOffsetOf(character: string): Promise<number | undefined> {
    const { cursor } = this.file
    const ahead = await cursor.peek(1)
    if (ahead.length === 0) return undefined
    const index = ahead.indexOf(character)
    return cursor.offset + (index < 0 ? ahead.length : index)
  }

  /** The text of the next `count` bytes, unchecked, without moving past them. */
  async preview(count: number): Promise<{ text: string; isAll: boolean }> {
    const bytes = await this.file.cursor.peek(count)
    return { text: this.charset.preview(bytes.subarray(0, count)), isAll: bytes.length < count }
  }

  async *blocks(end: number): AsyncGenerator<TextBlock> {
    for await (const block of lineBlocks(this.file, this.lineEnd, end)) yield this.decode(block)
  }

  private decode(block: Block): TextBlock {
    return new TextBlock(this.charset.decode(block.bytes, block.offset), block, this.lineEnd)
  }
}
