// From what a job says to the writer of one part.

import type { ByteSink, FormatContext, PairWriter } from './contract.ts'
import type { OutputSpec } from './spec.ts'
import { jsonlWriter } from './text/jsonl.ts'

export function openWriter(
  output: Exclude<OutputSpec, 'text' | 'raw'>,
  sink: ByteSink,
  ctx: FormatContext,
): PairWriter {
  if (output === 'jsonl') return jsonlWriter(sink)
  if (typeof output === 'object' && 'open' in output) return output.open(sink, ctx)
  throw new Error('this output format is not available')
}

/** A CSV file is usually bound for a spreadsheet, which wants one file. */
export function defaultReducers(output: OutputSpec): number | undefined {
  return output === 'csv' || (typeof output === 'object' && !('open' in output)) ? 1 : undefined
}
