// Gives DuckDB a path for a Parquet file. For one in the store or in S3 that is a sparse copy: as long as the file,
// with only the footer and the stretches that will be read.

import { closeSync, ftruncateSync, openSync, writeSync } from 'node:fs'
import { readFooter } from '../../formats/parquet/tail.ts'
import { SourceFile } from '../../formats/source.ts'
import { pathList } from '../text.ts'
import type { Surroundings } from './table.ts'

const MAGIC = Buffer.from('PAR1')
const COPY_BYTES = 16 * 2 ** 20
/** A gap this small costs less to fetch than a request of its own. */
const GAP_BYTES = 16 * 1024

export type Stretch = [start: number, end: number]

export async function openParquet(
  index: number,
  { attempt, access, session }: Surroundings,
): Promise<string> {
  const source = new SourceFile(index, access)
  // This also finds a file that is no Parquet, or has changed.
  const footer = await readFooter(source)
  const path = access.files[index].local?.path ?? `${attempt.scratchPath()}.parquet`
  session.nameFile(path, source.name)
  if (access.files[index].local) return path
  const fd = openSync(path, 'w')
  try {
    ftruncateSync(fd, source.size)
    writeAt(fd, MAGIC, 0)
    writeAt(fd, footer, source.size - footer.length)
  } finally {
    closeSync(fd)
  }
  return path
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

/** SQL over `parquet_metadata`. Some writers give 0 for a dictionary that is not there. */
export const CHUNK_START = 'least(nullif(dictionary_page_offset, 0), data_page_offset)'

/** SQL over `parquet_metadata`: whether a chunk is of one of the top-level columns in the JSON list `$1`. */
export const IS_WANTED_CHUNK = `len(list_filter($1::JSON::VARCHAR[],
  lambda name: starts_with(lower(path_in_schema) || ', ', lower(name) || ', '))) > 0`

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
