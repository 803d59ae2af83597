// What a file's footer says about the columns that a job reads, and where their bytes lie.

import {
  type ColumnChunk,
  type CompressionCodec,
  parquetSchema,
  type RowGroup,
  type SchemaTree,
} from 'hyparquet'
import { missingColumn } from '../columns.ts'
import { InputError } from '../errors.ts'
import type { SourceFile } from '../source.ts'
import type { ParquetOptions } from '../spec.ts'
import { CODECS } from './decoders.ts'
import { damaged, mebibytes, unreadableColumn } from './errors.ts'
import { readMetadata } from './footer.ts'

/** The limit on a row group's chosen columns, as stored. A task holds them all, and unpacks a page of each. */
const MAX_GROUP_BYTES = 2 ** 30

/** The schema's nodes from its root down to a column of plain values. */
export type LeafPath = SchemaTree[]

/** One leaf's pages in one row group. */
export interface Chunk {
  path: LeafPath
  start: number
  end: number
  codec: CompressionCodec
  unpackedBytes: number
}

export interface Group {
  /** Where its first chosen column starts, which decides the piece that it belongs to. */
  start: number
  firstRow: number
  rows: number
  chunks: Chunk[]
}

export interface Table {
  columns: SchemaTree[]
  groups: Group[]
}

/** `inFolders` are columns that may be chosen though the file lacks them. */
export async function readTable(
  source: SourceFile,
  options: ParquetOptions,
  inFolders: string[],
): Promise<Table> {
  const metadata = await readMetadata(source)
  try {
    const root = parquetSchema(metadata)
    const columns = chooseColumns(source.name, root, options.columns, inFolders)
    const leaves = root.children.flatMap((column) => leafPaths([root, column]))
    // If only the folders' columns are chosen, the file's first says where each group is, and is not fetched.
    const chosen = new Set(columns.length > 0 ? columns : root.children.slice(0, 1))
    const chunksOf = (group: RowGroup): Chunk[] =>
      leaves.flatMap((path, at) => (chosen.has(path[1]) ? [chunkOf(source, path, group.columns[at])] : []))
    const groups = groupsOf(metadata.row_groups, chunksOf)
    if (columns.length === 0) return { columns, groups: groups.map((group) => ({ ...group, chunks: [] })) }
    for (const { firstRow, chunks } of groups) checkSize(source.name, firstRow, chunks)
    return { columns, groups }
  } catch (error) {
    throw damaged(source.name, 'its footer', error)
  }
}

function chooseColumns(
  file: string,
  root: SchemaTree,
  wanted: readonly string[] | undefined,
  inFolders: string[],
): SchemaTree[] {
  const names = root.children.map(({ element }) => element.name)
  return (wanted ?? names).flatMap((name) => {
    const index = names.indexOf(name)
    if (index < 0 && inFolders.includes(name)) return []
    if (index < 0) throw missingColumn(file, name, [...new Set([...names, ...inFolders])])
    if (names.includes(name, index + 1)) throw unreadableColumn(file, [name], 'appears twice', 'rename one')
    return root.children[index]
  })
}

function leafPaths(path: SchemaTree[]): LeafPath[] {
  const { children } = path[path.length - 1]
  return children.length > 0 ? children.flatMap((child) => leafPaths([...path, child])) : [path]
}

function groupsOf(stored: RowGroup[], chunksOf: (group: RowGroup) => Chunk[]): Group[] {
  const groups: Group[] = []
  let firstRow = 0
  for (const group of stored) {
    const rows = Number(group.num_rows)
    if (rows === 0) continue
    const chunks = chunksOf(group).sort((a, b) => a.start - b.start)
    if (!(rows > 0) || chunks.length === 0) throw new Error('a row group has no rows or no columns')
    groups.push({ start: chunks[0].start, firstRow, rows, chunks })
    firstRow += rows
  }
  return groups
}

function checkSize(file: string, firstRow: number, chunks: Chunk[]): void {
  const bytes = chunks.reduce((total, { start, end }) => total + end - start, 0)
  if (bytes <= MAX_GROUP_BYTES) return
  throw new InputError(
    `${file}: the row group at row ${firstRow} has ${mebibytes(bytes)} to read, over the limit of ` +
      `${mebibytes(MAX_GROUP_BYTES)}; choose fewer columns with parquet({ columns }), or write smaller row groups`,
  )
}

function chunkOf({ name, size }: SourceFile, path: LeafPath, stored: ColumnChunk | undefined): Chunk {
  const leaf = path[path.length - 1]
  const refuse = (fault: string, advice: string): InputError =>
    unreadableColumn(name, leaf.path, fault, advice)
  if (stored?.crypto_metadata) throw refuse('is encrypted', 'write a copy without encryption')
  if (stored?.file_path) throw refuse(`is kept in ${JSON.stringify(stored.file_path)}`, 'read that file')
  const chunk = stored?.meta_data
  if (!chunk || chunk.type !== leaf.element.type) throw new Error('a row group does not match the schema')
  const { codec } = chunk
  if (codec !== 'UNCOMPRESSED' && !CODECS[codec]) {
    throw refuse(`is compressed with ${codec ?? 'an unknown codec'}`, 'write it with Snappy or Zstandard')
  }
  // Some writers put 0 for a page that they did not write.
  const offsets = [chunk.dictionary_page_offset, chunk.data_page_offset].filter(Boolean).map(Number)
  const start = Math.min(...offsets)
  const end = start + Number(chunk.total_compressed_size)
  if (!(start > 0 && start < end && end <= size)) throw new Error('a column lies outside the file')
  return { path, start, end, codec, unpackedBytes: Number(chunk.total_uncompressed_size) }
}
