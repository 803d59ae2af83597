// Holds a map's pairs end to end in one large buffer, the arena, until they are sorted and spilled.

import { ByteWriter } from '../../codec/index.ts'
import { checkPairSize, Pair, type PairSource, prefixAt } from './pair.ts'
import type { Partitioner } from './partition.ts'
import { HEADER_BYTES, RadixSorter, SORT_BYTES_PER_PAIR } from './radix-sort.ts'

/** Room for the pairs that arrive between filling up and spilling, so that the arena need not grow. */
const SLACK_BYTES = 4 * 2 ** 20
const PREFETCH_PAIRS = 32

/** Kept from task to task: fresh pages cost a fault each, and old ones would wait for the collector. */
let spareArena: ByteWriter | undefined

export class SortBuffer {
  readonly arena: ByteWriter
  count = 0
  private readonly partitionCounts: Int32Array
  /** A bit for each type of key seen. */
  private tags = 0
  private readonly pair = new Pair()

  constructor(
    memoryBytes: number,
    partitions: number,
    private readonly partitioner: Partitioner,
  ) {
    const capacity = memoryBytes + SLACK_BYTES
    this.arena = spareArena?.bytes.length === capacity ? spareArena : new ByteWriter(capacity)
    this.arena.length = 0
    spareArena = undefined
    this.partitionCounts = new Int32Array(partitions)
  }

  get usedBytes(): number {
    return this.arena.length + this.count * SORT_BYTES_PER_PAIR
  }

  /** Starts a pair, whose key and value the caller appends to the arena. Returns its offset. */
  begin(): number {
    this.arena.reserve(HEADER_BYTES)
    this.arena.length += HEADER_BYTES
    return this.arena.length - HEADER_BYTES
  }

  commit(offset: number, keyEnd: number): void {
    const { arena } = this
    const keyStart = offset + HEADER_BYTES
    checkPairSize(arena.length - keyStart)
    const partition = this.partitioner(this.pair.point(arena, keyStart, keyEnd, arena.length))
    arena.view.setInt32(offset, keyEnd - keyStart, true)
    arena.view.setInt32(offset + 4, arena.length - keyEnd, true)
    arena.view.setUint16(offset + 8, partition, true)
    this.partitionCounts[partition]++
    this.tags |= 1 << arena.bytes[keyStart]
    this.count++
  }

  /** Yields each partition's pairs in order, and leaves the buffer empty. */
  *drain(): Generator<PairSource> {
    const { arena, partitionCounts } = this
    // The sort's arrays lie in the arena too, after the pairs, so memory has one bound.
    arena.reserve(this.count * SORT_BYTES_PER_PAIR + 4)
    const room = new Int32Array(arena.bytes.buffer, (arena.length + 3) & ~3, this.count * 4)
    const sorter = new RadixSorter(arena.view, room)
    const hasOneType = (this.tags & (this.tags - 1)) === 0
    const depth = hasOneType ? 1 : 0
    this.distribute(sorter, depth)
    let start = 0
    for (const count of partitionCounts) {
      sorter.sort(start, start + count, depth)
      yield new SortedPairs(arena, sorter.offsets, start, start + count)
      start += count
    }
    partitionCounts.fill(0)
    arena.length = this.count = this.tags = 0
  }

  release(): void {
    spareArena = this.arena
  }

  /** Lists the pairs by partition, each with its first prefix. */
  private distribute({ offsets, prefixes }: RadixSorter, depth: number): void {
    const { view, length } = this.arena
    let total = 0
    const next = this.partitionCounts.map((count) => {
      total += count
      return total - count
    })
    for (let offset = 0; offset < length; ) {
      const keyStart = offset + HEADER_BYTES
      const keyEnd = keyStart + view.getInt32(offset, true)
      const to = next[view.getUint16(offset + 8, true)]++
      offsets[to] = offset
      prefixes[to] = prefixAt(view, keyStart + depth, keyEnd)
      offset = keyEnd + view.getInt32(offset + 4, true)
    }
  }
}

class SortedPairs implements PairSource {
  /** Stored only so that the compiler keeps the loads that warm the cache. */
  touched = 0
  private readonly pair = new Pair()

  constructor(
    private readonly arena: ByteWriter,
    private readonly offsets: Int32Array,
    private index: number,
    private readonly end: number,
  ) {}

  next(): Pair | undefined {
    if (this.index === this.end) return undefined
    if (this.index % PREFETCH_PAIRS === 0) this.prefetch()
    const { view } = this.arena
    const offset = this.offsets[this.index++]
    const keyEnd = offset + HEADER_BYTES + view.getInt32(offset, true)
    return this.pair.point(
      this.arena,
      offset + HEADER_BYTES,
      keyEnd,
      keyEnd + view.getInt32(offset + 4, true),
    )
  }

  /** Reads a little of each of the next pairs, so that their cache misses overlap. */
  private prefetch(): void {
    const { bytes } = this.arena
    const end = Math.min(this.index + PREFETCH_PAIRS, this.end)
    let touched = 0
    for (let i = this.index; i < end; i++) touched ^= bytes[this.offsets[i]] ^ bytes[this.offsets[i] + 64]
    this.touched = touched
  }
}
