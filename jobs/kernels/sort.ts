// Sorts pairs by key without moving them. It works on entries, each a pair's address and four bytes of its
// key: the prefix. Entries are sorted by prefix, and then each group that ties is sorted by its next four
// bytes. So a pair itself, which is likely a cache miss, is read only once for each four bytes compared.

import { isAfter, prefetch } from './bytes'
import { ENTRY_BYTES } from './layout'
import { keyBytesOf, keyOf, partitionOf, valueBytesOf } from './pair'

const SETTLED_ENTRIES: u32 = 1024
const MAX_BY_COMPARISON: u32 = 4
const MAX_BY_INSERTION: u32 = 48
/** For each of a prefix's four bytes, a count for each of its values. */
const COUNTS = memory.data(4 * 256 * 4, 16)

/** Lists the pairs by partition. `cursors` has the address of each partition's first entry. */
export function distribute(first: usize, end: usize, cursors: usize, depth: u32): void {
  for (let pair = first; pair < end; pair = keyOf(pair) + keyBytesOf(pair) + valueBytesOf(pair)) {
    const cursor = cursors + partitionOf(pair) * 4
    const entry = load<u32>(cursor)
    store<u32>(cursor, entry + ENTRY_BYTES)
    store<u32>(entry, pair)
    setPrefix(entry, prefixAt(pair, depth))
  }
}

/**
 * Finishes the sort of the next few entries, which `sortByPrefix` has ordered by their prefixes at `depth`.
 * Returns where it stopped. Taking a few at a time leaves their pairs in the cache for the caller.
 */
export function settleNext(start: usize, end: usize, depth: u32, spare: usize): usize {
  let stop = min(start + SETTLED_ENTRIES * ENTRY_BYTES, end)
  while (stop < end && prefixOf(stop) === prefixOf(stop - ENTRY_BYTES)) stop += ENTRY_BYTES
  settleTies(start, stop, depth, spare)
  return stop
}

/**
 * `spare` has room for a copy of the entries. Its end is a stack of the ties to be settled, since long keys
 * would overflow recursion. A tie takes less room on the stack than its entries would in the copy, so the
 * two never meet.
 */
function settleTies(start: usize, end: usize, depth: u32, spare: usize): void {
  const bottom = spare + (end - start)
  let top = pushTies(start, end, depth + 4, bottom)
  while (top < bottom) {
    const tieStart = load<u32>(top)
    const tieEnd = load<u32>(top, 4)
    const tieDepth = load<u32>(top, 8)
    top += 12
    const goesOn = loadPrefixes(tieStart, tieEnd, tieDepth)
    sortByPrefix(tieStart, tieEnd, spare)
    if (goesOn) top = pushTies(tieStart, tieEnd, tieDepth + 4, top)
  }
}

function pushTies(start: usize, end: usize, nextDepth: u32, stack: usize): usize {
  let top = stack
  for (let first = start, last = start; first < end; first = last) {
    while (last < end && prefixOf(last) === prefixOf(first)) last += ENTRY_BYTES
    if (last - first > MAX_BY_COMPARISON * ENTRY_BYTES) {
      top -= 12
      store<u32>(top, first)
      store<u32>(top, last, 4)
      store<u32>(top, nextDepth, 8)
    } else if (last - first > <u32>ENTRY_BYTES) sortByComparison(first, last)
  }
  return top
}

/** Returns false if every key has ended. They then differ only in trailing zeros, so lengths serve as prefixes. */
function loadPrefixes(start: usize, end: usize, depth: u32): bool {
  let longest: u32 = 0
  for (let entry = start; entry < end; entry += ENTRY_BYTES) {
    if (entry % 1024 === 0 || entry === start) prefetch(entry, min(end, (entry | 1023) + 1), ENTRY_BYTES, 0)
    setPrefix(entry, prefixAt(pairOf(entry), depth))
    longest = max(longest, keyBytesOf(pairOf(entry)))
  }
  if (longest > depth) return true
  for (let entry = start; entry < end; entry += ENTRY_BYTES) setPrefix(entry, keyBytesOf(pairOf(entry)))
  return false
}

