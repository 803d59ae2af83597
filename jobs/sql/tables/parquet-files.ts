// Gives DuckDB a path for a Parquet file. For one in the store or in S3 that is a sparse copy: as long as the file,
// with only the footer and the stretches that will be read.

import { closeSync, ftruncateSync, openSync, readSync, writeSync } from 'node:fs'
import type { FileMetaData } from 'hyparquet'
import { parseFooter } from '../../formats/parquet/footer.ts'
import { readFooter } from '../../formats/parquet/tail.ts'
import { SourceFile } from '../../formats/source.ts'
import { pathList } from '../text.ts'
import type { Surroundings } from './table.ts'

const MAGIC = Buffer.from('PAR1')
const COPY_BYTES = 16 * 2 ** 20
/** A gap this small costs less to fetch than a request of its own. */
const GAP_BYTES = 16 * 1024

export type Stretch = [start: number, end: number]

export interface ParquetFile {
  path: string
  /** Read afresh each time, since the footers of a large table would not fit in memory. */
  metadata(): FileMetaData
}

export async function openParquet(
  index: number,
  { attempt, access, session }: Surroundings,
): Promise<ParquetFile> {
  const source = new SourceFile(index, access)
  // This also finds a file that is no Parquet, or has changed.
  const footer = await readFooter(source)
  const start = source.size - footer.length
  const path = access.files[index].local?.path ?? `${attempt.scratchPath()}.parquet`
  session.nameFile(path, source.name)
  if (!access.files[index].local) {
    withFile(path, 'w', (fd) => {
      ftruncateSync(fd, source.size)
      writeAt(fd, MAGIC, 0)
      writeAt(fd, footer, start)
    })
  }
  return {
    path,
    metadata() {
      const bytes = Buffer.alloc(source.size - start)
      withFile(path, 'r', (fd) => readSync(fd, bytes, { position: start }))
      return parseFooter(source.name, bytes)
    },
  }
}

export async function fillIn(
  index: number,
  path: string,
  stretches: Stretch[],
  { access }: Surroundings,
): Promise<void> {
  const source = new SourceFile(index, access)
  const fd = openSync(path, 'r+')
  try {
    for (const [start, end] of joined(stretches)) {
      for (let at = start; at < end; at += COPY_BYTES)
        writeAt(fd, await source.read(at, Math.min(end, at + COPY_BYTES)), at)
    }
  } finally {
    closeSync(fd)
  }
}

export function readParquet(paths: string[], isUnionByName = false): string {
  return `read_parquet(${pathList(paths)}, hive_partitioning = false, union_by_name = ${isUnionByName})`
}

export function withFile<Result>(path: string, flags: string, work: (fd: number) => Result): Result {
  const fd = openSync(path, flags)
  try {
    return work(fd)
  } finally {
    closeSync(fd)
  }
}

function joined(stretches: Stretch[]): Stretch[] {
  const runs: Stretch[] = []
  for (const [start, end] of stretches.toSorted(([a], [b]) => a - b)) {
    const last = runs.at(-1)
    if (last && start <= last[1] + GAP_BYTES) last[1] = Math.max(last[1], end)
    else runs.push([start, end])
  }
  return runs
}

function writeAt(fd: number, bytes: Uint8Array, position: number): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, undefined, position + done)
}
