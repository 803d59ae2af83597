// Learns a CSV file's shape from its top.

import { InputError } from '../errors.ts'
import type { OpenFile } from '../format.ts'
import type { CsvOptions } from '../spec.ts'
import { newlineOf, readTop, TextFile } from '../text/text-file.ts'
import { type Columns, columnsOf } from './header.ts'
import { chooseReading } from './reading.ts'
import { firstRows, type SampleRow } from './sample.ts'
import { type Dialect, isBlank, isComment } from './syntax.ts'
import { type Sums, sumsOf } from './totals.ts'

/** The header must end within these. */
const SAMPLE_BYTES = 2 ** 20
const SAMPLE_LINES = 1000

export interface Table extends Columns {
  dialect: Dialect
  /** The header row's text, so that its repeats are dropped where files were joined end to end. */
  header?: string
  /** How many lines of titles and comments were passed over to reach the header. */
  titleLines: number
}

export interface TableTop {
  table: Table
  /** Worked out only when asked for, since few files end with totals. */
  sums(): Sums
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
export async function readTable(open: OpenFile, options: CsvOptions): Promise<TableTop | undefined> {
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
  const { quotes = true, multiline = true, comment } = options
  const top = {
    file: open.name,
    lines,
    linesAbove,
    reachesEnd,
    options: { ...options, delimiter: options.delimiter ?? declared },
    dialect: { newline, quotes, multiline, comment, escape: options.escape ?? '"', trim: false },
  }
  const { dialect, rows } = chooseReading(top)
  const { delimiter } = dialect
  const [first] = rows
  if (!first) {
    if (reachesEnd && lines.every((line) => isBlank(line, delimiter) || isComment(line, dialect)))
      return undefined
    throw new InputError(
      `${open.name}: no row ends within ${SAMPLE_LINES} lines or ${SAMPLE_BYTES / 2 ** 20} MiB of the top; ` +
        'look for an open quote, or use csv({ skipLines })',
    )
  }

  const columns = columnsOf(open.name, rows, options)
  const linesBeforeData = columns.hasHeader ? first.lastLine : first.line - 1
  await skipLines(file, linesBeforeData - linesAbove)
  const table = {
    ...columns,
    header: columns.hasHeader && columns.names.length > 1 ? first.text.trim() : undefined,
    titleLines: lines.slice(0, first.line - 1 - linesAbove).filter((line) => !isBlank(line, delimiter))
      .length,
    dialect: { ...dialect, trim: options.trim ?? isSpacedOut(first.text, delimiter) },
  }
  const isData = ({ line, text }: SampleRow): boolean =>
    line > linesBeforeData && text.trim() !== table.header
  return { table, sums: () => sumsOf(firstRows(top, dialect).filter(isData), table, reachesEnd) }
}
