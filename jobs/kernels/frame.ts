// Gathers sorted pairs into the body of a frame, laid out as run-writer.ts describes.

import { copy, prefetch } from './bytes'
import { ENTRY_BYTES, HEADER_BYTES, PREFETCH_BYTES } from './layout'
import { keyBytesOf, keyOf, valueBytesOf } from './pair'
import { pairOf } from './sort'

let bodyEnd: usize = 0

/** Copies the entries' pairs to `body`, for as long as they fit in `room`. Returns the next entry. */
export function gather(start: usize, end: usize, body: usize, room: u32): usize {
  let entry = start
  let to = body
  for (; entry < end; entry += ENTRY_BYTES) {
    if ((entry - start) % PREFETCH_BYTES === 0) warm(entry, min(entry + PREFETCH_BYTES, end))
    const pair = pairOf(entry)
    const bytes = keyBytesOf(pair) + valueBytesOf(pair)
    if (to - body + bytes > room) break
    to = writeVarint(writeVarint(to, keyBytesOf(pair)), valueBytesOf(pair))
    copy(to, keyOf(pair), bytes)
    to += bytes
  }
  bodyEnd = to
  return entry
}

/** Where the last `gather` stopped writing. */
export function gatheredEnd(): usize {
  return bodyEnd
}

/** Brings the entries' pairs into the cache. Pairs tend to be alike in size, so the first stands for all. */
export function warm(start: usize, end: usize): void {
  const first = pairOf(start)
  const last = min<u32>(HEADER_BYTES + keyBytesOf(first) + valueBytesOf(first), 192)
  for (let offset: u32 = 0; offset < last; offset += 64) prefetch(start, end, ENTRY_BYTES, offset)
  prefetch(start, end, ENTRY_BYTES, last)
}

function writeVarint(start: usize, value: u32): usize {
  let to = start
  let rest = value
  for (; rest > 0x7f; rest >>= 7) store<u8>(to++, rest | 0x80)
  store<u8>(to, rest)
  return to + 1
}
