// Joins lines into rows, since a quoted field may hold line breaks.

import { InputError, MAX_RECORD_BYTES, recordTooLarge } from '../errors.ts'
import type { Records } from '../format.ts'
import type { TextBlock } from '../text/text-file.ts'
import { type Dialect, endsInQuotes } from './syntax.ts'

const QUOTE_ADVICE = `close its quote, or use csv({ quotes: false }) if quotes are plain text, or csv({ escape: '\\\\' }) if they are written \\"`

export class RowJoiner {
  /** A row whose quote was still open at the end of the last block. */
  private open?: { text: string; offset: number }

  constructor(
    private readonly file: string,
    private readonly dialect: Dialect,
  ) {}

  get isOpen(): boolean {
    return this.open !== undefined
  }

  /** What has been read of the row that is open, with its line end. */
  get openText(): string {
    return this.open ? this.open.text + this.dialect.newline : ''
  }

  /** The rows that end in this block. */
  push(block: TextBlock): Records<string> {
    const { newline, quotes, multiline } = this.dialect
    const lines = block.lines(newline)
    const carried = this.open
    if (!carried && !(quotes && multiline && block.text.includes('"'))) {
      return { count: lines.length, record: (index) => lines[index], offset: (index) => block.offset(index) }
    }
    const rows: string[] = []
    const firstLines = [0]
    let row = carried?.text
    for (let index = 0; index < lines.length; index++) {
      const line = lines[index]
      const inQuotes = endsInQuotes(line, row !== undefined, this.dialect)
      row = row === undefined ? line : row + newline + line
      if (inQuotes) continue
      rows.push(row)
      firstLines.push(index + 1)
      row = undefined
    }
    const offset = (index: number): number =>
      carried && index === 0 ? carried.offset : block.offset(firstLines[index])
    this.open = row === undefined ? undefined : { text: row, offset: offset(rows.length) }
    if (this.open && block.endOffset - this.open.offset > MAX_RECORD_BYTES) {
      throw recordTooLarge(this.file, this.open.offset, QUOTE_ADVICE)
    }
    return { count: rows.length, record: (index) => rows[index], offset }
  }

  /** An open quote has swallowed the rest of the file, which is too much to skip as one bad record. */
  neverClosed(): InputError {
    return new InputError(`${this.file}: the row at byte ${this.open?.offset} never ends; ${QUOTE_ADVICE}`)
  }
}
