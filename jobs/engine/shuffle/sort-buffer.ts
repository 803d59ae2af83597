// Holds a map's pairs end to end in the arena, until they are sorted and spilled.

import type { ByteWriter } from '../../codec/index.ts'
import {
  ENTRY_BYTES,
  HEADER_BYTES,
  KEY_BYTES_AT,
  PARTITION_AT,
  PREFETCH_BYTES,
  TABLE_START,
  VALUE_BYTES_AT,
} from '../../kernels/layout.ts'
import { Arena } from './arena.ts'
import { checkPairSize, Pair, type PairSource } from './pair.ts'
import type { Partitioner } from './partition.ts'
import { FRAME_BYTES } from './run-writer.ts'

/** Room for the pairs that arrive between filling up and spilling, so that the arena need not grow. */
const SLACK_BYTES = 4 * 2 ** 20

export class SortBuffer {
  readonly arena: Arena
  count = 0
  private readonly start: number
  private readonly partitionCounts: Int32Array
  /** A bit for each type of key seen. */
  private tags = 0
  private readonly pair = new Pair()

  constructor(
    memoryBytes: number,
    tableBytes: number,
    partitions: number,
    private readonly partitioner: Partitioner,
  ) {
    this.start = TABLE_START + tableBytes
    this.arena = Arena.take(this.start + memoryBytes + SLACK_BYTES)
    this.arena.length = this.start
    this.partitionCounts = new Int32Array(partitions)
  }

  /** For each pair, the sort needs an entry and room for a copy of it. */
  get usedBytes(): number {
    return this.arena.length - this.start + this.count * 2 * ENTRY_BYTES
  }

  /** Starts a pair, whose key and value the caller appends to the arena. Returns its offset. */
  begin(): number {
    this.arena.reserve(HEADER_BYTES)
    this.arena.length += HEADER_BYTES
    return this.arena.length - HEADER_BYTES
  }

  commit(offset: number, keyEnd: number, valueEnd: number): void {
    const { arena } = this
    const keyStart = offset + HEADER_BYTES
    checkPairSize(valueEnd - keyStart)
    const partition = this.partitioner(this.pair.point(arena, keyStart, keyEnd, valueEnd))
    arena.view.setInt32(offset + KEY_BYTES_AT, keyEnd - keyStart, true)
    arena.view.setInt32(offset + VALUE_BYTES_AT, valueEnd - keyEnd, true)
    arena.view.setUint16(offset + PARTITION_AT, partition, true)
    this.partitionCounts[partition]++
    this.tags |= 1 << arena.bytes[keyStart]
    this.count++
  }

  /** Yields each partition's pairs in order, and leaves the buffer empty. */
  *drain(): Generator<PairSource> {
    const { arena, partitionCounts } = this
    // The entries and their copies lie in the arena too, after the pairs, so that `--memory` covers them.
    const entryBytes = this.count * ENTRY_BYTES
    let start = arena.borrow(2 * entryBytes + partitionCounts.byteLength + 2 * FRAME_BYTES)
    const spare = start + entryBytes
    const hasOneType = (this.tags & (this.tags - 1)) === 0
    const depth = hasOneType ? 1 : 0
    this.distribute(start, spare, depth)
    for (const count of partitionCounts) {
      const end = start + count * ENTRY_BYTES
      arena.kernels.sortByPrefix(start, end, spare)
      yield new SortedPairs(arena, start, end, depth, spare)
      start = end
    }
    partitionCounts.fill(0)
    arena.length = this.start
    this.count = this.tags = 0
  }

  private distribute(entries: number, cursors: number, depth: number): void {
    const { kernels, view, length } = this.arena
    let next = entries
    for (const [partition, count] of this.partitionCounts.entries()) {
      view.setUint32(cursors + 4 * partition, next, true)
      next += count * ENTRY_BYTES
    }
    kernels.distribute(this.start, length, cursors, depth)
  }
}

/** The pairs of one partition. Its entries are in order of their prefixes, and ties are settled on the way. */
class SortedPairs implements PairSource {
  private readonly pair = new Pair()
  /** The entries before this are in their final order. */
  private settled: number

  constructor(
    private readonly arena: Arena,
    private entry: number,
    private readonly end: number,
    private readonly depth: number,
    private readonly spare: number,
  ) {
    this.settled = entry
  }

  next(): Pair | undefined {
    if (!this.hasSettled()) return undefined
    const { arena } = this
    if (this.entry % PREFETCH_BYTES === 0) {
      arena.kernels.warm(this.entry, Math.min(this.entry + PREFETCH_BYTES, this.settled))
    }
    const offset = arena.view.getInt32(this.entry, true)
    this.entry += ENTRY_BYTES
    const keyEnd = offset + HEADER_BYTES + arena.view.getInt32(offset + KEY_BYTES_AT, true)
    return this.pair.point(
      arena,
      offset + HEADER_BYTES,
      keyEnd,
      keyEnd + arena.view.getInt32(offset + VALUE_BYTES_AT, true),
    )
  }

  gather(body: ByteWriter): void {
    const { kernels, bytes } = this.arena
    const limit = body.length + FRAME_BYTES
    while (body.length < limit && this.hasSettled()) {
      this.entry = kernels.gather(this.entry, this.settled, this.spare, limit - body.length) >>> 0
      body.write(bytes.subarray(this.spare, kernels.gatheredEnd() >>> 0))
      if (this.entry < this.settled) return
    }
  }

  /** Settles more entries if none is ready. False when all have been taken. */
  private hasSettled(): boolean {
    if (this.entry < this.settled) return true
    if (this.entry === this.end) return false
    this.settled = this.arena.kernels.settleNext(this.entry, this.end, this.depth, this.spare) >>> 0
    return true
  }
}
