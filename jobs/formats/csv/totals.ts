// A spreadsheet's last row often adds up the others. Read as data, it would double every sum.
//
// A piece cannot see the rows before it. So that every split size gives the same result, a row is judged
// only by what follows it, and by the sums of the file's top, which every piece is told.

import { InputError } from '../errors.ts'
import type { Records } from '../format.ts'
import type { Notice } from '../notices.ts'
import type { TextFile } from '../text/text-file.ts'
import { isMissing, kindOf } from './names.ts'
import type { RowJoiner } from './rows.ts'
import { excerpt, filledWidth, firstRows, isProse, type Row, rowOf } from './sample.ts'
import type { Dialect } from './syntax.ts'

const NOTE_MARK = /^(?:[#*]|[\p{L} ]+:(?:\s|$))/u
/** Totals and the notes below them lie within these of the file's end. */
const FOOTER_ROWS = 20
const FOOTER_BYTES = 2 ** 20
/** A spreadsheet adds up the figures before it rounds them for show. */
const TOLERANCE = 0.02

interface Shape {
  names: string[]
  dialect: Dialect
  header?: string
}

export interface Sums {
  /**
   * For each column, the sums that a row of totals may show: with a decimal point and with a decimal comma, of the
   * rows above each such row. Absent if they would mislead.
   */
  columns?: number[][]
  /** Whether they are of all the file's rows, and not only its first. */
  isWhole: boolean
  /** Whether every row at the top starts with a quote. */
  quotesLabels: boolean
}

export interface Ending {
  name: string
  notice: Notice
  file: TextFile
  joiner: RowJoiner
  table: Shape
  sums(): Sums | undefined
  totals?: boolean
}

export function isTotalsLabel(cell: string): boolean {
  return /^(grand )?totals?:?$/i.test(cell)
}

/** The names that our writer makes up. What a job wrote under them is all data. */
export function areOurNames(names: string[]): boolean {
  return names.every((name) => /^(?:key|value)(?:_\d+)?$/.test(name))
}

/** A figure, whatever its units, read with a decimal point and with a decimal comma. */
function figuresOf(cell = ''): number[] {
  const sign = /^[^\d]*[-−(]/.test(cell) ? -1 : 1
  const digits = [cell.replace(/[^\d.]/g, ''), cell.replace(/[^\d,]/g, '').replace(',', '.')]
  return digits.map((text) => (/\de/i.test(cell) && Number(cell)) || sign * Number(text) || 0)
}

/** A label, and then at least one figure. */
function isLabelled({ fields }: Row): boolean {
  const [label = '', ...rest] = fields.filter(Boolean)
  return isTotalsLabel(label) && rest.some((cell) => /\d/.test(cell))
}

/** Whatever is not a full row may lie below the totals. */
function mayBeNote(row: Row, table: Shape): boolean {
  return (
    !isLabelled(row) && (filledWidth(row) < 2 || row.fields.length < table.names.length || isNote(row, table))
  )
}

/** A full row, such as `Source: census,2024` or `Source,census`, may still be a note if it lies below totals. */
function mayBeInFooter(row: Row, table: Shape): boolean {
  if (isLabelled(row)) return false
  return mayBeNote(row, table) || NOTE_MARK.test(row.fields[0]) || !row.fields.some(kindOf)
}

/** A sentence, such as `Source: the census, 2024`, which no one would take for a row. */
function isNote(row: Row, { dialect }: Shape): boolean {
  const isMarked = NOTE_MARK.test(row.fields[0])
  if (row.fields.length === 1) return isMarked || row.text.includes(' ')
  return isMarked && !isLabelled(row) && (filledWidth(row) === 1 || isProse(row, dialect.delimiter))
}

export function sumsOf(rows: Row[], table: Shape, isWhole: boolean): Sums {
  const labelled = [...rows.keys()].slice(-FOOTER_ROWS).filter((at) => at > 0 && isLabelled(rows[at]))
  const ends = isWhole ? labelled : [rows.length]
  const above = rows.slice(0, ends.at(-1) ?? 0)
  const quotesLabels = above.length > 0 && above.every(({ text }) => text.startsWith('"'))
  // Subtotals count twice, a broken row not at all, and a negative figure may be followed by more.
  const misleads = ({ fields }: Row): boolean =>
    fields.length < table.names.length ||
    fields.slice(table.names.length).some(Boolean) ||
    fields.some(
      (cell) => /^(?:sub-?total|total )|\stotal$/i.test(cell) || (!isWhole && /^[-−(]\d/.test(cell)),
    )
  if (above.some(misleads)) return { isWhole, quotesLabels }
  const columns = table.names.map((_, at) => {
    const figures = above.map(({ fields }) => figuresOf(fields[at]))
    return ends.flatMap((end) =>
      [0, 1].map((mark) => figures.slice(0, end).reduce((sum, figure) => sum + figure[mark], 0)),
    )
  })
  return { columns, isWhole, quotesLabels }
}

/** Whether some figure of the row is the sum of its column. In a long file that can only be ruled out. */
function addsUp({ fields }: Row, sums?: Sums): boolean | 'unknown' {
  const columns = sums?.columns
  if (!columns) return 'unknown'
  const fits = (cell: string, at: number): boolean =>
    /\d/.test(cell) &&
    (columns[at] ?? []).some((sum, index) => {
      const figure = figuresOf(cell)[index % 2]
      const slack = Math.abs(sum) * TOLERANCE + 1e-9
      return figure >= sum - slack && (!sums.isWhole || figure <= sum + slack)
    })
  return fields.some(fits) && (sums.isWhole || 'unknown')
}

/** Whether a row that is labelled `Total` is left out. Above other rows, only its figures can give it away. */
function leavesOut(row: Row, offset: number, isLast: boolean, ending: Ending): boolean {
  const { name, notice, table, totals } = ending
  const sums = ending.sums()
  const isSum = addsUp(row, sums)
  if (!isLast && !(sums?.columns && isSum)) return false
  const hasWords = row.fields.filter((cell) => !/\d/.test(cell) && !isMissing(cell)).length > 1
  if (hasWords && isSum !== true) return false
  if (totals) return true
  if (areOurNames(table.names)) return false
  // Quotes that no other label and no other field of the row has mark it as plain data, as our writer does.
  const isMarkedAsData =
    /^"[^"]*"[^"]*$/.test(row.text) && !sums?.quotesLabels && !table.header?.startsWith('"')
  if (isSum && !isMarkedAsData) {
    throw new InputError(
      `${name}: the ${isLast ? 'last ' : ''}row, ${excerpt(row)} at byte ${offset}, looks like totals; ` +
        'use csv({ totals: true }) to leave it out, or csv({ totals: false }) if it is data',
    )
  }
  notice('csv.totals.kept', 1)
  return false
}

function unclearNote(file: string, row: Row): InputError {
  return new InputError(
    `${file}: ${excerpt(row)}, below the totals, could be a note or a row; pass over a note by how it starts, as in ` +
      `csv({ totals: true, comment: ${JSON.stringify(row.text.slice(0, 20))} }), or use csv({ totals: false }) if both are data`,
  )
}

/** The rows from the cursor to the end of the file, if they are few enough to be a footer. */
async function rowsAhead({ file, joiner, table: { dialect } }: Ending): Promise<Row[] | undefined> {
  const { text, isAll } = await file.preview(FOOTER_BYTES)
  if (!isAll) return undefined
  const lines = (joiner.openText + text).split(dialect.newline)
  return firstRows({ lines, linesAbove: 0, reachesEnd: true }, dialect, FOOTER_ROWS)
}

/** These rows, which are the last that were read, less the totals and notes that end the file. */
export async function withoutFooter(rows: Records<string>, ending: Ending): Promise<Records<string>> {
  const { table, totals } = ending
  if (totals === false || rows.count === 0 || table.names.length === 1) return rows
  const tail = Array.from({ length: Math.min(rows.count, FOOTER_ROWS) }, (_, back) =>
    rowOf(rows.record(rows.count - 1 - back), table.dialect),
  )
  // Looking ahead is costly, so first see whether these rows end in anything that could be left out.
  if (!tail.some((row) => isLabelled(row) || (totals && isNote(row, table)))) return rows
  const ahead = await rowsAhead(ending)
  if (!ahead) return rows

  const leftOut = new Set<number>()
  let isLast = ahead.every((row) => mayBeInFooter(row, table))
  let fullRow = ahead.find((row) => !isLabelled(row) && !mayBeNote(row, table))
  for (const [back, row] of tail.slice(0, FOOTER_ROWS - ahead.length).entries()) {
    const index = rows.count - 1 - back
    if (isLabelled(row)) {
      if (leavesOut(row, rows.offset(index), isLast, ending)) {
        if (fullRow) throw unclearNote(ending.name, fullRow)
        leftOut.add(index)
      }
    } else if (!mayBeNote(row, table)) fullRow = row
    else if (totals && isLast && !fullRow && isNote(row, table)) leftOut.add(index)
    isLast &&= mayBeInFooter(row, table)
  }
  if (leftOut.size === 0) return rows
  ending.notice('csv.footer.rows', leftOut.size)
  const kept = Array.from({ length: rows.count }, (_, index) => index).filter((index) => !leftOut.has(index))
  return {
    count: kept.length,
    record: (index) => rows.record(kept[index]),
    offset: (index) => rows.offset(kept[index]),
  }
}
