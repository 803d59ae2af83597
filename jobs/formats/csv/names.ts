// Tells a row of names from a row of data, by comparing each cell with those below it.

import { isQuoted, type Row } from './sample.ts'

const KINDS = {
  date: /^\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[T ]\d.*)?$/,
  time: /^\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?$/i,
  number: /^(?:[-+]?\.?\d[\d.,]*(?:e[-+]?\d+)?(?:\s+|$))+$/i,
  amount: /^-?(?:\p{Sc} ?-?\d[\d.,]*|\d[\d.,]* ?[\p{Sc}%])$/u,
  address: /^(?:[^\s@]+@[^\s@.]+\.|https?:\/\/)\S+$/,
}
/** No value of those kinds is longer, so a long text costs nothing to rule out. */
const MAX_VALUE_LENGTH = 100_000
const MISSING = /^(?:[-–—?.]*|n\/?a|nan|null|none|-?inf(?:inity)?)$/i

type Kind = keyof typeof KINDS

/** What sort of value a cell holds, unless it is just text. */
export function kindOf(cell = ''): Kind | undefined {
  if (cell.length > MAX_VALUE_LENGTH) return undefined
  return (Object.keys(KINDS) as Kind[]).find((kind) => KINDS[kind].test(cell))
}

export const isMissing = (cell: string): boolean => MISSING.test(cell)
export const isYear = (cell = ''): boolean => /^(?:1[89]|2[01])\d\d$/.test(cell)

/** Quotes that a cell does not need set a name apart from the bare values below it. */
const isQuotedName = (row: Row, cell: string): boolean => isQuoted(row, cell) && !/[,;]/.test(cell)

/** The columns whose first cell is a value like those below it. */
export function valueColumns([first, ...body]: Row[]): number[] {
  return [...first.fields.keys()].filter((at) => {
    const kind = kindOf(first.fields[at])
    if (!kind) return false
    const alike = body.filter(({ fields }) => kindOf(fields[at]) === kind)
    if (alike.length > 0 && isQuotedName(first, first.fields[at])) {
      return alike.some((row) => isQuoted(row, row.fields[at]))
    }
    return alike.length > 0 || body.every(({ fields }) => isMissing(fields[at] ?? ''))
  })
}

/** Whether the first row is pandas' `0,1,2`, perhaps after the empty name of an index. */
function countsColumns([first, ...body]: Row[]): boolean {
  const numbers = first.fields.slice(first.fields[0] === '' ? 1 : 0)
  if (numbers.length < 2 || numbers.some((cell, at) => cell !== String(at))) return false
  // `0,1` above whole numbers is as likely the first edge of a graph.
  return numbers.length > 2 || body.some(({ fields }) => fields.some((cell) => !/^-?\d*$/.test(cell)))
}

/** The columns that the first row names by year: there are several, and most cells below them are no years. */
function yearColumns([{ fields }, ...body]: Row[]): number[] {
  const years = [...fields.keys()].filter((at) => isYear(fields[at]))
  if (years.length < 2) return []
  return years.filter((at) => body.filter((row) => isYear(row.fields[at])).length * 2 <= body.length)
}

/** The first row's cells that lie above a column of values, most of them at least. */
function cellsAboveValues([first, ...body]: Row[]): string[] {
  const holdsValues = (at: number): boolean =>
    body.length > 0 && body.filter(({ fields }) => kindOf(fields[at])).length * 2 >= body.length
  return first.fields.filter((_, at) => holdsValues(at))
}

/** Whether the first row has values like those below it, other than years or numbers that name the columns. */
export function startsWithData(rows: Row[]): boolean {
  const heads = cellsAboveValues(rows).filter(Boolean)
  if (heads.length > 0 && heads.every((cell) => isMissing(cell) && !isQuoted(rows[0], cell))) return true
  const years = yearColumns(rows)
  return valueColumns(rows).some((at) => !years.includes(at)) && !countsColumns(rows)
}

/** Whether the first row may well be names: it is not data, and it heads a column of values. */
export function startsWithNames(rows: Row[]): boolean {
  return !cellsAboveValues(rows).every(isMissing) && !startsWithData(rows)
}

/** Whether some columns hold nothing but values, and the first row has text or a year's name above each of them. */
export function startsWithTextOrYears(rows: Row[]): boolean {
  const [{ fields: names }, ...body] = rows
  const years = yearColumns(rows)
  const columns = [...names.keys()].filter((at) => {
    const cells = body.map(({ fields }) => fields[at] ?? '').filter((cell) => !isMissing(cell))
    return cells.length > 0 && cells.every(kindOf)
  })
  const isName = (at: number): boolean => !kindOf(names[at]) || years.includes(at)
  return !columns.every((at) => isMissing(names[at])) && columns.every(isName)
}

/** The stricter test, for files that seldom have a header: every name must head a column of values. */
export function namesEveryColumn([first, ...body]: Row[]): boolean {
  if (body.length === 0) return false
  const isCounted = first.fields.every((cell, at) => cell === String(at))
  if (isCounted)
    return (
      first.fields.length > 1 && body.some(({ fields }) => fields.some((cell) => /^-?\d*\.\d+$/.test(cell)))
    )
  const names = [...first.fields.entries()].filter(([, cell]) => !isMissing(cell))
  const headsValues = ([at, cell]: [number, string]): boolean =>
    !kindOf(cell) && body.every(({ fields }) => kindOf(fields[at]) || isMissing(fields[at] ?? ''))
  return names.length > 0 && names.every(headsValues) && startsWithNames([first, ...body])
}
