// Opens the writer of one part, from the job's `output`.

import { types } from 'node:util'
import type { ByteSink, FormatContext, PairWriter } from './contract.ts'
import { CsvWriter } from './csv/write.ts'
import { SpecError } from './errors.ts'
import { PairsWriter } from './pairs/write.ts'
import type { OutputSpec, Writer } from './spec.ts'
import { jsonlWriter } from './text/jsonl.ts'

/** `emit` does not wait, so what a writer did later would miss the part. */
function synchronous<Result>(method: string, result: Result): Result {
  if (!types.isPromise(result)) return result
  throw new SpecError(
    `the writer's ${method}() cannot be async; do the waiting in the job's setup or teardown`,
  )
}

function openOwnWriter(output: Writer, sink: ByteSink, ctx: FormatContext): PairWriter {
  const writer = synchronous('open', output.open(sink, ctx))
  if (typeof writer?.write !== 'function') {
    throw new SpecError("the writer's open() must return { write(key, value), end?() }")
  }
  return {
    write: (key, value) => synchronous('write', writer.write(key, value)),
    end: () => synchronous('end', writer.end?.()),
  }
}

export function openWriter(
  output: Exclude<OutputSpec, 'text' | 'raw'>,
  sink: ByteSink,
  ctx: FormatContext,
): PairWriter {
  if (output === 'jsonl') return jsonlWriter(sink)
  if (output === 'pairs') return new PairsWriter(sink)
  if (output === 'csv') return new CsvWriter(sink, {})
  if (output === 'parquet' || ('format' in output && output.format === 'parquet'))
    throw new SpecError('Parquet cannot be written as a stream; give the job to run or submit')
  return 'open' in output ? openOwnWriter(output, sink, ctx) : new CsvWriter(sink, output.options)
}

/** A CSV file is usually bound for a spreadsheet, which wants one file. */
export function defaultReducers(output: OutputSpec): number | undefined {
  return output === 'csv' || (typeof output === 'object' && !('open' in output)) ? 1 : undefined
}
