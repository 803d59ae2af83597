// Parquet input. A row group belongs to the piece in which its first chosen column starts.

import type { SchemaTree } from 'hyparquet'
import type { Piece } from '../../plan.ts'
import { missingColumnGuard } from '../columns.ts'
import type { RecordBatch } from '../contract.ts'
import { NO_RECORDS, type Records } from '../format.ts'
import { columnsNamedBy, withFolderColumns } from '../hive.ts'
import type { SourceFile } from '../source.ts'
import type { ParquetOptions } from '../spec.ts'
import { Assembler } from './assemble.ts'
import { Leaf } from './leaf.ts'
import { type Chunk, type Group, readTable } from './table.ts'

export { readHeading } from './footer.ts'

const BATCH_ROWS = 512
const BATCH_BYTES = 2 ** 20

/** Cuts only where a row group starts, so that no task is left with nothing to read. */
export async function cutAtRowGroups(
  source: SourceFile,
  splitBytes: number,
  options: ParquetOptions,
): Promise<number[]> {
  // Any folder may give a column here. Tasks are told which do, and refuse the others.
  const inFolders = columnsNamedBy(source.name.split('/').slice(0, -1)).map(([name]) => name)
  const { groups } = await readTable(source, options, inFolders)
  const starts = groups.map(({ start }) => start).sort((a, b) => a - b)
  const cuts: number[] = []
  for (let index = 1; index < starts.length; index++) {
    const middle = (starts[index] + (starts[index + 1] ?? source.size)) / 2
    if (middle - (cuts.at(-1) ?? starts[0]) > splitBytes) cuts.push(starts[index])
  }
  return cuts
}

export async function* readRowGroups(
  source: SourceFile,
  { start, end, folderColumns = [] }: Piece,
  options: ParquetOptions,
): AsyncGenerator<RecordBatch> {
  const table = await readTable(
    source,
    options,
    folderColumns.map(([name]) => name),
  )
  const added = folderColumns.filter(([name]) => options.columns?.includes(name) ?? true)
  const groups = table.groups.filter((group) => group.start >= start && group.start < end)
  const names = table.columns.map(({ element }) => element.name)
  const guard = missingColumnGuard(source.name, names, options.columns && ' among those that parquet() chose')
  let rowsLeft = groups.reduce((total, { rows }) => total + rows, 0)
  let bytesLeft = end - start
  for (const group of groups) {
    const leaves = await fetchLeaves(source, group.chunks, options)
    const readRow = new Assembler(leaves).struct(table.columns)
    for (const records of batchesOf(group, () => Object.setPrototypeOf(readRow(), guard))) {
      const inputBytes = Math.floor((bytesLeft * records.count) / rowsLeft)
      rowsLeft -= records.count
      bytesLeft -= inputBytes
      yield {
        file: source.name,
        ...(added.length > 0 ? withFolderColumns(records, added) : records),
        inputBytes,
      }
    }
    for (const leaf of leaves.values()) leaf.checkEnded()
  }
  if (bytesLeft > 0) yield { file: source.name, ...NO_RECORDS, inputBytes: bytesLeft }
}

function* batchesOf({ firstRow, rows, chunks }: Group, readRow: () => object): Generator<Records> {
  const rowBytes = chunks.reduce((total, { unpackedBytes }) => total + unpackedBytes, 0) / rows
  const batchRows = rowBytes * BATCH_ROWS > BATCH_BYTES ? Math.ceil(BATCH_BYTES / rowBytes) : BATCH_ROWS
  for (let done = 0; done < rows; done += batchRows) {
    const batch: object[] = []
    while (batch.length < Math.min(batchRows, rows - done)) batch.push(readRow())
    yield { count: batch.length, record: (index) => batch[index], offset: (index) => firstRow + done + index }
  }
}

async function fetchLeaves(
  source: SourceFile,
  chunks: Chunk[],
  options: ParquetOptions,
): Promise<Map<SchemaTree, Leaf>> {
  const leaves = new Map<SchemaTree, Leaf>()
  for (const run of adjoining(chunks)) {
    const { start } = run[0]
    const bytes = await source.read(start, run[run.length - 1].end)
    for (const chunk of run) {
      const own = bytes.subarray(chunk.start - start, chunk.end - start)
      leaves.set(chunk.path[chunk.path.length - 1], new Leaf(source.name, chunk, own, options))
    }
  }
  return leaves
}

/** Chunks that lie end to end are fetched with one request. */
function adjoining(chunks: Chunk[]): Chunk[][] {
  const runs: Chunk[][] = []
  for (const [index, chunk] of chunks.entries()) {
    if (chunks[index - 1]?.end !== chunk.start) runs.push([])
    runs[runs.length - 1].push(chunk)
  }
  return runs
}
