// Folds numbers as they are emitted, in an open-addressed table over the pairs in the sort buffer.
//
// Cache misses are most of the cost. So a slot holds the start of its key and its running value, which
// makes most lookups one miss, and lookups go in batches, so that their misses overlap.

import { FLOAT } from '../../codec/index.ts'
import { type Combine, combineFailed } from './combine.ts'
import { BATCH_PAIRS, DIGEST_WORDS, INLINE_KEY_BYTES, KeyBatch, LENGTH_BITS } from './key-batch.ts'
import { compareBytes } from './pair.ts'
import { HEADER_BYTES } from './radix-sort.ts'
import type { SortBuffer } from './sort-buffer.ts'

/** A slot is a key's digest (all zeros when empty), its pair's offset in the arena, and a float. */
const SLOT_WORDS = 8
const SLOT_BYTES = SLOT_WORDS * 4
const OFFSET_WORD = DIGEST_WORDS
/** A bit of the offset: the slot's value is no longer the one in the arena. */
const FOLDED = 1 << 31
const LENGTH_MASK = (1 << LENGTH_BITS) - 1
const FIRST_SLOTS = 2048
const MAX_LOAD = 0.7
const GROWTH = 4
/** Large allocations start this far into a page. Skipping as much again keeps each slot in one cache line. */
const MALLOC_HEADER_BYTES = 16

/** Empty, and kept from task to task, as the arena is. */
let spareSlots: Int32Array | undefined

export class CombineTable {
  readonly batch = new KeyBatch()
  keyCount = 0
  /** Stored only so that the compiler keeps the loads that warm the cache. */
  touched = 0
  private slots = allocate(FIRST_SLOTS * SLOT_WORDS)
  /** The same memory as `slots`. */
  private floats = new Float64Array(this.slots.buffer, MALLOC_HEADER_BYTES)

  constructor(
    private readonly buffer: SortBuffer,
    private readonly combine: Combine,
    private readonly maxBytes: number,
  ) {}

  /** The first slots come free, so that the tiniest memory still holds a few pairs. */
  get usedBytes(): number {
    return this.slots.byteLength - FIRST_SLOTS * SLOT_BYTES
  }

  /** Whether another batch may not fit, so that the buffer must be spilled. */
  get isFull(): boolean {
    return (this.keyCount + BATCH_PAIRS) * SLOT_WORDS > this.slots.length * MAX_LOAD
  }

  flush(): void {
    const { batch } = this
    batch.digest()
    this.prefetch()
    this.foldBatch()
    batch.count = 0
    if (this.isFull && this.slots.byteLength * 2 <= this.maxBytes) this.grow()
  }

  /** Writes the running values into their pairs, and forgets the keys. */
  settle(): void {
    const { slots, floats } = this
    const { view } = this.buffer.arena
    for (let slot = 0; slot < slots.length; slot += SLOT_WORDS) {
      if ((slots[slot + OFFSET_WORD] & FOLDED) === 0) continue
      const offset = slots[slot + OFFSET_WORD] & ~FOLDED
      const stamp = slots[slot]
      const keyBytes = isInline(stamp) ? stamp & LENGTH_MASK : view.getInt32(offset, true)
      view.setFloat64(offset + HEADER_BYTES + keyBytes + 1, floats[floatOf(slot)], true)
    }
    slots.fill(0)
    this.keyCount = 0
  }

  /** Call it last, when the table is empty. */
  release(): void {
    spareSlots = this.slots
  }

  private prefetch(): void {
    const { slots } = this
    const { count, digests } = this.batch
    let touched = 0
    for (let i = 0; i < count; i++) touched ^= slots[homeOf(digests[i * DIGEST_WORDS], slots)]
    this.touched = touched
  }

  private foldBatch(): void {
    const { slots, floats, combine } = this
    const { count, digests, values } = this.batch
    for (let i = 0, at = 0; i < count; i++, at += DIGEST_WORDS) {
      const stamp = digests[at]
      let slot = homeOf(stamp, slots)
      for (; slots[slot] !== 0; slot = (slot + SLOT_WORDS) & (slots.length - 1)) {
        const differences =
          (slots[slot] ^ stamp) |
          (slots[slot + 1] ^ digests[at + 1]) |
          (slots[slot + 2] ^ digests[at + 2]) |
          (slots[slot + 3] ^ digests[at + 3]) |
          (slots[slot + 4] ^ digests[at + 4])
        if (differences === 0 && (isInline(stamp) || this.matchesWhole(slot, i))) break
      }
      if (slots[slot] === 0) {
        this.insert(slot, i)
        continue
      }
      let folded: unknown
      try {
        folded = combine(floats[floatOf(slot)], values[i])
      } catch (error) {
        throw combineFailed(this.batch.key(i), error)
      }
      slots[slot + OFFSET_WORD] |= FOLDED
      if (typeof folded === 'number') floats[floatOf(slot)] = folded
      // Anything else does not fit in the slot, so the two stay apart until the spill folds them.
      else this.append(i)
    }
  }

  private matchesWhole(slot: number, index: number): boolean {
    const { keys, bounds } = this.batch
    const { view } = this.buffer.arena
    const offset = this.slots[slot + OFFSET_WORD] & ~FOLDED
    const start = offset + HEADER_BYTES
    const end = start + view.getInt32(offset, true)
    return compareBytes(view, start, end, keys.view, bounds[index], bounds[index + 1]) === 0
  }

  private insert(slot: number, index: number): void {
    const { digests, values } = this.batch
    for (let word = 0; word < DIGEST_WORDS; word++)
      this.slots[slot + word] = digests[index * DIGEST_WORDS + word]
    this.slots[slot + OFFSET_WORD] = this.append(index)
    this.floats[floatOf(slot)] = values[index]
    this.keyCount++
  }

  /** Returns the pair's offset. */
  private append(index: number): number {
    const { keys, bounds, values } = this.batch
    const { arena } = this.buffer
    const offset = this.buffer.begin()
    arena.writeRange(keys.view, bounds[index], bounds[index + 1])
    const keyEnd = arena.length
    arena.writeByte(FLOAT)
    arena.writeFloat64(values[index])
    this.buffer.commit(offset, keyEnd)
    return offset
  }

  private grow(): void {
    const old = this.slots
    const slots = allocate(old.length * (old.byteLength * GROWTH <= this.maxBytes ? GROWTH : 2))
    for (let from = 0; from < old.length; from += SLOT_WORDS) {
      if (old[from] === 0) continue
      let slot = homeOf(old[from], slots)
      while (slots[slot] !== 0) slot = (slot + SLOT_WORDS) & (slots.length - 1)
      for (let word = 0; word < SLOT_WORDS; word++) slots[slot + word] = old[from + word]
    }
    this.slots = slots
    this.floats = new Float64Array(slots.buffer, MALLOC_HEADER_BYTES)
  }
}

function allocate(words: number): Int32Array {
  const spare = spareSlots
  if (spare?.length === words) {
    spareSlots = undefined
    return spare
  }
  return new Int32Array(new ArrayBuffer(MALLOC_HEADER_BYTES + words * 4), MALLOC_HEADER_BYTES)
}

function isInline(stamp: number): boolean {
  return (stamp & LENGTH_MASK) <= INLINE_KEY_BYTES
}

function homeOf(stamp: number, slots: Int32Array): number {
  return ((stamp >>> LENGTH_BITS) * SLOT_WORDS) & (slots.length - 1)
}

function floatOf(slot: number): number {
  return (slot >> 1) + 3
}
