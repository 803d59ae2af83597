// Chooses the format that reads a file, from the job's `input`.

import { checkFileSpec } from './check.ts'
import type { FormatContext } from './contract.ts'
import { csvFormat } from './csv/read.ts'
import { fixedFormat } from './fixed.ts'
import type { FileFormat, IndexedFormat } from './format.ts'
import type { CellKind } from './hive.ts'
import { json } from './json-file.ts'
import { pairs } from './pairs/read.ts'
import type { FileSpec, InputSpec, ParquetOptions, Reader } from './spec.ts'
import { jsonl } from './text/jsonl.ts'
import { bytes, lines, wholeFile } from './text/lines.ts'

export type FileInput = Exclude<InputSpec, Reader>

/** Built as a file of its own and loaded on demand, so that other jobs never parse its decoders. */
const loadParquet = () => import('./parquet/read.ts')

function parquetFormat(options: ParquetOptions): IndexedFormat {
  return {
    cuts: async (source, splitBytes) => (await loadParquet()).cutAtRowGroups(source, splitBytes, options),
    async *batches(source, piece) {
      yield* (await loadParquet()).readRowGroups(source, piece, options)
    },
  }
}

const NAMED: Record<string, FileFormat | IndexedFormat> = {
  lines,
  bytes,
  json,
  jsonl,
  file: wholeFile,
  csv: csvFormat({}),
  pairs,
  parquet: parquetFormat({}),
}

const WITH_COLUMNS: Record<string, CellKind | undefined> = {
  csv: 'text',
  json: 'typed',
  jsonl: 'typed',
  parquet: 'typed',
}

export function readsFiles(input: InputSpec): input is FileInput {
  return typeof input !== 'object' || !('splits' in input)
}

export function specFor(input: FileInput, path: string, params: FormatContext['params']): FileSpec {
  const spec = typeof input === 'function' ? input(path, params) : input
  checkFileSpec(spec, `the format that input() gave for ${path}`)
  return spec
}

/** What the columns of a file's records hold, if they have columns. */
export function cellKindOf(
  input: FileInput,
  path: string,
  params: FormatContext['params'],
): CellKind | undefined {
  const spec = specFor(input, path, params)
  return WITH_COLUMNS[typeof spec === 'string' ? spec : spec.format]
}

export function formatOf(
  input: FileInput,
  path: string,
  params: FormatContext['params'],
): FileFormat | IndexedFormat {
  const spec = specFor(input, path, params)
  if (typeof spec === 'string') return NAMED[spec]
  if (spec.format === 'parquet') return parquetFormat(spec.options)
  return spec.format === 'csv' ? csvFormat(spec.options) : fixedFormat(spec.bytes)
}
