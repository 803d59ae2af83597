// CSV input. Whether a line break ends a row depends on every quote before it, so planning scans a
// large file once and tells each piece where its first row is.

import { listNames, missingColumnGuard } from '../columns.ts'
import { type FileFormat, type OpenFile, type OpenPiece, type Records, where } from '../format.ts'
import type { CsvOptions, CsvRow } from '../spec.ts'
import { TextFile } from '../text/text-file.ts'
import { RowJoiner } from './rows.ts'
import { isBlank, splitFields, withoutLineEnd } from './syntax.ts'
import { readTable, type Table } from './table.ts'
import { endsWithTotals, unclearTotals } from './totals.ts'

interface Layout {
  table?: Table
  /** Where the piece's first row starts. If planning did not scan the file, where the file's first row does. */
  firstRow: number
}

async function readLayout(open: OpenFile, options: CsvOptions): Promise<Layout> {
  const table = await readTable(open, options)
  return { table, firstRow: open.cursor.offset }
}

/** For each cut, the offset of the first row whose preceding line end is at or past it. */
async function scanForRows(open: OpenFile, { dialect }: Table, cuts: number[]): Promise<number[]> {
  const file = new TextFile(open, dialect.newline)
  const joiner = new RowJoiner(open.name, dialect, true)
  const starts: number[] = []
  for (const cut of cuts) {
    if (open.cursor.offset - file.lineEnd.width < cut) {
      for await (const _ of rowsUntil(cut, file, joiner));
    }
    starts.push(open.cursor.offset)
  }
  return starts
}

/** The rows from the cursor to the first row end at or past `end`. */
async function* rowsUntil(end: number, file: TextFile, joiner: RowJoiner): AsyncGenerator<Records<string>> {
  for await (const block of file.blocks(end)) yield joiner.push(block)
  while (joiner.isOpen) {
    const quoteAt = await file.earliestOffsetOf('"')
    if (quoteAt === undefined) throw joiner.neverClosed()
    for await (const block of file.blocks(quoteAt)) yield joiner.push(block)
  }
}

async function* readRows(piece: OpenPiece<Layout>, options: CsvOptions): AsyncGenerator<Records<CsvRow>> {
  const { name, cursor, start, end } = piece
  const { table, firstRow } = piece.layout ?? (await readLayout(piece, options))
  if (!table) return
  const { dialect } = table
  const file = new TextFile(piece, dialect.newline)
  const lineEndBefore = firstRow - file.lineEnd.width
  if (lineEndBefore >= end) return
  if (start === 0 || lineEndBefore >= start) await cursor.skipTo(firstRow)
  else if (!(await file.skipPartialLine(end))) return

  const parse = rowParser(name, table, options.ragged ?? false)
  const joiner = new RowJoiner(name, dialect, options.multiline ?? true)
  for await (const rows of rowsUntil(end, file, joiner)) {
    const filled = where(rows, (row) => !isBlank(row, dialect.delimiter) && row.trim() !== table.header)
    const hasTotals =
      options.totals !== false && !joiner.isOpen && (await endsWithTotals(filled, file, dialect))
    if (hasTotals && !options.totals) throw unclearTotals(name, filled)
    yield {
      ...filled,
      count: filled.count - Number(hasTotals),
      record: (index) => parse(filled.record(index)),
    }
  }
}

function checkWidth(fields: string[], { names, maxFields }: Table): void {
  const fits = fields.length > names.length && fields.length <= maxFields
  if (fits && fields.slice(names.length).every((field) => field.trim() === '')) return
  throw new Error(
    `the row has ${fields.length} field(s) for ${names.length} column(s): ${listNames(names)}; use csv({ ragged: true }) ` +
      'to take such rows, or csv({ skipLines, delimiter }) if those are not the columns',
  )
}

/** Makes the objects that `map` sees. */
function rowParser(file: string, table: Table, ragged: boolean): (text: string) => CsvRow {
  const { names, dialect } = table
  const guard = missingColumnGuard(file, names)
  // Each copy already has every column as its own property, so even one named `__proto__` can be assigned.
  const blank = Object.fromEntries(names.map((name) => [name, '']))
  return (text) => {
    const fields = splitFields(withoutLineEnd(text), dialect)
    if (fields.length !== names.length && !ragged) checkWidth(fields, table)
    const row = { ...blank }
    for (let index = 0; index < names.length; index++) row[names[index]] = fields[index] ?? ''
    return Object.setPrototypeOf(row, guard)
  }
}

export function csvFormat(options: CsvOptions): FileFormat<Layout> {
  const scans = options.multiline !== false && options.quotes !== false
  return {
    scans,
    async layouts(open, cuts) {
      const layout = await readLayout(open, options)
      const { table } = layout
      if (!table || !scans) return cuts.map(() => layout)
      return (await scanForRows(open, table, cuts)).map((firstRow) => ({ table, firstRow }))
    },
    read: (piece) => readRows(piece, options),
  }
}
