// Folds numbers as they are emitted. It is an open-addressed index of pairs in the sort buffer, whose
// values it changes in place. Emits are probed in batches, so that their cache misses overlap.

import { ByteWriter, decodeKey, encodeKey, FLOAT } from '../../codec/index.ts'
import { type Combine, combineFailed } from './combine.ts'
import { hashBytes } from './pair.ts'
import { HEADER_BYTES } from './radix-sort.ts'
import type { SortBuffer } from './sort-buffer.ts'

const BATCH_PAIRS = 256
const BATCH_BYTES = 16 * 1024
const FIRST_SLOTS = 1024
/** A slot takes 8 bytes, and the table is between a quarter and a half full. */
const BYTES_PER_KEY = 32

export class CombineTable {
  keyCount = 0
  /** Stored only so that the compiler keeps the loads that warm the cache. */
  touched = 0
  /** Two integers a slot: a key's hash, and where the key starts in the arena, or 0. */
  private slots = new Int32Array(2 * FIRST_SLOTS)
  private readonly keys = new ByteWriter(2 * BATCH_BYTES)
  /** The batch's key `i` lies between `bounds[i]` and `bounds[i + 1]`. */
  private readonly bounds = new Int32Array(BATCH_PAIRS + 1)
  private readonly hashes = new Int32Array(BATCH_PAIRS)
  private readonly values = new Float64Array(BATCH_PAIRS)
  private batched = 0

  constructor(
    private readonly buffer: SortBuffer,
    private readonly combine: Combine,
  ) {}

  get usedBytes(): number {
    return this.keyCount * BYTES_PER_KEY
  }

  /** Returns whether the batch is full, and must be flushed. */
  add(key: unknown, value: number): boolean {
    const { keys, batched } = this
    // Drops what a refused key left behind.
    keys.length = this.bounds[batched]
    encodeKey(key, keys)
    this.values[batched] = value
    this.bounds[batched + 1] = keys.length
    this.batched = batched + 1
    return batched + 1 === BATCH_PAIRS || keys.length >= BATCH_BYTES
  }

  flush(): void {
    const { batched, bounds, hashes } = this
    if ((this.keyCount + batched) * 4 > this.slots.length) this.grow()
    const { view } = this.keys
    for (let i = 0; i < batched; i++) hashes[i] = hashBytes(view, bounds[i], bounds[i + 1])
    this.prefetch()
    for (let i = 0; i < batched; i++) this.fold(i)
    this.batched = 0
  }

  /** Forgets the keys, once the buffer has been drained. */
  clear(): void {
    this.slots.fill(0)
    this.keyCount = 0
  }

  private prefetch(): void {
    const { batched, hashes, slots } = this
    const { bytes } = this.buffer.arena
    const mask = slots.length - 2
    let touched = 0
    for (let i = 0; i < batched; i++) touched ^= slots[hashes[i] & mask]
    for (let i = 0; i < batched; i++) touched ^= bytes[slots[(hashes[i] & mask) + 1]]
    this.touched = touched
  }

  private fold(index: number): void {
    const { slots } = this
    const mask = slots.length - 2
    const hash = this.hashes[index]
    const start = this.bounds[index]
    const end = this.bounds[index + 1]
    for (let slot = hash & mask; ; slot = (slot + 2) & mask) {
      const keyStart = slots[slot + 1]
      if (keyStart === 0) {
        slots[slot] = hash
        slots[slot + 1] = this.append(index)
        this.keyCount++
        return
      }
      if (slots[slot] === hash && this.matches(keyStart, start, end)) {
        this.update(keyStart + (end - start) + 1, index)
        return
      }
    }
  }

  private matches(keyStart: number, start: number, end: number): boolean {
    const stored = this.buffer.arena.view
    const { view } = this.keys
    const count = end - start
    if (stored.getInt32(keyStart - HEADER_BYTES, true) !== count) return false
    let i = 0
    for (; i + 4 <= count; i += 4) {
      if (stored.getInt32(keyStart + i, true) !== view.getInt32(start + i, true)) return false
    }
    for (; i < count; i++) if (stored.getUint8(keyStart + i) !== view.getUint8(start + i)) return false
    return true
  }

  private update(valueAt: number, index: number): void {
    const { view } = this.buffer.arena
    let folded: unknown
    try {
      folded = this.combine(view.getFloat64(valueAt, true), this.values[index])
    } catch (error) {
      throw combineFailed(decodeKey(this.keys.bytes, this.bounds[index], this.bounds[index + 1]), error)
    }
    if (typeof folded === 'number') view.setFloat64(valueAt, folded, true)
    // Anything else does not fit in place, so the two stay apart until the spill folds them.
    else this.append(index)
  }

  /** Returns where the key starts. */
  private append(index: number): number {
    const { arena } = this.buffer
    const offset = this.buffer.begin()
    arena.writeRange(this.keys.view, this.bounds[index], this.bounds[index + 1])
    const keyEnd = arena.length
    arena.writeByte(FLOAT)
    arena.writeFloat64(this.values[index])
    this.buffer.commit(offset, keyEnd)
    return offset + HEADER_BYTES
  }

  private grow(): void {
    const old = this.slots
    const slots = new Int32Array(old.length * 2)
    const mask = slots.length - 2
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue
      let slot = old[from] & mask
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask
      slots[slot] = old[from]
      slots[slot + 1] = old[from + 1]
    }
    this.slots = slots
  }
}
