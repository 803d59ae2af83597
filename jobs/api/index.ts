// What a job file imports from 'mrpeer'. Every job carries its own copy, so this stays tiny, and the
// engine recognises things by their shape.

import type { Key } from '../codec/key.ts'
import type { InputSpec } from '../formats/spec.ts'
import type { JobDefinition } from './types.ts'

export type { Decimal } from '../codec/decimal.ts'
export type { Key } from '../codec/key.ts'
export type {
  CsvOptions,
  CsvRow,
  InputSpec,
  OutputSpec,
  ParquetOptions,
  ParquetRow,
  ParquetType,
  Reader,
  Writer,
} from '../formats/spec.ts'
export { csv, fixed, parquet } from '../formats/spec.ts'
export { max, min, sum } from './numbers.ts'
export type { CallLimits, Dataset, ItemContext, Pipeline } from './pipeline.ts'
export { definePipeline } from './pipeline.ts'
export type { Context, JobDefinition } from './types.ts'

/** Types a job. Export the result as the file's default. */
export function defineJob<
  Input extends InputSpec = 'lines',
  K extends Key = Key,
  V = unknown,
  Item = never,
  Split = unknown,
>(job: JobDefinition<Input, K, V, Item, Split>): JobDefinition<Input, K, V, Item, Split> {
  return job
}
