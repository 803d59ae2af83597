// CSV input. Whether a line break ends a row depends on every quote before it, so planning scans a
// large file once and tells each piece where its first row is.

import { listNames, missingColumnGuard } from '../columns.ts'
import { type FileFormat, type OpenFile, type OpenPiece, type Records, where } from '../format.ts'
import type { CsvOptions, CsvRow } from '../spec.ts'
import { TextFile } from '../text/text-file.ts'
import { RowJoiner } from './rows.ts'
import { isBlank, isComment, splitFields, withoutLineEnd } from './syntax.ts'
import { readTable, type Table } from './table.ts'
import { type Sums, withoutFooter } from './totals.ts'

interface Layout {
  table?: Table
  sums?: Sums
  /** Where the piece's first row starts. If planning did not scan the file, where the file's first row does. */
  firstRow: number
}

/** For each cut, the offset of the first row whose preceding line end is at or past it. */
async function scanForRows(open: OpenFile, { dialect }: Table, cuts: number[]): Promise<number[]> {
  const file = new TextFile(open, dialect.newline)
  const joiner = new RowJoiner(open.name, dialect)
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
  const { name, cursor, start, end, layout, notice } = piece
  const top = layout ? undefined : await readTable(piece, options)
  const table = (layout ?? top)?.table
  if (!table) return
  const { dialect } = table
  const firstRow = layout?.firstRow ?? cursor.offset
  if (start === 0 && table.titleLines > 0) notice('csv.lines.above.header', table.titleLines)
  if (start === 0 && table.hasHeader && options.header === 'auto') notice('csv.headers.found', 1)
  if (start === 0 && table.hasNumberedHeader) notice('csv.headers.numbered', 1)
  const file = new TextFile(piece, dialect.newline)
  const lineEndBefore = firstRow - file.lineEnd.width
  if (lineEndBefore >= end) return
  if (start === 0 || lineEndBefore >= start) await cursor.skipTo(firstRow)
  else if (!(await file.skipPartialLine(end))) return

  const parse = rowParser(name, table, options.ragged ?? false)
  const joiner = new RowJoiner(name, dialect)
  const isData = (row: string): boolean => {
    if (isComment(row, dialect)) notice('csv.comments', 1)
    else if (row.trim() === table.header) notice('csv.headers.repeated', 1)
    else return !isBlank(row, dialect.delimiter)
    return false
  }
  const sums = (): Sums | undefined => layout?.sums ?? top?.sums()
  const ending = { name, notice, file, joiner, table, sums, totals: options.totals }
  for await (const rows of rowsUntil(end, file, joiner)) {
    const data = await withoutFooter(where(rows, isData), ending)
    yield { ...data, record: (index) => parse(data.record(index)) }
  }
}

function checkWidth(fields: string[], { names, maxFields }: Table): void {
  const fits = fields.length > names.length && fields.length <= maxFields
  if (fits && fields.slice(names.length).every((field) => field.trim() === '')) return
  throw new Error(
    `the row has ${fields.length} field(s) for ${names.length} column(s): ${listNames(names)}; use csv({ ragged: true }) ` +
      'to fill or cut such rows at their end, or csv({ skipLines, delimiter, rowNames }) if those are not the columns',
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
    hasLines: true,
    scans,
    async layouts(open, cuts) {
      const top = await readTable(open, options)
      const layout = { table: top?.table, sums: top?.sums(), firstRow: open.cursor.offset }
      if (!top || !scans) return cuts.map(() => layout)
      return (await scanForRows(open, top.table, cuts)).map((firstRow) => ({ ...layout, firstRow }))
    },
    read: (piece) => readRows(piece, options),
  }
}
