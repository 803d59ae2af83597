// Folds numbers as they are emitted. Pairs wait in a batch. A kernel then adds those with new keys to the
// arena and lists the others, whose numbers the job's `combine` folds into the stored pairs, in place.

import { ByteWriter, copyShortAscii, decodeKey, encodeKey, FLOAT, STRING } from '../../codec/index.ts'
import {
  BATCH_PAIRS,
  HEADER_BYTES,
  KEY_BYTES_AT,
  NEW_NUMBER_AT,
  NUMBER_BYTES,
  REPEAT_BYTES,
  SLOT_BYTES,
  STORED_NUMBER_AT,
  STORED_PAIR_AT,
} from '../../kernels/layout.ts'
import type { Arena } from './arena.ts'
import { type Combine, combineFailed } from './combine.ts'
import type { SortBuffer } from './sort-buffer.ts'

const BATCH_BYTES = 16 * 1024
const FIRST_BYTES = 4096 * SLOT_BYTES
const MAX_LOAD = 0.75

/** The most that the table may grow to. */
export function tableBytesFor(memoryBytes: number): number {
  return Math.max(2 ** Math.floor(Math.log2(memoryBytes / 4)), FIRST_BYTES)
}

export class CombineTable {
  keyCount = 0
  private bytes = FIRST_BYTES
  private readonly arena: Arena
  private waiting = 0
  private readonly batch = new ByteWriter(2 * BATCH_BYTES)
  /** Waiting pair `i` lies between `bounds[i]` and `bounds[i + 1]` of the batch. */
  private readonly bounds = new Int32Array(BATCH_PAIRS + 1)
  private readonly boundsBytes = new Uint8Array(this.bounds.buffer)

  constructor(
    private readonly buffer: SortBuffer,
    private readonly combine: Combine,
    private readonly maxBytes: number,
  ) {
    this.arena = buffer.arena
    this.clear()
  }

  /** The table's first size is not counted, so that the smallest `--memory` still holds a few pairs. */
  get usedBytes(): number {
    return this.bytes - FIRST_BYTES
  }

  /** Whether another batch may not fit, so that the buffer must be spilled. */
  get isFull(): boolean {
    return (this.keyCount + BATCH_PAIRS) * SLOT_BYTES > this.bytes * MAX_LOAD
  }

  /** Returns whether the batch is full, and so must be flushed. */
  add(key: unknown, value: number): boolean {
    const { batch } = this
    let { view, length: keyEnd } = batch
    // Most keys are short words. A batch that is not full has room for one, which saves every check.
    if (typeof key === 'string' && copyShortAscii(key, view, keyEnd + 1)) {
      view.setUint8(keyEnd, STRING)
      keyEnd += 1 + key.length
    } else {
      keyEnd = this.encode(key)
      view = batch.view
    }
    view.setUint8(keyEnd, FLOAT)
    view.setFloat64(keyEnd + 1, value, true)
    const end = keyEnd + NUMBER_BYTES
    const waiting = ++this.waiting
    this.bounds[waiting] = batch.length = end
    return waiting === BATCH_PAIRS || end >= BATCH_BYTES
  }

  flush(): void {
    const firstNew = this.arena.length
    this.lookUp()
    this.commitFrom(firstNew)
    for (const [pair, value] of this.foldRepeats()) this.keepApart(pair, value)
    this.waiting = this.batch.length = 0
    if (!this.isFull || this.bytes === this.maxBytes) return
    this.arena.kernels.growTable(this.arena.borrow(this.bytes))
    this.bytes *= 2
  }

  /** Forgets the keys. Their pairs stay in the buffer. */
  clear(): void {
    this.arena.kernels.resetTable(this.bytes)
    this.keyCount = 0
  }

  /** Appends any key, with room for a number after it. Returns the key's end. */
  private encode(key: unknown): number {
    const { batch } = this
    const start = batch.length
    try {
      encodeKey(key, batch)
    } catch (error) {
      batch.length = start
      throw error
    }
    batch.reserve(NUMBER_BYTES)
    return batch.length
  }

  /** Copies the batch into the arena, past where the pairs would end if every key were new. */
  private lookUp(): void {
    const { arena, batch, bounds, waiting } = this
    const newBytes = batch.length + BATCH_PAIRS * HEADER_BYTES + 16
    const boundsStart = arena.borrow(newBytes + bounds.byteLength + batch.length) + newBytes
    const batchStart = boundsStart + bounds.byteLength
    arena.bytes.set(this.boundsBytes, boundsStart)
    arena.bytes.set(batch.written(), batchStart)
    arena.length = arena.kernels.lookUp(batchStart, boundsStart, waiting, arena.length) >>> 0
  }

  private commitFrom(firstNew: number): void {
    for (let pair = firstNew; pair < this.arena.length; this.keyCount++) {
      const keyEnd = this.keyEndOf(pair)
      this.buffer.commit(pair, keyEnd, keyEnd + NUMBER_BYTES)
      pair = keyEnd + NUMBER_BYTES
    }
  }

  /** Only a number fits in a stored pair. Returns the repeats for which `combine` gave anything else. */
  private foldRepeats(): [pair: number, value: number][] {
    const { combine } = this
    const { view, bytes, kernels } = this.arena
    const unfolded: [number, number][] = []
    for (
      let repeat = kernels.REPEATS.value, end = kernels.repeatsEnd();
      repeat < end;
      repeat += REPEAT_BYTES
    ) {
      const stored = view.getInt32(repeat + STORED_NUMBER_AT, true)
      const value = view.getFloat64(repeat + NEW_NUMBER_AT, true)
      let folded: unknown
      try {
        folded = combine(view.getFloat64(stored, true), value)
      } catch (error) {
        throw combineFailed(
          decodeKey(bytes, view.getInt32(repeat + STORED_PAIR_AT, true) + HEADER_BYTES, stored - 1),
          error,
        )
      }
      if (typeof folded === 'number') view.setFloat64(stored, folded, true)
      else unfolded.push([view.getInt32(repeat + STORED_PAIR_AT, true), value])
    }
    return unfolded
  }

  /** Adds a second pair with a stored pair's key, outside the table. The spill folds the two. */
  private keepApart(stored: number, value: number): void {
    const { arena } = this
    // A copy, since writing may move the arena.
    const key = Buffer.from(arena.bytes.subarray(stored + HEADER_BYTES, this.keyEndOf(stored)))
    const pair = this.buffer.begin()
    arena.write(key)
    const keyEnd = arena.length
    arena.writeByte(FLOAT)
    arena.writeFloat64(value)
    this.buffer.commit(pair, keyEnd, arena.length)
  }

  private keyEndOf(pair: number): number {
    return pair + HEADER_BYTES + this.arena.view.getInt32(pair + KEY_BYTES_AT, true)
  }
}
