// The combining table: a hash table of the keys in the arena.
//
// A bucket is one cache line: the hashes of up to eight keys, and then their pairs' addresses. All eight are
// compared at once, without a branch. A hash is never 0, which marks a free slot. A key whose bucket is full
// goes to the next. Cache misses are most of the cost, so lookups go in batches, and each step is done for
// the whole batch before the next, which lets the misses overlap.

import { areEqual, copy, hash, prefetch, prefetchSpans } from './bytes'
import {
  BATCH_PAIRS,
  HEADER_BYTES,
  NEW_NUMBER_AT,
  NUMBER_BYTES,
  REPEAT_BYTES,
  SLOT_BYTES,
  STORED_NUMBER_AT,
  STORED_PAIR_AT,
  TABLE_START,
} from './layout'
import { keyBytesOf, keyOf, setLengths } from './pair'

const BUCKET_BYTES: u32 = 8 * SLOT_BYTES
/** From a slot's hash to its pair's address. */
const PAIR_AT: u32 = BUCKET_BYTES / 2
const TYPICAL_PAIR_BYTES: u32 = 26

const HASHES = memory.data(BATCH_PAIRS * 4, 16)
/** For each key of the batch: first its bucket, and then the pair that probably has it, or 0. */
const PLACES = memory.data(BATCH_PAIRS * 4, 16)
/** The pairs of the last batch whose keys were already in the table. */
export const REPEATS = memory.data(BATCH_PAIRS * REPEAT_BYTES, 16)

let repeatsTop: usize = 0
let mask: u32 = 0

/** Starts an empty table, whose size is a power of two. */
export function resetTable(bytes: u32): void {
  mask = bytes - BUCKET_BYTES
  memory.fill(TABLE_START, 0, bytes)
}

/** Doubles the table. `spare` has room for a copy of it. */
export function growTable(spare: usize): void {
  const bytes = mask + BUCKET_BYTES
  memory.copy(spare, TABLE_START, bytes)
  resetTable(2 * bytes)
  for (let old = spare; old < spare + bytes; old += BUCKET_BYTES) {
    for (let from = old; from < old + PAIR_AT && load<u32>(from) !== 0; from += 4) {
      let bucket = bucketOf(load<u32>(from))
      while (slotsWith(bucket, 0) === 0) bucket = after(bucket)
      fill(firstOf(bucket, slotsWith(bucket, 0)), load<u32>(from), pairIn(from))
    }
  }
}

/**
 * Looks up a batch of pairs, each a key and a number. Pair `i` lies between `bounds[i]` and `bounds[i + 1]`
 * of `batch`. One with a new key is appended to the arena, and any other is listed in REPEATS.
 * Returns the arena's new end.
 */
export function lookUp(batch: usize, bounds: usize, count: u32, arenaEnd: usize): usize {
  if (count > <u32>BATCH_PAIRS) unreachable()
  guessPairs(batch, bounds, count * 4)
  let end = arenaEnd
  let repeat = REPEATS
  for (let i: u32 = 0; i < count * 4; i += 4) {
    const key = batch + load<u32>(bounds + i)
    const keyBytes = keyBytesAt(bounds + i)
    let pair = <usize>load<u32>(i, PLACES)
    if (pair === 0 || !hasKey(pair, key, keyBytes)) {
      const slot = slotOf(load<u32>(i, HASHES), key, keyBytes)
      pair = pairIn(slot)
      if (pair === 0) {
        fill(slot, load<u32>(i, HASHES), end)
        setLengths(end, keyBytes, NUMBER_BYTES)
        copy(keyOf(end), key, keyBytes + NUMBER_BYTES)
        end += HEADER_BYTES + keyBytes + NUMBER_BYTES
        continue
      }
    }
    store<u32>(repeat, pair, STORED_PAIR_AT)
    store<u32>(repeat, keyOf(pair) + keyBytes + 1, STORED_NUMBER_AT)
    store<u64>(repeat, load<u64>(key + keyBytes + 1), NEW_NUMBER_AT)
    repeat += REPEAT_BYTES
  }
  repeatsTop = repeat
  return end
}

/** Where the last `lookUp` stopped writing in REPEATS. */
export function repeatsEnd(): usize {
  return repeatsTop
}

/** Fills HASHES and PLACES up to the offset `last`, and brings those pairs into the cache. */
function guessPairs(batch: usize, bounds: usize, last: u32): void {
  for (let i: u32 = 0; i < last; i += 4) {
    const keyHash = hash(batch + load<u32>(bounds + i), keyBytesAt(bounds + i)) | 1
    store<u32>(i, keyHash, HASHES)
    store<u32>(i, bucketOf(keyHash), PLACES)
  }
  prefetch(PLACES, PLACES + last, 4, 0)
  for (let i: u32 = 0; i < last; i += 4) {
    const bucket = load<u32>(i, PLACES)
    const slots = slotsWith(bucket, load<u32>(i, HASHES))
    store<u32>(i, select(pairIn(firstOf(bucket, slots | 0x80)), 0, slots !== 0), PLACES)
  }
  prefetchSpans(PLACES, PLACES + last, 4, TYPICAL_PAIR_BYTES)
}

/** The slot that has the key, or the free one where it belongs. */
function slotOf(keyHash: u32, key: usize, keyBytes: u32): usize {
  let bucket = bucketOf(keyHash)
  while (true) {
    for (let slots = slotsWith(bucket, keyHash); slots !== 0; slots &= slots - 1) {
      if (hasKey(pairIn(firstOf(bucket, slots)), key, keyBytes)) return firstOf(bucket, slots)
    }
    const free = slotsWith(bucket, 0)
    if (free !== 0) return firstOf(bucket, free)
    bucket = after(bucket)
  }
}

/** A bit for each slot of the bucket that has this hash. */
function slotsWith(bucket: usize, keyHash: u32): u32 {
  const wanted = i32x4.splat(keyHash)
  const low = i32x4.eq(v128.load(bucket), wanted)
  const high = i32x4.eq(v128.load(bucket, 16), wanted)
  return i32x4.bitmask(low) | (i32x4.bitmask(high) << 4)
}

function firstOf(bucket: usize, slots: u32): usize {
  return bucket + ctz(slots) * 4
}

function fill(slot: usize, keyHash: u32, pair: usize): void {
  store<u32>(slot, keyHash)
  store<u32>(slot, pair, PAIR_AT)
}

function pairIn(slot: usize): usize {
  return load<u32>(slot, PAIR_AT)
}

function hasKey(pair: usize, key: usize, keyBytes: u32): bool {
  return keyBytesOf(pair) === keyBytes && areEqual(keyOf(pair), key, keyBytes)
}

function keyBytesAt(bound: usize): u32 {
  return load<u32>(bound, 4) - load<u32>(bound) - NUMBER_BYTES
}

function bucketOf(keyHash: u32): usize {
  return TABLE_START + (keyHash & mask)
}

function after(bucket: usize): usize {
  return bucketOf(<u32>bucket - TABLE_START + BUCKET_BYTES)
}
