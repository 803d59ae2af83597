// Emits waiting to be looked up in the combining table, and the digest of each key that it compares.

import { ByteWriter, decodeKey, encodeKey, type Key } from '../../codec/index.ts'
import { hashBytes } from './pair.ts'

/** A key up to this long is told from all others by its digest alone. */
export const INLINE_KEY_BYTES = 16
export const BATCH_PAIRS = 256
const BATCH_BYTES = 16 * 1024
/** A stamp, and the key's first bytes, with zeros past its end. */
export const DIGEST_WORDS = 5
/** A stamp is a hash, with the key's length, or that it is long, in this many low bits. */
export const LENGTH_BITS = 5

/** For each length up to INLINE_KEY_BYTES, four words that keep that many bytes. */
const MASKS = new Int32Array(
  Uint8Array.from({ length: (INLINE_KEY_BYTES + 1) * INLINE_KEY_BYTES }, (_, i) =>
    i % INLINE_KEY_BYTES < Math.floor(i / INLINE_KEY_BYTES) ? 0xff : 0,
  ).buffer,
)

export class KeyBatch {
  count = 0
  readonly keys = new ByteWriter(2 * BATCH_BYTES)
  /** Key `i` lies between `bounds[i]` and `bounds[i + 1]`. */
  readonly bounds = new Int32Array(BATCH_PAIRS + 1)
  readonly values = new Float64Array(BATCH_PAIRS)
  readonly digests = new Int32Array(BATCH_PAIRS * DIGEST_WORDS)

  /** Returns whether the batch is full. */
  add(key: unknown, value: number): boolean {
    const { keys, count, bounds } = this
    // Drops what a refused key left behind.
    keys.length = bounds[count]
    encodeKey(key, keys)
    this.values[count] = value
    bounds[count + 1] = keys.length
    this.count = count + 1
    return count + 1 === BATCH_PAIRS || keys.length >= BATCH_BYTES
  }

  key(index: number): Key {
    return decodeKey(this.keys.bytes, this.bounds[index], this.bounds[index + 1])
  }

  /** Masks take the place of a loop over the bytes, whose end the CPU would guess wrong for most words. */
  digest(): void {
    this.keys.reserve(INLINE_KEY_BYTES)
    const { bounds, count, digests } = this
    const { view } = this.keys
    const masks = MASKS
    for (let i = 0, at = 0; i < count; i++, at += DIGEST_WORDS) {
      const start = bounds[i]
      const length = Math.min(bounds[i + 1] - start, INLINE_KEY_BYTES + 1)
      const mask = Math.min(length, INLINE_KEY_BYTES) * 4
      const a = view.getInt32(start, true) & masks[mask]
      const b = view.getInt32(start + 4, true) & masks[mask + 1]
      const c = view.getInt32(start + 8, true) & masks[mask + 2]
      const d = view.getInt32(start + 12, true) & masks[mask + 3]
      const rest =
        length > INLINE_KEY_BYTES ? hashBytes(view, start + INLINE_KEY_BYTES, bounds[i + 1]) : length
      digests[at] = (mix(mix(mix(mix(mix(0, a), b), c), d), rest) << LENGTH_BITS) | length
      digests[at + 1] = a
      digests[at + 2] = b
      digests[at + 3] = c
      digests[at + 4] = d
    }
  }
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e37_79b1)
  return product ^ (product >>> 15)
}
