// Tells titles and comments from the table below them. A line is passed over only if it cannot be a row,
// and is taken for the header only if no later row could be. Otherwise the job stops and names the option.

import { InputError } from '../errors.ts'
import type { CsvOptions } from '../spec.ts'
import { kindOf, startsWithData, startsWithNames, startsWithTextOrYears, valueColumns } from './names.ts'
import { excerpt, filledWidth, hasShortHeader, isProse, isRegular, type SampleRow } from './sample.ts'
import type { Dialect } from './syntax.ts'
import { areOurNames } from './totals.ts'

/** Several words, the first not in lower case. */
const TITLE = /^\P{Ll}.* /su
/** A header that is marked as one, such as `#id,score`. */
const MARKED_NAMES = /^#\p{L}[^\s\d]*$/u

export interface Reading {
  dialect: Dialect
  /** The rows of one cell above the table. Comments are not among them. */
  titles: SampleRow[]
  /** The table, from its first row down. */
  rows: SampleRow[]
}

const hasMark = ({ text }: SampleRow): boolean => text.startsWith('#')

/** A row that starts with `#` is a comment, unless it could be the header, as `#id,name` and NumPy's `# x,y` are. */
function startsWithComment(rows: SampleRow[], delimiter: string): boolean {
  const [row, next] = rows
  const table = rows.filter((other) => !hasMark(other))
  if (!hasMark(row) || table.length === 0) return false
  if (row.fields.length !== table[0].fields.length) return true
  const isSentence =
    row.fields.length === 1
      ? row.text.startsWith('# ')
      : isProse(row, delimiter) && !isProse(table[0], delimiter)
  return isSentence && (hasMark(next) || !startsWithData(table))
}

/** Whether a table with a header of its own lies below the lines of one cell. */
function couldBeTitles({ titles, rows }: Reading, { header }: CsvOptions): boolean {
  if (startsWithNames(rows)) return true
  const [first, ...body] = rows
  const recurs = (name: string): boolean =>
    name !== '' && body.some(({ text, fields }) => text !== first.text && fields.includes(name))
  const namesColumn = header === true && !titles[0].text.includes(' ')
  return !namesColumn && !titles.some(({ text }) => kindOf(text)) && !first.fields.some(recurs)
}

/** Whether the lines of one cell may be the top of a column, or like `name,,` a header with unnamed columns. */
function couldBeRows({ dialect: { delimiter }, titles, rows }: Reading): boolean {
  const last = titles[titles.length - 1]
  const isWorded = TITLE.test(titles[0].fields[0])
  if (startsWithData(rows)) return true
  if (last.lastLine < rows[0].line - 1) return false
  if (last.fields.length > 1) return !isWorded
  if (startsWithNames(rows)) return titles.length > 1 && !isWorded
  // Lists within a cell are written with bare semicolons and bars, but hardly with bare commas or tabs.
  return titles.length > 1 || !isWorded || ';|'.includes(delimiter) || isProse(rows[0], delimiter)
}

/** Leaves out the comments at the top, and sets apart the lines of one cell that may be titles. */
export function readingOf(all: SampleRow[], dialect: Dialect, options: CsvOptions): Reading {
  const { skipLines, header, rowNames } = options
  if (skipLines !== undefined || header === false) return { dialect, titles: [], rows: all }
  const rows = [...all]
  const dropComments = (): void => {
    while (rows.length > 0 && startsWithComment(rows, dialect.delimiter)) rows.shift()
  }
  dropComments()
  const untitled = { dialect, titles: [], rows: [...rows] }
  const titles: SampleRow[] = []
  for (; !rowNames && rows.length > 0 && filledWidth(rows[0]) < 2; dropComments()) {
    titles.push(...rows.splice(0, 1))
  }
  // A file that seldom has a header has a title only above names that are beyond doubt.
  if (titles.length === 0 || !isRegular(rows) || (header === 'auto' && !startsWithNames(rows)))
    return untitled
  const titled = { dialect, titles, rows }
  return couldBeTitles(titled, options) || !couldBeRows(titled) ? titled : untitled
}

/** The row below a first row that reads as a sentence, such as `Sales report, March 2024`. */
function belowSentence({ dialect: { delimiter }, rows: [first, ...body] }: Reading): SampleRow | undefined {
  if (body.length < 2 || body[0].fields.length < 2 || !isProse(first, delimiter)) return undefined
  return body[0].text.includes(`${delimiter} `) || startsWithData(body) ? undefined : body[0]
}

/** The names of a table that is wider than the first row. */
function widerHeader({ rows }: Reading): SampleRow | undefined {
  if (rows[0].fields.length === 1) return undefined
  if (hasShortHeader(rows) && valueColumns(rows.slice(1)).length > 0) return undefined
  const wider = rows.findIndex((row) => filledWidth(row) > filledWidth(rows[0]))
  if (wider < 0) return undefined
  const below = rows.slice(wider)
  return below.length > wider && isRegular(below) && startsWithNames(below) ? below[0] : undefined
}

/** A second row of names, below a title or a comment that is as wide as the table. */
function secondHeader({ rows: [first, ...body] }: Reading): SampleRow | undefined {
  const below = body.filter((row) => row.text !== first.text && !hasMark(row))
  const isPlainlyHeader =
    first.fields.length === 1
      ? !hasMark(first)
      : MARKED_NAMES.test(first.fields.join()) && below[0] === body[0]
  if (isPlainlyHeader || areOurNames(first.fields)) return undefined
  return below.length > 1 && startsWithTextOrYears(below) ? below[0] : undefined
}

/** Stops if two rows could each be the header. */
export function checkOneHeader(file: string, reading: Reading, options: CsvOptions): void {
  const { titles, rows } = reading
  const { skipLines, header, rowNames, columns } = options
  if (rows.length === 0 || skipLines !== undefined || header === false || rowNames) return
  if (titles.length > 0 && couldBeRows(reading)) throw unclearHeader(file, [titles[0], rows[0]])
  const rival =
    belowSentence(reading) ??
    widerHeader(reading) ??
    (header === undefined && !columns ? secondHeader(reading) : undefined)
  if (rival && (header !== 'auto' || startsWithNames(rows.slice(rows.indexOf(rival))))) {
    throw unclearHeader(file, [rows[0], rival])
  }
}

function unclearHeader(file: string, choices: SampleRow[]): InputError {
  const ways = choices.map(
    (row) => `line ${row.line}, ${excerpt(row)}, with csv({ skipLines: ${row.line - 1} })`,
  )
  return new InputError(`${file}: it is not clear which row is the header; choose ${ways.join(', or ')}`)
}