function sortByComparison(start: usize, end: usize): void {
  for (let entry = start + ENTRY_BYTES; entry < end; entry += ENTRY_BYTES) {
    const pair = pairOf(entry)
    let to = entry
    for (; to > start; to -= ENTRY_BYTES) {
      const other = pairOf(to - ENTRY_BYTES)
      if (!isAfter(keyOf(other), keyBytesOf(other), keyOf(pair), keyBytesOf(pair))) break
      store<u32>(to, other)
    }
    store<u32>(to, pair)
  }
}

/** `spare` has room for a copy of the entries. */
export function sortByPrefix(start: usize, end: usize, spare: usize): void {
  if (end - start <= MAX_BY_INSERTION * ENTRY_BYTES) sortByInsertion(start, end)
  else sortByDigits(start, end, spare)
}

/** As one number, an entry orders by its prefix and then its address, so equal keys stay as they came. */
function sortByInsertion(start: usize, end: usize): void {
  for (let entry = start + ENTRY_BYTES; entry < end; entry += ENTRY_BYTES) {
    const moved = load<u64>(entry)
    let to = entry
    for (; to > start && load<u64>(to - ENTRY_BYTES) > moved; to -= ENTRY_BYTES) {
      store<u64>(to, load<u64>(to - ENTRY_BYTES))
    }
    store<u64>(to, moved)
  }
}

/** Least significant byte first, passing over any byte on which all agree. */
function sortByDigits(start: usize, end: usize, spare: usize): void {
  const bytes = <u32>(end - start)
  memory.fill(COUNTS, 0, 4 * 256 * 4)
  for (let entry = start; entry < end; entry += ENTRY_BYTES) {
    claim(bucketOf(entry, 0))
    claim(bucketOf(entry, 1))
    claim(bucketOf(entry, 2))
    claim(bucketOf(entry, 3))
  }
  let from = start
  for (let digit: u32 = 0; digit < 4; digit++) {
    if (load<u32>(bucketOf(from, digit)) === bytes) continue
    const to = from === start ? spare : start
    scatter(from, from + bytes, digit, to)
    from = to
  }
  if (from !== start) memory.copy(start, spare, bytes)
}

function scatter(start: usize, end: usize, digit: u32, to: usize): void {
  const buckets = COUNTS + digit * 1024
  for (let bucket = buckets, next = to; bucket < buckets + 1024; bucket += 4) {
    const bytes = load<u32>(bucket)
    store<u32>(bucket, next)
    next += bytes
  }
  for (let entry = start; entry < end; entry += ENTRY_BYTES) {
    store<u64>(claim(bucketOf(entry, digit)), load<u64>(entry))
  }
}

function bucketOf(entry: usize, digit: u32): usize {
  return COUNTS + digit * 1024 + <u32>load<u8>(entry + digit, 4) * 4
}

/** Moves a bucket on by one entry, and returns where it was. */
function claim(bucket: usize): u32 {
  const before = load<u32>(bucket)
  store<u32>(bucket, before + ENTRY_BYTES)
  return before
}

/** Four bytes of a key, with zeros past its end, as a number that sorts as they do. */
function prefixAt(pair: usize, depth: u32): u32 {
  const start = min(depth, keyBytesOf(pair))
  const keptBits = <u64>min<u32>(keyBytesOf(pair) - start, 4) * 8
  return bswap(load<u32>(keyOf(pair) + start) & <u32>(((<u64>1) << keptBits) - 1))
}

export function pairOf(entry: usize): u32 {
  return load<u32>(entry)
}

function prefixOf(entry: usize): u32 {
  return load<u32>(entry, 4)
}

function setPrefix(entry: usize, prefix: u32): void {
  store<u32>(entry, prefix, 4)
}
