// Sorts pairs by key without moving them. It works on their offsets and, beside each, four bytes of its
// key: pairs are ordered by those, and each run that ties goes on to its next four. So a pair's own
// bytes, which are a cache miss away, are read once for each four that it takes to tell it apart.

import { compareBytes, prefixAt } from './pair.ts'

/** In the buffer, a pair starts with its key's length, its value's length, and its partition. */
export const HEADER_BYTES = 10
/** An offset and a prefix, and a spare of each. */
export const SORT_BYTES_PER_PAIR = 16

const MAX_BY_COMPARISON = 4
const MAX_BY_INSERTION = 48

export class RadixSorter {
  readonly offsets: Int32Array
  readonly prefixes: Int32Array
  private readonly spareOffsets: Int32Array
  private readonly sparePrefixes: Int32Array
  private readonly counts = new Int32Array(4 * 256)

  /** `room` has SORT_BYTES_PER_PAIR for each pair. */
  constructor(
    private readonly view: DataView,
    room: Int32Array,
  ) {
    const count = room.length / 4
    this.offsets = room.subarray(0, count)
    this.prefixes = room.subarray(count, 2 * count)
    this.spareOffsets = room.subarray(2 * count, 3 * count)
    this.sparePrefixes = room.subarray(3 * count)
  }

  /** Sorts a stretch whose keys agree before `depth`, and whose prefixes at `depth` are filled in. */
  sort(start: number, end: number, depth: number): void {
    // A stack of stretches, as start, end and depth, since long equal keys would overflow recursion.
    const pending: number[] = []
    this.sortByPrefix(start, end)
    this.findTies(start, end, depth + 4, pending)
    while (pending.length > 0) {
      const tieDepth = pending.pop() as number
      const tieEnd = pending.pop() as number
      const tieStart = pending.pop() as number
      const goesOn = this.loadPrefixes(tieStart, tieEnd, tieDepth)
      this.sortByPrefix(tieStart, tieEnd)
      if (goesOn) this.findTies(tieStart, tieEnd, tieDepth + 4, pending)
    }
  }

  private findTies(start: number, end: number, nextDepth: number, pending: number[]): void {
    const { prefixes } = this
    for (let first = start, last = start; first < end; first = last) {
      while (last < end && prefixes[last] === prefixes[first]) last++
      if (last - first > MAX_BY_COMPARISON) pending.push(first, last, nextDepth)
      else if (last - first > 1) this.sortByComparison(first, last)
    }
  }

  /** Keys that have all ended can differ only in trailing zeros, so their lengths settle it. */
  private loadPrefixes(start: number, end: number, depth: number): boolean {
    const { view, offsets, prefixes } = this
    let longest = 0
    for (let i = start; i < end; i++) {
      const keyStart = offsets[i] + HEADER_BYTES
      const keyBytes = view.getInt32(offsets[i], true)
      prefixes[i] = prefixAt(view, keyStart + depth, keyStart + keyBytes)
      longest = Math.max(longest, keyBytes)
    }
    if (longest > depth) return true
    for (let i = start; i < end; i++) prefixes[i] = view.getInt32(offsets[i], true)
    return false
  }

  private sortByComparison(start: number, end: number): void {
    const { offsets } = this
    for (let i = start + 1; i < end; i++) {
      const offset = offsets[i]
      let to = i
      for (; to > start && this.compare(offsets[to - 1], offset) > 0; to--) offsets[to] = offsets[to - 1]
      offsets[to] = offset
    }
  }

  private compare(a: number, b: number): number {
    const { view } = this
    const aKey = a + HEADER_BYTES
    const bKey = b + HEADER_BYTES
    return compareBytes(view, aKey, aKey + view.getInt32(a, true), view, bKey, bKey + view.getInt32(b, true))
  }

  private sortByPrefix(start: number, end: number): void {
    if (end - start <= MAX_BY_INSERTION) this.sortByInsertion(start, end)
    else this.sortByDigits(start, end)
  }

  private sortByInsertion(start: number, end: number): void {
    const { offsets, prefixes } = this
    for (let i = start + 1; i < end; i++) {
      const offset = offsets[i]
      const prefix = prefixes[i]
      let to = i
      for (; to > start && prefixes[to - 1] > prefix; to--) {
        offsets[to] = offsets[to - 1]
        prefixes[to] = prefixes[to - 1]
      }
      offsets[to] = offset
      prefixes[to] = prefix
    }
  }

  /** Least significant byte first, passing over any byte on which all agree. */
  private sortByDigits(start: number, end: number): void {
    const { counts, offsets, prefixes, spareOffsets, sparePrefixes } = this
    this.countDigits(start, end)
    const first = prefixes[start]
    let isInSpare = false
    for (let digit = 0; digit < 4; digit++) {
      if (counts[bucketOf(first, digit)] === end - start) continue
      if (isInSpare) this.scatter(start, end, digit, spareOffsets, sparePrefixes, offsets, prefixes)
      else this.scatter(start, end, digit, offsets, prefixes, spareOffsets, sparePrefixes)
      isInSpare = !isInSpare
    }
    if (!isInSpare) return
    offsets.set(spareOffsets.subarray(start, end), start)
    prefixes.set(sparePrefixes.subarray(start, end), start)
  }

  private countDigits(start: number, end: number): void {
    const { counts, prefixes } = this
    counts.fill(0)
    for (let i = start; i < end; i++) {
      const prefix = prefixes[i]
      counts[bucketOf(prefix, 0)]++
      counts[bucketOf(prefix, 1)]++
      counts[bucketOf(prefix, 2)]++
      counts[bucketOf(prefix, 3)]++
    }
  }

  private scatter(
    start: number,
    end: number,
    digit: number,
    offsets: Int32Array,
    prefixes: Int32Array,
    toOffsets: Int32Array,
    toPrefixes: Int32Array,
  ): void {
    const { counts } = this
    for (let bucket = digit * 256, next = start; bucket < (digit + 1) * 256; bucket++) {
      const count = counts[bucket]
      counts[bucket] = next
      next += count
    }
    for (let i = start; i < end; i++) {
      const prefix = prefixes[i]
      const to = counts[bucketOf(prefix, digit)]++
      toOffsets[to] = offsets[i]
      toPrefixes[to] = prefix
    }
  }
}

function bucketOf(prefix: number, digit: number): number {
  return digit * 256 + (((prefix ^ 0x8000_0000) >>> (digit * 8)) & 0xff)
}
