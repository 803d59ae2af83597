// Runs a job's own reader: an `input` with `splits` and `read`.

import type { Split } from '../plan.ts'
import type { FormatContext, RecordBatch } from './contract.ts'
import { SpecError } from './errors.ts'
import type { Reader } from './spec.ts'

/** Splits enter the replicated log, so they say where data is and do not hold it. */
const MAX_SPLIT_JSON_BYTES = 64 * 1024
const MAX_NAME_LENGTH = 200

function checkIterable(items: unknown, method: string): void {
  if (typeof items === 'object' && items && (Symbol.iterator in items || Symbol.asyncIterator in items))
    return
  throw new SpecError(
    `the reader's ${method}() must return an array or be a generator; it gave ${typeof items}`,
  )
}

function splitJson(split: unknown): string {
  const json = JSON.stringify(split, (_, value) => {
    const lost =
      typeof value === 'number'
        ? !Number.isFinite(value)
        : ['bigint', 'function', 'symbol'].includes(typeof value) ||
          value instanceof Map ||
          value instanceof Set
    if (lost) throw new SpecError(`a split must be JSON, which cannot hold ${String(value)}; use a string`)
    return value
  })
  if (json !== undefined && Buffer.byteLength(json) <= MAX_SPLIT_JSON_BYTES) return json
  throw new SpecError(
    `a split must be JSON of at most ${MAX_SPLIT_JSON_BYTES / 1024} KiB; let it say where the data is, for read()`,
  )
}

export async function planReader(
  reader: Reader,
  inputs: string[],
  params: FormatContext['params'],
  maxSplits: number,
): Promise<Split[]> {
  const made = await reader.splits(inputs, params)
  checkIterable(made, 'splits')
  const splits: Split[] = []
  for await (const split of made) {
    if (splits.length === maxSplits) {
      throw new SpecError(`the reader's splits() gave over ${maxSplits} splits; make them larger`)
    }
    splits.push({ custom: splitJson(split) })
  }
  return splits
}

/** One record a batch: a reader may reuse one object, so it must not run ahead of `map`. */
export async function* runReader(
  reader: Reader,
  json: string,
  ctx: FormatContext,
): AsyncGenerator<RecordBatch> {
  const split = JSON.parse(json)
  const file = typeof split === 'string' ? split : json.slice(0, MAX_NAME_LENGTH)
  const records = await reader.read(split, ctx)
  checkIterable(records, 'read')
  let count = 0
  for await (const record of records) {
    const ordinal = count++
    yield { file, count: 1, record: () => record, offset: () => ordinal, inputBytes: 0 }
  }
}
