// Names a table's columns, and refuses a header that may not be one.

import { InputError } from '../errors.ts'
import type { CsvOptions } from '../spec.ts'
import { namesEveryColumn, startsWithData, valueColumns } from './names.ts'
import { excerpt, filledWidth, hasShortHeader, isQuoted, type SampleRow } from './sample.ts'

/** An unnamed third column becomes `column_3`. Two columns called `name` become `name_1` and `name_2`. */
function distinctNames(cells: string[]): string[] {
  const counts = new Map<string, number>()
  for (const cell of cells) counts.set(cell, (counts.get(cell) ?? 0) + 1)
  const lastNumbers = new Map<string, number>()
  return cells.map((cell, index) => {
    if (cell && counts.get(cell) === 1) return cell
    const stem = cell || 'column'
    let number = cell ? (lastNumbers.get(cell) ?? 0) + 1 : index + 1
    while (counts.has(`${stem}_${number}`)) number++
    lastNumbers.set(cell, number)
    counts.set(`${stem}_${number}`, 1)
    return `${stem}_${number}`
  })
}

function startsWithHeader(file: string, rows: SampleRow[], { header, columns }: CsvOptions): boolean {
  if (typeof header === 'boolean') return header
  const [first] = rows
  const fold = (names: readonly string[]): string => JSON.stringify(names).toLowerCase()
  if (columns && fold(columns) === fold(first.fields.slice(0, filledWidth(first)))) return true
  if (header === 'auto') return namesEveryColumn(rows)
  if (!columns && !startsWithData(rows)) return true
  throw new InputError(
    `${file}: line ${first.line}, ${excerpt(first)}, ${columns ? 'differs from the given columns' : 'has numbers or other values where names would be'}; ` +
      'use csv({ header: false }) if it is data, or csv({ header: true }) if it is the header',
  )
}

/** R puts a name before each row and none above them. It is known by its quotes, around all names of both kinds. */
function hasRowNames(file: string, rows: SampleRow[], { rowNames, columns }: CsvOptions): boolean {
  if (rowNames !== undefined || columns || !hasShortHeader(rows)) return rowNames ?? false
  const [header, ...body] = rows
  const labels = new Set(body.filter(({ text }) => text.startsWith('"')).map(({ fields }) => fields[0]))
  if (labels.size === body.length && header.fields.every((name) => isQuoted(header, name))) return true
  // One long row is no pattern, and is reported as a malformed record.
  if (body.length === 1) return false
  throw new InputError(
    `${file}: the header, ${excerpt(header)}, is one name short of the rows; use csv({ rowNames: true }) if the ` +
      'first column has no name, as R writes it, or csv({ rowNames: false, ragged: true }) to drop the last, ' +
      `or csv({ skipLines: ${header.lastLine} }) if it is a title`,
  )
}

export interface Columns {
  names: string[]
  /** A row may have this many fields, if those past the names are empty. */
  maxFields: number
  hasHeader: boolean
  /** Set if numbers above numbers were taken for names, which the job's report then says. */
  hasNumberedHeader: boolean
}

export function columnsOf(file: string, rows: SampleRow[], options: CsvOptions): Columns {
  const [first, ...body] = rows
  const isShort = options.header !== false && hasRowNames(file, rows, options)
  const hasHeader = isShort || startsWithHeader(file, rows, options)
  const cells = isShort ? ['', ...first.fields] : first.fields.map((cell) => (hasHeader ? cell : ''))
  // Spreadsheets export empty columns at the right, and some programs end each row with a delimiter.
  const keepsAll = isShort || options.header === false
  const used = keepsAll ? cells.length : Math.max(1, ...rows.map(filledWidth))
  const names = options.columns ? [...options.columns] : distinctNames(cells.slice(0, used))
  const allEndEmpty = body.length > 1 && body.every(({ fields }) => fields[cells.length] === '')
  const isGuessed = hasHeader && !isShort && options.header === undefined && !options.columns
  return {
    names,
    maxFields: Math.max(names.length, cells.length + Number(allEndEmpty)),
    hasHeader,
    hasNumberedHeader: isGuessed && valueColumns(rows).length > 0,
  }
}
