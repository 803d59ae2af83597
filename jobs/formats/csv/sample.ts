// Reads a file's first rows under each possible delimiter, to find the one that makes a table of them.

import { InputError } from '../errors.ts'
import { type Dialect, endsInQuotes, isBlank, splitFields, withoutLineEnd } from './syntax.ts'

const DELIMITERS = [',', ';', '\t', '|']
const SAMPLE_ROWS = 50

export interface SampleRow {
  text: string
  /** Trimmed. A malformed row is one field. */
  fields: string[]
  /** Counted from 1 at the top of the file. */
  line: number
  lastLine: number
}

export interface Sample {
  delimiter: string
  /** What lies above the table, such as a title. */
  preamble: SampleRow[]
  /** The table, from its header down, without blank rows. */
  rows: SampleRow[]
}

export interface Top {
  file: string
  lines: string[]
  linesAbove: number
  dialect: Omit<Dialect, 'delimiter'>
  mayHavePreamble: boolean
}

function fieldsOf(text: string, dialect: Dialect): string[] {
  try {
    return splitFields(text, dialect).map((field) => field.trim())
  } catch {
    // It is reported when it is read as a record, or it is a title, or the delimiter is wrong.
    return [text]
  }
}

function firstRows({ lines, linesAbove }: Top, dialect: Dialect): SampleRow[] {
  const { delimiter, newline, quotes } = dialect
  const rows: SampleRow[] = []
  let first = 0
  for (let index = 0; index < lines.length && rows.length < SAMPLE_ROWS; index++) {
    if (quotes && endsInQuotes(lines[index], index > first, delimiter)) continue
    const text = withoutLineEnd(lines.slice(first, index + 1).join(newline))
    const place = { line: linesAbove + first + 1, lastLine: linesAbove + index + 1 }
    if (!isBlank(text, delimiter)) rows.push({ text, fields: fieldsOf(text, dialect), ...place })
    first = index + 1
  }
  return rows
}

/** The count of fields up to the last that is not empty. */
export function filledWidth({ fields }: SampleRow): number {
  return fields.findLastIndex((field) => field !== '') + 1
}

/** Whether most of the rows are as wide as the first, leaving aside empty fields at the end. */
export function isRegular([header, ...body]: SampleRow[]): boolean {
  const fitting = body.filter(
    (row) => row.fields.length >= filledWidth(header) && filledWidth(row) <= header.fields.length,
  )
  return fitting.length * 2 >= body.length
}

export function sampleWith(top: Top, delimiter: string): Sample {
  const rows = firstRows(top, { ...top.dialect, delimiter })
  const isPreamble = (row: SampleRow, index: number): boolean =>
    filledWidth(row) < 2 || (row.text.startsWith('#') && row.fields.length !== rows[index + 1]?.fields.length)
  const start = top.mayHavePreamble ? rows.findIndex((row, index) => !isPreamble(row, index)) : 0
  const table = rows.slice(start)
  // Otherwise it is a table of one column, in which some values hold the delimiter.
  const hasPreamble = start > 0 && table.length > 1 && isRegular(table)
  return hasPreamble
    ? { delimiter, preamble: rows.slice(0, start), rows: table }
    : { delimiter, preamble: [], rows }
}

/** Above 0 when `b` is the better table: regular, then nearer the top, then wider. */
function compare(a: Sample, b: Sample): number {
  return (
    Number(isRegular(b.rows)) - Number(isRegular(a.rows)) ||
    a.preamble.length - b.preamble.length ||
    b.rows[0].fields.length - a.rows[0].fields.length
  )
}

export function bestSample(top: Top): Sample {
  const [best, second] = DELIMITERS.filter((delimiter) => top.lines.some((line) => line.includes(delimiter)))
    .map((delimiter) => sampleWith(top, delimiter))
    .filter(({ rows }) => rows[0]?.fields.length > 1)
    .sort(compare)
  if (second && compare(best, second) === 0) {
    const [one, other] = [best, second].map(({ delimiter }) => JSON.stringify(delimiter))
    throw new InputError(
      `${top.file}: line ${best.rows[0].line} could be split at ${one} or at ${other}; ` +
        `say which, as in csv({ delimiter: ${other} })`,
    )
  }
  return best ?? sampleWith(top, ',')
}
