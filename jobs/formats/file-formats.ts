// From what a job says to the format that reads one of its files.

import { checkFileSpec } from './check.ts'
import type { FormatContext } from './contract.ts'
import { csvFormat } from './csv/read.ts'
import { fixedFormat } from './fixed.ts'
import type { FileFormat } from './format.ts'
import { pairs } from './pairs/read.ts'
import type { InputSpec, Reader } from './spec.ts'
import { bytes } from './text/bytes.ts'
import { jsonl } from './text/jsonl.ts'
import { lines } from './text/lines.ts'
import { wholeFile } from './text/whole-file.ts'

export type FileInput = Exclude<InputSpec, Reader>

const NAMED: Record<string, FileFormat> = { lines, bytes, jsonl, file: wholeFile, csv: csvFormat({}), pairs }

export function readsFiles(input: InputSpec): input is FileInput {
  return typeof input !== 'object' || !('splits' in input)
}

export function formatOf(input: FileInput, path: string, params: FormatContext['params']): FileFormat {
  const spec = typeof input === 'function' ? input(path, params) : input
  checkFileSpec(spec, `the format that input() gave for ${path}`)
  if (typeof spec === 'string') return NAMED[spec]
  return spec.format === 'csv' ? csvFormat(spec.options) : fixedFormat(spec.bytes)
}
