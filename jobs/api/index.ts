// What a job file imports from 'mrpeer'. Every job carries its own copy, so this stays tiny, and the
// engine recognises things by their shape.

import type { Key } from '../codec/key.ts'
import type { InputSpec } from '../formats/spec.ts'
import type { JobDefinition } from './types.ts'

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
export type { Dataset, ItemContext, Pipeline } from './pipeline.ts'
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

const isNumber = (value: unknown): boolean => typeof value === 'number' && !Number.isNaN(value)

function refuse(name: string, a: unknown, b: unknown): never {
  const value = isNumber(a) ? b : a
  const what = typeof value === 'string' ? `the string ${JSON.stringify(value.slice(0, 100))}` : typeof value
  throw new TypeError(`${name} takes numbers, but was given ${typeof value === 'number' ? 'NaN' : what}`)
}

export function sum(a: number, b: number): number {
  return isNumber(a) && isNumber(b) ? a + b : refuse('sum', a, b)
}

export function min(a: number, b: number): number {
  return isNumber(a) && isNumber(b) ? Math.min(a, b) : refuse('min', a, b)
}

export function max(a: number, b: number): number {
  return isNumber(a) && isNumber(b) ? Math.max(a, b) : refuse('max', a, b)
}

// The mark lets `emit` refuse a wrong value at once, while its record is known.
for (const combine of [sum, min, max]) Object.assign(combine, { numbersOnly: true })
