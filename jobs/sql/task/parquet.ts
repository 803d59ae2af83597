// A task's view of its pieces of Parquet files.

import type { Piece } from '../../plan.ts'
import type { ParquetInput } from '../step.ts'
import { pathColumn } from '../tables/files.ts'
import { fillIn, openParquet, type ParquetFile, readParquet } from '../tables/parquet-files.ts'
import { type RowRange, stretchesFor } from '../tables/row-groups.ts'
import type { Surroundings } from '../tables/table.ts'
import { folded, quoted, selectList } from '../text.ts'

/** Pieces that one call of `read_parquet` reads: whole files of one schema, or some rows of one file. */
interface Read {
  pieces: Piece[]
  range: RowRange
}

export async function parquetView(
  input: ParquetInput,
  pieces: Piece[],
  around: Surroundings,
): Promise<string> {
  const { attempt, access } = around
  const names = input.columns.filter(({ origin }) => origin === 'file').map(({ name }) => name)
  const opened = new Map<number, ParquetFile>()
  const reads: Read[] = []
  for (const piece of pieces) {
    const range: RowRange = JSON.parse(piece.layout as string)
    const file = opened.get(piece.file) ?? (await openParquet(piece.file, around))
    opened.set(piece.file, file)
    const { local, size } = access.files[piece.file]
    if (local) access.readings?.noteUnseen(access.files[piece.file])
    else await fillIn(piece.file, file.path, stretchesFor(file.metadata(), names, range, size), around)
    const last = reads.at(-1)
    if (last?.range.isWhole && range.isWhole && last.range.schema === range.schema) last.pieces.push(piece)
    else reads.push({ pieces: [piece], range })
    attempt.tally.mapRecordsIn += range.to - range.from
    attempt.tally.mapBytesIn += piece.end - piece.start
    attempt.tick()
  }
  const selects: string[] = []
  for (const read of reads) selects.push(await selectOf(input, read, opened, around))
  return selects.join(' UNION ALL ')
}

async function selectOf(
  { columns, isUnionByName }: ParquetInput,
  { pieces, range }: Read,
  opened: Map<number, ParquetFile>,
  { access, session }: Surroundings,
): Promise<string> {
  const files = readParquet(pieces.map(({ file }) => (opened.get(file) as ParquetFile).path))
  const needsNumbers =
    !range.isWhole || (pieces.length > 1 && columns.some(({ origin }) => origin !== 'file'))
  const names =
    isUnionByName || needsNumbers ? (await session.columnsOf(`FROM ${files}`)).map(([name]) => name) : []
  // A column of the file would hide DuckDB's own of that name, so the file's are given other names.
  const aliases = names.map((_, at) => `c${at}`)
  const own = (name: string): string => {
    if (names.length === 0) return quoted(name)
    return aliases[names.findIndex((other) => folded(other) === folded(name))] ?? 'NULL'
  }
  const values = columns.map((column) => {
    const value =
      column.origin === 'file'
        ? `CAST(${own(column.name)} AS ${column.type})`
        : pathColumn(column, pieces, access.files, 'file_index')
    return `${value} AS ${column.as}`
  })
  const alias = names.length > 0 ? ` AS file(${aliases.join(', ')})` : ''
  const filter = range.isWhole
    ? ''
    : ` WHERE file_row_number >= ${range.from} AND file_row_number < ${range.to}`
  return `SELECT ${selectList(values)} FROM ${files}${alias}${filter}`
}
