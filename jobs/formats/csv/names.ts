// Tells a row of names from a row of data, by comparing each cell with those below it.

import { isQuoted, type Row } from './sample.ts'

const KINDS = {
  date: /^\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[T ]\d.*)?$/,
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
const isYear = (cell = ''): boolean => /^(?:1[89]|2[01])\d\d$/.test(cell)

/** The columns whose first cell is a value like those below it. Quotes set a name apart from bare values. */
export function valueColumns([first, ...body]: Row[]): number[] {
  return [...first.fields.keys()].filter((at) => {
    const kind = kindOf(first.fields[at])
    if (!kind) return false
    const alike = body.filter(({ fields }) => kindOf(fields[at]) === kind)
    if (alike.length > 0 && isQuoted(first, first.fields[at]) && /^[\d.]+$/.test(first.fields[at])) {
      return alike.some((row) => isQuoted(row, row.fields[at]))
    }
    return alike.length > 0 || body.every(({ fields }) => isMissing(fields[at] ?? ''))
  })
}

/** Whether these numbers count the columns: `city,1,2`, `age,18,19,20`, or pandas' `0,1,2`. */
function countColumns(numbers: string[], [first, ...body]: Row[]): boolean {
  const start = Number(numbers[0])
  if (numbers.length < 2 || numbers.some((cell, at) => cell !== String(start + at))) return false
  if (numbers.length < first.fields.length) return start <= 1 || numbers.length > 2
  // `0,1` above whole numbers is as likely the first edge of a graph.
  return start === 0 && (numbers.length > 2 || hasFractions(body))
}

const hasFractions = (rows: Row[]): boolean =>
  rows.some(({ fields }) => fields.some((cell) => !/^-?\d*$/.test(cell)))

/** Whether the first row has values like those below it, other than years or numbers that count the columns. */
export function startsWithData(rows: Row[]): boolean {
  const [{ fields }, ...body] = rows
  const namesYear = (at: number): boolean =>
    isYear(fields[at]) &&
    fields.length > 1 &&
    body.filter((row) => isYear(row.fields[at])).length * 2 <= body.length
  const values = valueColumns(rows).filter((at) => !namesYear(at))
  const cells = values.map((at) => fields[at])
  return cells.length > 0 && !countColumns(cells, rows)
}

/** Whether the first row is surely names: it is not data, and it heads a column of values. */
export function startsWithNames(rows: Row[]): boolean {
  const [first, ...body] = rows
  const headsValues = (cell: string, at: number): boolean =>
    !isMissing(cell) && body.filter(({ fields }) => kindOf(fields[at])).length * 2 >= body.length
  return body.length > 0 && first.fields.some(headsValues) && !startsWithData(rows)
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
