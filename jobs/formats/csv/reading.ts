// Finds the one way to read a file's top as a table: its delimiter and its escape.
// Where two ways fit, it stops and names the option.

import { InputError } from '../errors.ts'
import type { CsvOptions } from '../spec.ts'
import { kindOf } from './names.ts'
import {
  firstRows,
  hasShortHeader,
  isProse,
  isQuoted,
  type Lines,
  misfits,
  type SampleRow,
} from './sample.ts'
import type { Dialect } from './syntax.ts'
import { checkOneHeader, type Reading, readingOf } from './titles.ts'

const DELIMITERS = [',', ';', '\t', '|']
const SAMPLE_ROWS = 50
/** A header as R writes it by default. No other delimiter can parse such a line. */
const SPACED_NAMES = /^"[^"]*"(?: "[^"]*")+\r?$/

export interface Top extends Lines {
  file: string
  options: CsvOptions
  dialect: Omit<Dialect, 'delimiter'>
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
  const readingWith = (delimiter: string): Reading => {
    const dialect = withEscape(top, { ...top.dialect, delimiter })
    return readingOf(firstRows(top, dialect, SAMPLE_ROWS), dialect, options)
  }
  const tables = delimiters.map(readingWith).filter(({ rows }) => rows[0]?.fields.length > 1)
  const reading = bestOf(file, tables) ?? readingWith(given ?? usual[0])
  checkOneHeader(file, reading, options)
  return reading
}
