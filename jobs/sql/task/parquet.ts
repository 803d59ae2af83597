// A task's view of its pieces of Parquet files.

import type { Piece } from '../../plan.ts'
import type { ParquetInput } from '../step.ts'
import { pathColumn } from '../tables/files.ts'
import type { RowRange } from '../tables/parquet.ts'
import {
  CHUNK_START,
  fillIn,
  IS_WANTED_CHUNK,
  openParquet,
  readParquet,
  type Stretch,
} from '../tables/parquet-files.ts'
import type { Surroundings } from '../tables/table.ts'
import { pathList, quoted, selectList } from '../text.ts'

/** Pieces that one call of `read_parquet` reads: whole files, or some rows of one. */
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
  const paths = new Map<number, string>()
  const reads: Read[] = []
  for (const piece of pieces) {
    const range: RowRange = JSON.parse(piece.layout as string)
    const path = paths.get(piece.file) ?? (await openParquet(piece.file, around))
    paths.set(piece.file, path)
    if (!access.files[piece.file].local)
      await fillIn(piece.file, path, await wanted(input, path, range, around), around)
    const last = reads.at(-1)
    if (last?.range.isWhole && range.isWhole) last.pieces.push(piece)
    else reads.push({ pieces: [piece], range })
    attempt.tally.mapRecordsIn += range.to - range.from
    attempt.tally.mapBytesIn += piece.end - piece.start
    attempt.tick()
  }
  const selects: string[] = []
  for (const read of reads) selects.push(await selectOf(input, read, paths, around))
  return selects.join(' UNION ALL ')
}

async function selectOf(
  { columns, isUnionByName }: ParquetInput,
  { pieces, range }: Read,
  paths: Map<number, string>,
  { access, session }: Surroundings,
): Promise<string> {
  // By name, so that no file's values are cast to those of another that happens to share its task.
  const files = readParquet(
    pieces.map(({ file }) => paths.get(file) as string),
    pieces.length > 1,
  )
  const needsNumbers =
    !range.isWhole || (pieces.length > 1 && columns.some(({ origin }) => origin !== 'file'))
  const names =
    isUnionByName || needsNumbers ? (await session.columnsOf(`FROM ${files}`)).map(([name]) => name) : []
  // A column of the file would hide DuckDB's own of that name, so the file's are given other names.
  const aliases = names.map((_, at) => `c${at}`)
  const own = (name: string): string => {
    if (names.length === 0) return quoted(name)
    return aliases[names.findIndex((other) => other.toLowerCase() === name.toLowerCase())] ?? 'NULL'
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

/** The chunks of the wanted columns in the range, and their Bloom filters, which DuckDB may consult for any row group. */
async function wanted(
  { columns }: ParquetInput,
  path: string,
  range: RowRange,
  { session }: Surroundings,
): Promise<Stretch[]> {
  const names = columns.filter(({ origin }) => origin === 'file').map(({ name }) => name)
  const chunks = await session.rows<[number, number, number, number | null, number | null]>(
    `WITH chunks AS (FROM parquet_metadata(${pathList([path])})),
     groups AS (SELECT row_group_id, sum(any_value(row_group_num_rows)) OVER (ORDER BY row_group_id) AS last_row
       FROM chunks GROUP BY row_group_id),
     filters AS (SELECT bloom_filter_offset, lead(bloom_filter_offset) OVER (ORDER BY bloom_filter_offset) AS next_filter
       FROM chunks WHERE bloom_filter_offset > 0)
     SELECT last_row::DOUBLE, ${CHUNK_START}::DOUBLE, total_compressed_size::DOUBLE, bloom_filter_offset::DOUBLE,
       coalesce(bloom_filter_offset + bloom_filter_length, next_filter,
         (SELECT file_size_bytes FROM parquet_file_metadata(${pathList([path])})))::DOUBLE
     FROM chunks JOIN groups USING (row_group_id) LEFT JOIN filters USING (bloom_filter_offset) WHERE ${IS_WANTED_CHUNK}`,
    [JSON.stringify(names)],
  )
  return chunks.flatMap(([lastRow, start, bytes, filterStart, filterEnd]) => {
    const stretches: Stretch[] = filterStart && filterEnd ? [[filterStart, filterEnd]] : []
    if (lastRow > range.from && lastRow <= range.to) stretches.push([start, start + bytes])
    return stretches
  })
}
