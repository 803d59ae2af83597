// Works on sixteen bytes at a time, since the CPU would mispredict the end of a loop over single bytes.
// These may read, and `copy` may write, up to fifteen bytes past the end.

/** The sixteen bytes at `start`, with zeros after the first `count`. */
function chunkAt(start: usize, count: u32): v128 {
  const lanes = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
  const kept = i8x16.lt_s(lanes, i8x16.splat(<i8>min<u32>(count, 16)))
  return v128.and(v128.load(start), kept)
}

export function copy(to: usize, from: usize, count: u32): void {
  for (let i: u32 = 0; i < count; i += 16) v128.store(to + i, v128.load(from + i))
}

export function areEqual(a: usize, b: usize, count: u32): bool {
  for (let i: u32 = 0; i < count; i += 16) {
    if (v128.any_true(v128.xor(chunkAt(a + i, count - i), chunkAt(b + i, count - i)))) return false
  }
  return true
}

export function isAfter(a: usize, aCount: u32, b: usize, bCount: u32): bool {
  const shared = min(aCount, bCount)
  for (let i: u32 = 0; i < shared; i += 16) {
    const differences = i8x16.bitmask(i8x16.ne(v128.load(a + i), v128.load(b + i)))
    if (differences === 0) continue
    const first = i + ctz(differences)
    if (first < shared) return load<u8>(a + first) > load<u8>(b + first)
  }
  return aCount > bCount
}

export function hash(start: usize, count: u32): u32 {
  let state = mix(<u64>count)
  for (let i: u32 = 0; i < count; i += 16) {
    const chunk = chunkAt(start + i, count - i)
    state = mix(mix(state ^ i64x2.extract_lane(chunk, 0)) ^ i64x2.extract_lane(chunk, 1))
  }
  return <u32>(mix(state) >> 32)
}

function mix(word: u64): u64 {
  const product = word * (((<u64>0x9e37_79b9) << 32) | 0x7f4a_7c15)
  return product ^ (product >> 32)
}

/** Written only so that the compilers keep the loads that warm the cache. */
const SINK = memory.data(4)

/** Reads a byte at each of a list of addresses, and nothing else, so that the cache misses overlap. */
export function prefetch(addresses: usize, end: usize, step: u32, offset: u32): void {
  let touched: u32 = 0
  for (let at = addresses; at < end; at += step) touched ^= load<u8>(load<u32>(at) + offset)
  store<u32>(SINK, touched)
}

/** The same, for spans that may straddle two cache lines. */
export function prefetchSpans(addresses: usize, end: usize, step: u32, bytes: u32): void {
  let touched: u32 = 0
  for (let at = addresses; at < end; at += step) {
    touched ^= load<u8>(load<u32>(at)) ^ load<u8>(load<u32>(at) + bytes)
  }
  store<u32>(SINK, touched)
}
