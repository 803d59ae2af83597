// Finds the one way to read a file's top as a table: its delimiter, its escape, and the row where it starts.
// Where two ways fit, it stops and names the option.

import { InputError } from '../errors.ts'
import type { CsvOptions } from '../spec.ts'
import { kindOf, startsWithData, startsWithNames, startsWithText, valueColumns } from './names.ts'
import {
  excerpt,
  filledWidth,
  firstRows,
  isProse,
  isQuoted,
  isRegular,
  type Lines,
  misfits,
  type SampleRow,
} from './sample.ts'
import type { Dialect } from './syntax.ts'
import { areOurNames } from './totals.ts'

const DELIMITERS = [',', ';', '\t', '|']
const SAMPLE_ROWS = 50
/** A header as R writes it by default. No other delimiter can parse such a line. */
const SPACED_NAMES = /^"[^"]*"(?: "[^"]*")+\r?$/
/** Several words, the first not in lower case. */
const TITLE = /^\P{Ll}.* /su
/** A header that is marked as one, such as `#id,score`. */
const MARKED_NAMES = /^#\p{L}[^\s\d]*$/u

export interface Top extends Lines {
  file: string
  options: CsvOptions
  dialect: Omit<Dialect, 'delimiter'>
}

export interface Reading {
  dialect: Dialect
  /** The rows of one cell above the table. Comments are not among them. */
  titles: SampleRow[]
  /** The table, from its first row down. */
  rows: SampleRow[]
}

/** Spark writes a quote as `\"`. But `"C:\dir\"` is a whole field in RFC 4180, which wins whenever it fits. */
function withEscape(top: Top, dialect: Dialect): Dialect {
  const hasEscape = (text: string): boolean => text.includes('\\"')
  if (top.options.escape || !top.lines.some(hasEscape)) return dialect
  const fits = (tried: Dialect): boolean => {
    const rows = firstRows(top, tried)
    const escaped = rows.filter(({ text }) => hasEscape(text))
    const widths = new Set(rows.filter(({ text }) => !hasEscape(text)).map(({ fields }) => fields.length))
    const isSound = (row: SampleRow): boolean =>
      !row.isMalformed && (widths.size === 0 || widths.has(row.fields.length))
    const isLeftOpen = top.reachesEnd && top.lines.slice(lastLineOf(rows, top)).some(hasEscape)
    return escaped.length > 0 && escaped.every(isSound) && !isLeftOpen
  }
  const spark: Dialect = { ...dialect, escape: '\\' }
  return !fits(dialect) && fits(spark) ? spark : dialect
}

const lastLineOf = (rows: SampleRow[], { linesAbove }: Lines): number =>
  (rows.at(-1)?.lastLine ?? linesAbove) - linesAbove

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

function readingWith(top: Top, delimiter: string, mayHaveTitles: boolean): Reading {
  const { skipLines, header, rowNames } = top.options
  const dialect = withEscape(top, { ...top.dialect, delimiter })
  const rows = firstRows(top, dialect, SAMPLE_ROWS)
  const titles: SampleRow[] = []
  while (skipLines === undefined && header !== false && rows.length > 0) {
    if (startsWithComment(rows, delimiter)) rows.shift()
    else if (mayHaveTitles && !rowNames && filledWidth(rows[0]) < 2) titles.push(...rows.splice(0, 1))
    else break
  }
  return { dialect, titles, rows }
}

function unclearHeader(file: string, choices: SampleRow[]): InputError {
  const ways = choices.map(
    (row) => `line ${row.line}, ${excerpt(row)}, with csv({ skipLines: ${row.line - 1} })`,
  )
  return new InputError(`${file}: it is not clear which row is the header; choose ${ways.join(', or ')}`)
}

/** Lines of one cell are titles, or else the top of a single column whose later values hold the delimiter. */
function areTitles({ dialect, titles, rows }: Reading, { header }: CsvOptions): boolean | 'unclear' {
  if (!isRegular(rows)) return false
  const [first, ...body] = rows
  const last = titles[titles.length - 1]
  const isPadded = last.fields.length > 1
  const isSetApart = last.lastLine < first.line - 1
  // `name,,` may be a header with unnamed columns, and several bare lines may be a column.
  const isWorded = TITLE.test(titles[0].fields[0])
  const mayBeRows = !isSetApart && (isPadded ? !isWorded : titles.length > 1)
  if (startsWithNames(rows)) return mayBeRows && !isWorded ? 'unclear' : true
  if (header === 'auto') return false
  const hasData = startsWithData(rows)
  if ((isSetApart || isPadded) && !hasData && !mayBeRows) return true

  const recurs = (name: string): boolean =>
    name !== '' && body.some(({ text, fields }) => text !== first.text && fields.includes(name))
  if (titles.some(({ text }) => kindOf(text)) || first.fields.some(recurs)) return false
  if (!titles[0].text.includes(' ')) return header ? false : 'unclear'
  // Lists within a cell are written with bare semicolons and bars, but hardly with bare commas or tabs.
  const mayBeList = ';|'.includes(dialect.delimiter) || isProse(first, dialect.delimiter)
  return mayBeRows || mayBeList || hasData ? 'unclear' : true
}

