// Tells a table's format from its files.

import { extname } from 'node:path'
import { withoutCompressionSuffix } from '../../formats/compression/codecs.ts'
import type { TableFormat } from '../script/readers.ts'

const BY_EXTENSION = new Map<string, TableFormat>([
  ['.parquet', 'parquet'],
  ['.csv', 'csv'],
  ['.tsv', 'csv'],
  ['.json', 'json'],
  ['.jsonl', 'json'],
  ['.ndjson', 'json'],
  ['.txt', 'lines'],
  ['.log', 'lines'],
])

export function formatNamedBy(path: string): TableFormat | undefined {
  return BY_EXTENSION.get(extname(`_${withoutCompressionSuffix(path)}`).toLowerCase())
}

/** For a file whose name does not tell, such as a job's `part-00000`. */
export function formatShownBy(top: string): TableFormat {
  if (top.startsWith('PAR1')) return 'parquet'
  return /^\s*(\{|\[\s*[{[])/.test(top) ? 'json' : 'csv'
}
