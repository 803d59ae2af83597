// Encoded pairs as they move through the engine: as offsets into a buffer, with no object for each.

import {
  ByteWriter,
  decodeKey,
  decodeValue,
  encodeKey,
  encodeValue,
  FLOAT,
  type Key,
  prefixEnd,
  VARINT,
  viewOf,
} from '../../codec/index.ts'
import { MAX_PAIR_BYTES } from '../../limits.ts'

const NOTHING = Buffer.alloc(0)

/** A key and, straight after it, its value. */
export class Pair {
  bytes: Buffer = NOTHING
  view = viewOf(NOTHING)
  keyStart = 0
  keyEnd = 0
  valueEnd = 0

  point(buffer: { bytes: Buffer; view: DataView }, keyStart: number, keyEnd: number, valueEnd: number): this {
    if (this.view !== buffer.view) {
      this.bytes = buffer.bytes
      this.view = buffer.view
    }
    this.keyStart = keyStart
    this.keyEnd = keyEnd
    this.valueEnd = valueEnd
    return this
  }

  key(): Key {
    return decodeKey(this.bytes, this.keyStart, this.keyEnd)
  }

  value(): unknown {
    const { bytes, keyEnd, valueEnd } = this
    if (valueEnd === keyEnd) return undefined
    // Numbers are most of what jobs emit, and need no ByteReader.
    if (bytes[keyEnd] === FLOAT) return this.view.getFloat64(keyEnd + 1, true)
    if (bytes[keyEnd] === VARINT) {
      let whole = 0
      for (let at = keyEnd + 1, shift = 0; at < valueEnd && shift <= 28; at++, shift += 7) {
        whole |= (bytes[at] & 0x7f) << shift
        if (bytes[at] >= 0x80) continue
        if (at + 1 === valueEnd) return whole >>> 0
        break
      }
    }
    return decodeValue(bytes, keyEnd, valueEnd)
  }
}

export class PairEncoder {
  private readonly encoded = new ByteWriter()
  private readonly pair = new Pair()

  /** The pair is valid until the next call. */
  encode(key: unknown, value: unknown): Pair {
    const { encoded } = this
    encoded.length = 0
    encodeKey(key, encoded)
    const keyEnd = encoded.length
    encodeValue(value, encoded)
    checkPairSize(encoded.length)
    return this.pair.point(encoded, 0, keyEnd, encoded.length)
  }
}

/** Pairs in key order. Each is valid only until the next is asked for. */
export interface PairSource {
  next(): Pair | undefined
  /** Takes the next pairs in bulk: as many as fit in a frame, which may be none. */
  gather?(body: ByteWriter): void
}

export function checkPairSize(bytes: number): void {
  if (bytes <= MAX_PAIR_BYTES) return
  throw new RangeError(
    `A pair of ${bytes} bytes is over the limit of ${MAX_PAIR_BYTES / 2 ** 20} MiB; emit it in parts`,
  )
}

/** The end of the part of a key that groups and partitions. */
export function groupEnd(bytes: Buffer, start: number, end: number, groupBy: number | undefined): number {
  return groupBy === undefined ? end : prefixEnd(bytes, start, end, groupBy)
}

/** Negative, zero or positive, as `Buffer.compare` is, but without leaving JavaScript. */
export function compareBytes(
  a: DataView,
  aStart: number,
  aEnd: number,
  b: DataView,
  bStart: number,
  bEnd: number,
): number {
  const shared = Math.min(aEnd - aStart, bEnd - bStart)
  if (shared < 4) {
    for (let i = 0; i < shared; i++) {
      const order = a.getUint8(aStart + i) - b.getUint8(bStart + i)
      if (order !== 0) return order
    }
  } else {
    for (let i = 0; i < shared; i += 4) {
      // The last step goes back, without a branch, to end where the shorter key does.
      const left = shared - 4 - i
      const at = i + (left & (left >> 31))
      const x = a.getUint32(aStart + at)
      const y = b.getUint32(bStart + at)
      if (x !== y) return Number(x > y) - Number(x < y)
    }
  }
  return aEnd - aStart - (bEnd - bStart)
}

/** Neighbours in sorted order share their first bytes, so this looks at the last ones first. */
export function areEqual(
  a: DataView,
  aStart: number,
  aEnd: number,
  b: DataView,
  bStart: number,
  bEnd: number,
): boolean {
  const count = aEnd - aStart
  if (count < 4 || bEnd - bStart < 4) return compareBytes(a, aStart, aEnd, b, bStart, bEnd) === 0
  let differences = (count ^ (bEnd - bStart)) | (a.getInt32(aEnd - 4, true) ^ b.getInt32(bEnd - 4, true))
  for (let i = 0; differences === 0 && i + 4 < count; i += 4) {
    differences = a.getInt32(aStart + i, true) ^ b.getInt32(bStart + i, true)
  }
  return differences === 0
}

/** The four bytes at `start`, with zeros past `end`, as a signed integer that sorts as they do. */
export function prefixAt(view: DataView, start: number, end: number): number {
  if (start + 4 <= end) return view.getInt32(start) ^ 0x8000_0000
  let prefix = 0x8000_0000 | 0
  for (let i = start, shift = 24; i < end; i++, shift -= 8) prefix ^= view.getUint8(i) << shift
  return prefix
}

/** It must never change, or peers of different versions would send one key to different partitions. */
export function hashBytes(view: DataView, start: number, end: number): number {
  let hash = end - start
  let i = start
  for (; i + 4 <= end; i += 4) {
    hash = Math.imul(hash ^ view.getInt32(i, true), 0x9e37_79b1)
    hash ^= hash >>> 15
  }
  let tail = 0
  if (i > start) tail = view.getInt32(end - 4) & ((1 << (8 * (end - i))) - 1)
  else for (; i < end; i++) tail = (tail << 8) | view.getUint8(i)
  hash = Math.imul(hash ^ tail, 0x85eb_ca6b)
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2_ae35)
  return hash ^ (hash >>> 16)
}
