// Reads the parts that earlier steps have kept.

import { ByteWriter, encodeKey } from '../../codec/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { compareBytes, type Pair } from '../../engine/shuffle/pair.ts'
import { type Run, RunReader } from '../../engine/shuffle/run-reader.ts'
import type { RecordBatch } from '../../formats/index.ts'
import type { MapTask } from '../../task.ts'
import { KeyMap } from '../key-map.ts'
import type { JoinOperation, Kept, Shape } from '../step.ts'
import type { Lookup } from './operations.ts'

const NO_MATCHES: readonly unknown[] = []

export function itemOf(pair: Pair, shape: Shape): unknown {
  return shape === 'pair' ? [pair.key(), pair.value()] : shape === 'key' ? pair.key() : pair.value()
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

  lookupFor({ kind, other }: JoinOperation): Lookup {
    return kind === 'merge' ? this.alongside(other) : this.whole(other)
  }

  /** Reads this task's own part of a step. It must be asked for keys in their order. */
  private alongside({ step }: Kept): Lookup {
    const reader = this.open(step, this.part)
    let matches: unknown[] = []
    let [wanted, last] = [new ByteWriter(), new ByteWriter()]
    let pair = reader.next()
    return (key) => {
      wanted.length = 0
      encodeKey(key, wanted)
      if (compareBytes(wanted.view, 0, wanted.length, last.view, 0, last.length) === 0) return matches
      matches = []
      for (; pair; pair = reader.next()) {
        const order = compareBytes(pair.view, pair.keyStart, pair.keyEnd, wanted.view, 0, wanted.length)
        if (order > 0) break
        if (order === 0) matches.push(pair.value())
      }
      ;[wanted, last] = [last, wanted]
      return matches
    }
  }

  private whole({ step, partBytes }: Kept): Lookup {
    const table = new KeyMap<unknown[]>()
    for (const part of partBytes.keys()) {
      const reader = this.open(step, part)
      for (let pair = reader.next(); pair; pair = reader.next()) {
        const key = pair.key()
        if (!table.get(key)?.push(pair.value())) table.set(key, [pair.value()])
      }
    }
    return (key) => table.get(key) ?? NO_MATCHES
  }

  private open(step: string, part: number): RunReader {
    return new RunReader(this.runs.get(`${step} ${part}`) as Run, this.attempt)
  }
}
