// The row groups of a Parquet file, as its footer describes them. A task reads whole ones.

import { type ColumnMetaData, type FileMetaData, parquetSchema } from 'hyparquet'
import type { Piece } from '../../plan.ts'
import type { Packer } from '../../reuse/choices.ts'
import { distinctNames, folded } from '../text.ts'
import type { Stretch } from './parquet-files.ts'
import { LEAST_VALUE_BYTES, type RowGroup, type Share, sum, type TableFile, type Zone } from './table.ts'

/** A piece's `layout`: its rows within its file. */
export interface RowRange {
  schema: RowGroup['schema']
  from: number
  to: number
  isWhole: boolean
}

/** DuckDB renames a column whose name is empty or repeats another's, and then a name may lead to the wrong chunks. */
export function hasPlainNames(metadata: FileMetaData): boolean {
  const names = parquetSchema(metadata).children.map(({ element }) => element.name)
  return distinctNames(names).every((name, at) => name === names[at])
}

export function rowGroupsOf(
  file: TableFile,
  schema: number,
  metadata: FileMetaData,
  names: string[],
): RowGroup[] {
  const fileRows = sum(metadata.row_groups.map(({ num_rows }) => Number(num_rows)))
  const isWanted = among(names)
  let to = 0
  return metadata.row_groups.flatMap(({ num_rows: rows, columns }, index) => {
    const chunks = columns.flatMap(({ meta_data }) => meta_data ?? [])
    if (rows === 0n || chunks.length === 0) return []
    const from = to
    to += Number(rows)
    const [start, end] = chunks.map(stretchOf).reduce(([a, b], [c, d]) => [Math.min(a, c), Math.max(b, d)])
    return {
      file,
      schema,
      fileRows,
      index,
      from,
      to,
      start,
      end,
      bytes: sum(chunks.filter(isWanted).map(unpacked)),
    }
  })
}

/** The file must have plain names. */
export function zoneOf(group: RowGroup, metadata: FileMetaData, name: string): Zone {
  const chunks = metadata.row_groups[group.index].columns.flatMap(({ meta_data }) => meta_data ?? [])
  const {
    min_value: least,
    max_value: most,
    null_count: nulls,
  } = chunks.find(among([name]))?.statistics ?? {}
  if (nulls === BigInt(group.to - group.from)) return { group, least: Infinity, most: -Infinity }
  const isInteger = (value: unknown): value is bigint | number =>
    typeof value === 'bigint' || Number.isSafeInteger(value)
  return isInteger(least) && isInteger(most)
    ? { group, least, most }
    : { group, least: -Infinity, most: Infinity }
}

/** The columns' chunks in a range, and their Bloom filters, which DuckDB may consult for any row group. */
export function stretchesFor(
  metadata: FileMetaData,
  names: string[],
  range: RowRange,
  fileBytes: number,
): Stretch[] {
  const isWanted = hasPlainNames(metadata) ? among(names) : (): boolean => true
  const stretches: Stretch[] = []
  const filters: ColumnMetaData[] = []
  let to = 0
  for (const { num_rows: rows, columns } of metadata.row_groups) {
    to += Number(rows)
    const chunks = columns.flatMap(({ meta_data }) => meta_data ?? [])
    if (to > range.from && to <= range.to) stretches.push(...chunks.filter(isWanted).map(stretchOf))
    filters.push(...chunks.filter(({ bloom_filter_offset }) => bloom_filter_offset))
  }
  filters.sort((a, b) => Number(a.bloom_filter_offset) - Number(b.bloom_filter_offset))
  for (const [at, chunk] of filters.entries()) {
    const [start, length] = [Number(chunk.bloom_filter_offset), chunk.bloom_filter_length]
    // Older writers give no length.
    const next = Number(filters[at + 1]?.bloom_filter_offset ?? fileBytes)
    if (isWanted(chunk)) stretches.push([start, length ? start + length : next])
  }
  return stretches
}

/** For an incremental job. A group's cost follows from the group alone, so that other files do not change it. */
export function packedSteadily(groups: RowGroup[], columns: number, beginsShare: Packer): RowGroup[][] {
  const shares: RowGroup[][] = []
  for (const group of groups) {
    const bytes = Math.max(group.bytes, (group.to - group.from) * columns * LEAST_VALUE_BYTES)
    if (beginsShare(`${group.file.name} ${group.index}`, bytes, shares.length === 0)) shares.push([])
    shares[shares.length - 1].push(group)
  }
  return shares.length > 0 ? shares : [[]]
}

/** Row groups that follow each other in a file make one piece. */
export function shareOf(groups: RowGroup[]): Share {
  const runs: RowGroup[] = []
  for (const group of groups.toSorted((a, b) => a.file.index - b.file.index || a.from - b.from)) {
    const last = runs.at(-1)
    if (last?.file === group.file && last.to === group.from)
      Object.assign(last, { to: group.to, end: group.end })
    else runs.push({ ...group })
  }
  return { pieces: runs.map(pieceOf), parts: [] }
}

function pieceOf({ file, schema, fileRows, from, to, start, end }: RowGroup): Piece {
  return {
    file: file.index,
    start,
    end: Math.max(start, end),
    layout: JSON.stringify({ schema, from, to, isWhole: to - from === fileRows } satisfies RowRange),
    ...(file.folderColumns.length > 0 && { folderColumns: file.folderColumns }),
  }
}

/** Whether a chunk is of one of these top-level columns. */
function among(names: string[]): (chunk: ColumnMetaData) => boolean {
  const wanted = new Set(names.map(folded))
  return ({ path_in_schema: [name] }) => wanted.has(folded(name))
}

/** Some writers give 0 for a dictionary that is not there. */
function stretchOf({
  dictionary_page_offset,
  data_page_offset,
  total_compressed_size,
}: ColumnMetaData): Stretch {
  const start = Math.min(Number(dictionary_page_offset) || Infinity, Number(data_page_offset))
  return [start, start + Number(total_compressed_size)]
}

/** A dictionary hides how long its texts are in all, unless the writer has noted that. */
function unpacked({ total_uncompressed_size, size_statistics }: ColumnMetaData): number {
  return Math.max(
    Number(total_uncompressed_size),
    Number(size_statistics?.unencoded_byte_array_data_bytes ?? 0),
  )
}
