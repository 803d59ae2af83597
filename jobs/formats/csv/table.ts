// Learns a CSV file's shape from its top.

import { InputError } from '../errors.ts'
import type { OpenFile } from '../format.ts'
import type { CsvOptions } from '../spec.ts'
import { newlineOf, readTop, TextFile } from '../text/text-file.ts'
import { type Columns, columnsOf } from './header.ts'
import { bestSample, sampleWith } from './sample.ts'
import type { Dialect } from './syntax.ts'

/** The header must end within these. */
const SAMPLE_BYTES = 2 ** 20
const SAMPLE_LINES = 1000

export interface Table extends Columns {
  dialect: Dialect
  /** The header row's text, so that its repeats are dropped where files were joined end to end. */
  header?: string
}

/** Whether every delimiter has a space beside it, as in a table typed by hand or lined up. */
function isSpacedOut(header: string, delimiter: string): boolean {
  const cells = header.split(delimiter)
  return (
    cells.length > 1 &&
    cells.slice(1).every((cell, index) => cell.startsWith(' ') || cells[index].endsWith(' '))
  )
}

async function skipLines(file: TextFile, count: number): Promise<void> {
  for (let left = count; left > 0 && (await file.nextLine()); left--);
}

/** Leaves the cursor at the first row of data. A file with no rows at all has no table. */
export async function readTable(open: OpenFile, options: CsvOptions): Promise<Table | undefined> {
  const start = await readTop(open)
  // Excel for Mac ends rows with CR, and lines within a cell with LF.
  const newline = newlineOf(start.replace(/"[^"]*"/g, '""').replace(/(?<!\r)\n$/, ''))
  const file = new TextFile(open, newline)
  const declared = /^"?sep=(.)"?[,;\t]*[\r\n]/i.exec(start)?.[1]
  const linesAbove = Math.max(options.skipLines ?? 0, declared ? 1 : 0)
  await skipLines(file, linesAbove)

  const { text, isAll } = await file.preview(SAMPLE_BYTES)
  const lines = text.split(newline, SAMPLE_LINES)
  const reachesEnd = isAll && lines.length < SAMPLE_LINES
  if (!reachesEnd) lines.pop()
  const partial = { newline, quotes: options.quotes ?? true, trim: false }
  const mayHavePreamble = options.skipLines === undefined && options.header !== false
  const top = { file: open.name, lines, linesAbove, dialect: partial, mayHavePreamble }
  const given = options.delimiter ?? declared
  const sample = given ? sampleWith(top, given) : bestSample(top)
  const [first] = sample.rows
  if (!first) {
    if (reachesEnd && !text.includes('"')) return undefined
    throw new InputError(
      `${open.name}: no row ends within ${SAMPLE_LINES} lines or ${SAMPLE_BYTES / 2 ** 20} MiB of the top; ` +
        'look for an open quote, or use csv({ skipLines })',
    )
  }

  const { delimiter } = sample
  const columns = columnsOf(open.name, sample, options)
  if (options.header !== false) await skipLines(file, first.lastLine - linesAbove)
  return {
    ...columns,
    header: options.header !== false && columns.names.length > 1 ? first.text.trim() : undefined,
    dialect: { ...partial, delimiter, trim: options.trim ?? isSpacedOut(first.text, delimiter) },
  }
}
