// Reads the parts that earlier steps have kept.

import { rmSync, statSync } from 'node:fs'
import type { AttemptContext } from '../../engine/attempt.ts'
import { accessTo } from '../../engine/map.ts'
import type { Pair } from '../../engine/shuffle/pair.ts'
import { type Run, RunReader } from '../../engine/shuffle/run-reader.ts'
import { type FormatContext, type RecordBatch, readSplit } from '../../formats/index.ts'
import { readRegion } from '../../sql/task/frames.ts'
import type { MapTask } from '../../task.ts'
import type { Kept, Shape } from '../step.ts'
import { distinctItemOf } from './distinct.ts'

export function itemOf(pair: Pair, shape: Shape): unknown {
  return shape === 'pair' ? [pair.key(), pair.value()] : shape === 'key' ? distinctItemOf(pair) : pair.value()
}

/** The rows of a part that a query has kept. */
export async function* rowBatches(
  part: Required<Run>,
  name: string,
  attempt: AttemptContext,
): AsyncGenerator<RecordBatch> {
  for (const { path } of readRegion(part, part.index, attempt)) {
    const { size, mtimeMs } = statSync(path)
    const access = accessTo([{ name, size, local: { path, modifiedMs: mtimeMs } }], attempt)
    const split = { pieces: [{ file: 0, start: 0, end: size }] }
    for await (const batch of readSplit('parquet', split, access, { params: {} } as FormatContext))
      yield { ...batch, identity: (at) => ({ item: batch.record(at) }) }
    rmSync(path)
  }
}

/** What one map task can read. Its own part of any step is the one with the number `part`. */
export class Parts {
  private readonly runs: Map<string, Run>

  constructor(
    parts: MapTask['parts'],
    private readonly part: number,
    private readonly attempt: AttemptContext,
  ) {
    this.runs = new Map(
      parts.map(([ref, segment], index) => [`${ref.step} ${ref.part}`, { ...segment, index }]),
    )
  }

  /** A frame of the file at a time. An item's offset is its number. */
  async *batches({ step, site, shape, columns }: Kept): AsyncGenerator<RecordBatch> {
    const file = `part ${this.part} of the step from ${site}`
    if (columns)
      return yield* rowBatches(this.runs.get(`${step} ${this.part}`) as Required<Run>, file, this.attempt)
    const reader = this.open(step, this.part)
    let pair = reader.next()
    for (let [itemsBefore, bytesBefore] = [0, 0]; pair; ) {
      const items: unknown[] = []
      const [first, start, end] = [itemsBefore, bytesBefore, reader.readBytes]
      for (; pair && reader.readBytes === end; pair = reader.next()) items.push(itemOf(pair, shape))
      itemsBefore += items.length
      bytesBefore = end
      yield {
        file,
        count: items.length,
        record: (at) => items[at],
        offset: (at) => first + at,
        identity: (at) => (shape === 'pair' ? { key: (items[at] as unknown[])[0] } : { item: items[at] }),
        inputBytes: end - start,
      }
    }
  }

  open(step: string, part: number): RunReader {
    return new RunReader(this.runs.get(`${step} ${part}`) as Run, this.attempt)
  }
}
