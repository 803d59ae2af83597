// A row as a point.

import type { CsvRow } from 'mrpeer'

const NUMBER = /^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/i
const THOUSANDS = {
  '.': /^[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?$/,
  ',': /^[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?$/,
}

function numberOf(cell: string, decimal?: string): number {
  let text = cell
  if (decimal === ',') text = (THOUSANDS[','].test(cell) ? cell.replaceAll('.', '') : cell).replace(',', '.')
  else if (THOUSANDS['.'].test(cell)) {
    if (!decimal)
      throw new Error(`the comma in ${cell} may mark thousands; pass -p decimal=. if so, or -p decimal=,`)
    text = cell.replaceAll(',', '')
  } else if (!decimal) text = cell.replace(',', '.')
  if (NUMBER.test(text) && Number.isFinite(Number(text))) return Number(text)
  const what = cell ? `${JSON.stringify(cell)} is not one` : 'a field is empty'
  throw new Error(
    `a point is a row of numbers, but ${what}; see -p header=true, -p delimiter=… and -p decimal=,`,
  )
}

/** `decimal` is the decimal mark, if the user has named it. */
export function pointOf(row: CsvRow, decimal?: string): number[] {
  const names = Object.keys(row)
  if (names.length > 1 && names.includes('column_1') && !names.includes('column_2')) {
    throw new Error('the first column has no name, so it numbers the rows and is no coordinate; remove it')
  }
  const cells = names.map((name) => row[name].trim())
  // A row with no delimiter has spaces between its numbers.
  return (cells.length === 1 ? cells[0].split(/\s+/) : cells).map((cell) => numberOf(cell, decimal))
}
