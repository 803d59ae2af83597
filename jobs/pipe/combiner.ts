import type { AttemptContext } from '../engine/attempt.ts'
import type { Emitter } from '../engine/context.ts'
import type { Output } from '../engine/output/buffered.ts'
import { checkCombinable } from '../engine/shuffle/collector.ts'
import type { Combine } from '../engine/shuffle/combine.ts'
import { CombineTable, tableBytesFor } from '../engine/shuffle/combine-table.ts'
import { partlyCombined } from '../engine/shuffle/merge.ts'
import { PairEncoder } from '../engine/shuffle/pair.ts'
import { SortBuffer } from '../engine/shuffle/sort-buffer.ts'

/** Combines as a map task does, but a full buffer goes to the output and not to disk: a sort follows anyway. */
export class Combiner implements Emitter {
  private readonly buffer: SortBuffer
  private readonly table: CombineTable
  private readonly encoder = new PairEncoder()

  constructor(
    combine: Combine,
    private readonly output: Output,
    private readonly attempt: AttemptContext,
  ) {
    const tableBytes = tableBytesFor(attempt.memoryBytes)
    this.buffer = new SortBuffer(attempt.memoryBytes, tableBytes, 1, () => 0)
    this.table = new CombineTable(this.buffer, combine, tableBytes)
  }

  emit(key: unknown, value: unknown): void {
    if (typeof value !== 'number' || Number.isNaN(value)) this.store(key, value)
    else if (this.table.add(key, value)) this.aside('fold')
    else return
    const { buffer, table, attempt } = this
    if (table.isFull || buffer.usedBytes + table.usedBytes >= attempt.memoryBytes) this.aside('drain')
  }

  finish(): void {
    this.fold()
    this.drain()
    this.output.finish()
  }

  private store(key: unknown, value: unknown): void {
    checkCombinable(value, this.attempt.job)
    const { view, keyEnd, valueEnd } = this.encoder.encode(key, value)
    const { arena } = this.buffer
    const offset = this.buffer.begin()
    const keyStart = arena.length
    arena.writeRange(view, 0, valueEnd)
    this.buffer.commit(offset, keyStart + keyEnd, arena.length)
  }

  /** A method of its own, since V8 allocates a closure's scope on every call of the function that holds it. */
  private aside(work: 'fold' | 'drain'): void {
    this.attempt.aside(() => this[work]())
  }

  private fold(): void {
    this.table.flush()
  }

  private drain(): void {
    this.table.clear()
    for (const sorted of this.buffer.drain()) {
      const pairs = partlyCombined(sorted, this.attempt)
      for (let pair = pairs.next(); pair; pair = pairs.next()) this.output.write(pair)
    }
  }
}