/** The row that would be the header, if the first is a title of several cells or with a comma in it. */
function rivalHeader({ dialect: { delimiter }, rows }: Reading): SampleRow | undefined {
  const [first, next] = rows
  if (!next || first.fields.length === 1) return undefined
  if (isProse(first, delimiter) && !next.text.includes(`${delimiter} `) && next.fields.length > 1) {
    if (rows.length > 2 && !startsWithData(rows.slice(1))) return next
  }
  if (hasShortHeader(rows) && valueColumns(rows.slice(1)).length > 0) return undefined
  const wider = rows.findIndex((row) => filledWidth(row) > filledWidth(first))
  if (wider < 0) return undefined
  const below = rows.slice(wider)
  return below.length > wider && isRegular(below) && startsWithNames(below) ? below[0] : undefined
}

/** The row that would be the header, if the first is a title or a comment as wide as the table. */
function secondHeader({ rows }: Reading, { header, columns }: CsvOptions): SampleRow | undefined {
  const [first, ...body] = rows
  if (!first || header !== undefined || columns || areOurNames(first.fields)) return undefined
  const below = body.filter((row) => row.text !== first.text && !hasMark(row))
  const isPlainlyHeader =
    first.fields.length === 1
      ? !hasMark(first)
      : MARKED_NAMES.test(first.fields.join()) && below[0] === body[0]
  return !isPlainlyHeader && below.length > 1 && startsWithText(below) ? below[0] : undefined
}

/** What counts against a delimiter, the weightiest first. */
const FAULTS: ((reading: Reading) => number | boolean)[] = [
  ({ titles, rows }) => titles.length + (hasShortHeader(rows) ? 1 : misfits(rows)),
  // It cuts through a quoted field.
  ({ rows: [first] }) => first.fields.some((field) => field.includes('"') && !isQuoted(first, field)),
  // Text often holds the other delimiters, and hardly ever a tab.
  ({ dialect }) => dialect.delimiter !== '\t',
  ({ dialect, rows }) => isProse(rows[0], dialect.delimiter),
  // `1,5;2,25` is numbers at its semicolon, and not at its commas.
  ({ rows }) => !rows[0].fields.every((field) => kindOf(field)),
]

/** Whether every row has one field more than the header has names. */
export function hasShortHeader([header, ...body]: SampleRow[]): boolean {
  const width = header.fields.length + 1
  return body.every(({ fields }) => fields.length === width) && body.some((row) => filledWidth(row) === width)
}

function bestOf(file: string, readings: Reading[]): Reading | undefined {
  const [best, second] = FAULTS.reduce((left, faultsOf) => {
    const faults = left.map((reading) => Number(faultsOf(reading)))
    return left.filter((_, at) => faults[at] === Math.min(...faults))
  }, readings)
  if (!second) return best
  const [one, other] = [best, second].map(({ dialect }) => JSON.stringify(dialect.delimiter))
  throw new InputError(
    `${file}: line ${best.rows[0].line} could be split at ${one} or at ${other}; ` +
      `say which, as in csv({ delimiter: ${other} })`,
  )
}

export function chooseReading(top: Top): Reading {
  const { file, lines, options } = top
  const given = options.delimiter ?? (SPACED_NAMES.test(lines[0] ?? '') ? ' ' : undefined)
  const usual = DELIMITERS.filter((one) => !(options.decimalComma && one === ','))
  const delimiters = given ? [given] : usual.filter((one) => lines.some((line) => line.includes(one)))
  const tables = delimiters
    .map((delimiter) => {
      const reading = readingWith(top, delimiter, true)
      const stands = reading.titles.length === 0 || areTitles(reading, options)
      return stands ? reading : readingWith(top, delimiter, false)
    })
    .filter(({ rows }) => rows[0]?.fields.length > 1)
  const reading = bestOf(file, tables) ?? readingWith(top, given ?? usual[0], false)

  const { titles, rows } = reading
  if (titles.length > 0 && areTitles(reading, options) === 'unclear')
    throw unclearHeader(file, [titles[0], rows[0]])
  const mayHaveRival = options.skipLines === undefined && options.header !== false && !options.rowNames
  const rival = mayHaveRival && rivalHeader(reading)
  if (rival && (options.header !== 'auto' || startsWithNames(rows.slice(rows.indexOf(rival))))) {
    throw unclearHeader(file, [rows[0], rival])
  }
  const second = mayHaveRival && secondHeader(reading, options)
  if (second) throw unclearHeader(file, [rows[0], second])
  return reading
}
