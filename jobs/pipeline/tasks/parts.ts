// Reads the parts that earlier steps have kept.

import type { AttemptContext } from '../../engine/attempt.ts'
import type { Pair } from '../../engine/shuffle/pair.ts'
import { type Run, RunReader } from '../../engine/shuffle/run-reader.ts'
import type { RecordBatch } from '../../formats/index.ts'
import type { MapTask } from '../../task.ts'
import type { Kept, Shape } from '../step.ts'
import { distinctItemOf } from './distinct.ts'

export function itemOf(pair: Pair, shape: Shape): unknown {
  return shape === 'pair' ? [pair.key(), pair.value()] : shape === 'key' ? distinctItemOf(pair) : pair.value()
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
  async *batches({ step, site, shape }: Kept): AsyncGenerator<RecordBatch> {
    const reader = this.open(step, this.part)
    const file = `part ${this.part} of the step from ${site}`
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
        inputBytes: end - start,
      }
    }
  }

  open(step: string, part: number): RunReader {
    return new RunReader(this.runs.get(`${step} ${part}`) as Run, this.attempt)
  }
}
