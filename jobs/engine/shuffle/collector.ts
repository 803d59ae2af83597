// Takes what `map` emits and makes the task's output file. When to spill is worked out from the pairs
// alone, never from the state of the heap, so a deterministic map always writes the same bytes.

import { rmSync } from 'node:fs'
import { type ByteWriter, encodeKey, encodeValue, show } from '../../codec/index.ts'
import type { MapOutputFile } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import type { Emitter } from '../context.ts'
import type { CheckedJob } from '../definition.ts'
import type { Combine } from './combine.ts'
import { CombineTable, tableBytesFor } from './combine-table.ts'
import { mergeSegments, partlyCombined } from './merge.ts'
import type { Pair } from './pair.ts'
import type { Partitioner } from './partition.ts'
import { RunWriter } from './run-writer.ts'
import { SortBuffer } from './sort-buffer.ts'

export class Collector implements Emitter {
  private readonly buffer: SortBuffer
  /** Values other than numbers are folded later, when sorting has brought them together. */
  private readonly table: CombineTable | undefined
  private readonly spills: MapOutputFile[] = []
  private readonly isGrouped: boolean
  private begunAt = 0

  constructor(
    private readonly attempt: AttemptContext,
    private readonly partitions: number,
    partitioner: Partitioner,
  ) {
    const { combine, groupBy } = attempt.job
    this.isGrouped = groupBy !== undefined
    const tableBytes = combine ? tableBytesFor(attempt.memoryBytes) : 0
    this.buffer = new SortBuffer(attempt.memoryBytes, tableBytes, partitions, partitioner)
    this.table = combine && new CombineTable(this.buffer, combine, tableBytes)
  }

  emit(key: unknown, value: unknown): void {
    const { table, attempt } = this
    if (this.isGrouped) checkGroupable(key, attempt.job)
    if (table === undefined || typeof value !== 'number' || Number.isNaN(value)) this.store(key, value)
    else if (table.add(key, value)) this.flushTable(table)
    attempt.tally.mapRecordsOut++
  }

  add(pair: Pair): void {
    const arena = this.begin()
    arena.writeRange(pair.view, pair.keyStart, pair.valueEnd)
    this.commit(arena.length - (pair.valueEnd - pair.keyEnd))
  }

  /** Starts a pair that the caller encodes in place: a key and then a value, appended to what this returns. */
  begin(): ByteWriter {
    this.begunAt = this.buffer.begin()
    return this.buffer.arena
  }

  commit(keyEnd: number): void {
    this.buffer.commit(this.begunAt, keyEnd, this.buffer.arena.length)
    this.spillIfFull()
  }

  finish(): MapOutputFile {
    this.table?.flush()
    if (this.buffer.count > 0 || this.spills.length === 0) this.spill()
    this.buffer.arena.release()
    return this.spills.length === 1 ? this.spills[0] : this.mergeSpills()
  }

  /** The shuffle never opens an empty region, so a map that found nothing, as many do, needs no file. */
  finishForShuffle(): MapOutputFile {
    this.table?.flush()
    if (this.buffer.count > 0 || this.spills.length > 0) return this.finish()
    this.buffer.arena.release()
    return { path: '', regionBytes: Array(this.partitions).fill(0), digest: '0'.repeat(16) }
  }

  private store(key: unknown, value: unknown): void {
    const { buffer } = this
    if (this.table) checkCombinable(value, this.attempt.job)
    const offset = buffer.begin()
    try {
      encodeKey(key, buffer.arena)
      const keyEnd = buffer.arena.length
      encodeValue(value, buffer.arena)
      buffer.commit(offset, keyEnd, buffer.arena.length)
    } catch (error) {
      buffer.arena.length = offset
      throw error
    }
    this.spillIfFull()
  }

  private flushTable(table: CombineTable): void {
    this.attempt.aside(() => table.flush())
    this.spillIfFull()
  }

  private spillIfFull(): void {
    const { buffer, table, attempt } = this
    const usedBytes = buffer.usedBytes + (table?.usedBytes ?? 0)
    if (usedBytes >= attempt.memoryBytes || table?.isFull) this.spillAside()
  }

  /** A method of its own, since V8 allocates a closure's scope on every call of the function that holds it. */
  private spillAside(): void {
    this.attempt.aside(() => this.spill())
  }

  private spill(): void {
    const { buffer, table, attempt } = this
    const isFolded = buffer.count === table?.keyCount
    table?.clear()
    const writer = new RunWriter(attempt)
    for (const pairs of buffer.drain()) writer.writeRegion(isFolded ? pairs : partlyCombined(pairs, attempt))
    this.spills.push(writer.finish())
  }

  private mergeSpills(): MapOutputFile {
    const { spills, attempt } = this
    const writer = new RunWriter(attempt)
    let runs = spills.map(({ path }) => ({ path, offset: 0, length: 0 }))
    for (let partition = 0; partition < this.partitions; partition++) {
      runs = runs.map(({ path, offset, length }, spill) => ({
        path,
        offset: offset + length,
        length: spills[spill].regionBytes[partition],
      }))
      writer.writeRegion(partlyCombined(mergeSegments(runs, attempt).pairs, attempt))
    }
    for (const { path, offset, length } of runs) {
      attempt.tally.spilledBytes += offset + length
      rmSync(path)
    }
    return writer.finish()
  }
}

export function checkGroupable(key: unknown, { groupBy }: CheckedJob): void {
  if (groupBy === undefined || (Array.isArray(key) && key.length >= groupBy)) return
  throw new TypeError(`With groupBy: ${groupBy}, a key is an array at least that long, not ${show(key)}`)
}

/** Makes `sum`, `min` and `max` refuse a value now, while its record is known, even if its key never repeats. */
export function checkCombinable(value: unknown, job: CheckedJob): void {
  const combine: Combine | undefined = job.combine
  if (combine?.numbersOnly) combine(value, 0)
}
