// Names a table's columns, and refuses a header that may not be one.

import { InputError } from '../errors.ts'
import type { CsvOptions } from '../spec.ts'
import { filledWidth, isRegular, type Sample, type SampleRow } from './sample.ts'

const isNumber = (field: string): boolean => /^[-+]?\d[\d.,]*$/.test(field)
const excerpt = ({ text }: SampleRow): string => JSON.stringify(text.slice(0, 80))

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

/** A row that may be the header in place of the chosen one. */
function rivalHeader({ preamble, rows }: Sample): SampleRow | undefined {
  const [header, ...body] = rows
  const title = preamble.at(-1)
  const hasNumber = (row: SampleRow): boolean => row.fields.some(isNumber)
  if (title && hasNumber(header)) return title
  if (title?.lastLine === header.line - 1 && /^\w+$/.test(title.text) && !body.some(hasNumber)) return title
  if (header.fields.length === 1) return undefined
  // A title of several cells, or with a delimiter in it: narrower than the row of names below.
  const wider = rows.findIndex((row) => filledWidth(row) > filledWidth(header))
  if (
    wider < 0 ||
    hasNumber(rows[wider]) ||
    rows[wider].fields.slice(0, filledWidth(rows[wider])).includes('')
  ) {
    return undefined
  }
  const below = rows.slice(wider)
  return below.length > wider && isRegular(below) && below.some(hasNumber) ? rows[wider] : undefined
}

/** A number suggests data, unless it is a year or one of a run such as 1, 2, 3, which headers do have. */
function looksLikeData(cells: string[], body: SampleRow[]): boolean {
  if (cells.every(isNumber)) return true
  return cells.some((cell, at) => {
    if (!isNumber(cell) || /^(1[89]|2[01])\d\d/.test(cell)) return false
    const isInTurn = Number(cells[at - 1]) === Number(cell) - 1 || Number(cells[at + 1]) === Number(cell) + 1
    return !isInTurn && body.some(({ fields }) => isNumber(fields[at] ?? ''))
  })
}

function checkIsHeader(file: string, sample: Sample, options: CsvOptions): void {
  const [header] = sample.rows
  const rival = options.skipLines === undefined && rivalHeader(sample)
  if (rival) {
    const choices = [header, rival].map(
      (row) => `line ${row.line}, ${excerpt(row)}, with csv({ skipLines: ${row.line - 1} })`,
    )
    throw new InputError(`${file}: it is not clear which row is the header; choose ${choices.join(', or ')}`)
  }
  if (options.header) return
  const { columns } = options
  const fold = (names: readonly string[]): string => JSON.stringify(names).toLowerCase()
  const cells = header.fields.slice(0, filledWidth(header))
  if (columns ? fold(columns) === fold(cells) : !looksLikeData(cells, sample.rows.slice(1))) return
  throw new InputError(
    `${file}: line ${header.line}, ${excerpt(header)}, ${columns ? 'differs from the given columns' : 'has numbers where names would be'}; ` +
      'use csv({ header: false }) if it is data, or csv({ header: true }) if it is the header',
  )
}

export interface Columns {
  names: string[]
  /** A row may have this many fields, if those past the names are empty. */
  maxFields: number
}

export function columnsOf(file: string, sample: Sample, options: CsvOptions): Columns {
  const [first, ...body] = sample.rows
  const hasHeader = options.header !== false
  if (hasHeader) checkIsHeader(file, sample, options)
  // Spreadsheets export empty columns at the right, and some programs end each row with a delimiter.
  const used = Math.min(first.fields.length, Math.max(1, ...sample.rows.map(filledWidth)))
  const cells = hasHeader ? first.fields.slice(0, used) : first.fields.map(() => '')
  const names = options.columns ? [...options.columns] : distinctNames(cells)
  const allEndEmpty = body.length > 1 && body.every(({ fields }) => fields[first.fields.length] === '')
  return { names, maxFields: Math.max(names.length, first.fields.length + Number(allEndEmpty)) }
}
