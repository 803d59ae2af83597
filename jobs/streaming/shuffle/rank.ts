// KeyFieldBasedComparator as an encoding: a key's rank is bytes that sort as the comparator sorts the key.
// So fields are found once a pair and not once a comparison, and the engine's radix sort does the rest.

import type { ByteWriter } from '../../codec/index.ts'
import type { TextPair } from '../lines.ts'
import type { KeyFields } from '../spec.ts'
import { FieldFinder } from './key-fields.ts'
import { END, writeTerminated } from './terminated.ts'

const MISSING = 0
const NEGATIVE = 1
const PRESENT = 2
const [MINUS, POINT, ZERO, NINE] = Buffer.from('-.09')
const MANY_DIGITS = 0xff

export type Ranker = (pair: TextPair, out: ByteWriter) => void

export function ranker({ separator, specs }: KeyFields): Ranker {
  const finder = new FieldFinder(separator)
  return ({ bytes, view, keyStart, keyEnd }, out) => {
    for (const spec of specs) {
      const from = out.length
      if (!finder.find(spec, bytes, keyStart, keyEnd)) out.writeByte(MISSING)
      else if (spec.numeric) writeNumber(bytes, finder.start, finder.end, out)
      else {
        out.writeByte(PRESENT)
        writeTerminated(view, finder.start, finder.end, out)
      }
      if (spec.reverse) invert(out, from)
    }
  }
}

/** Writes the sign, digit count and digits of the decimal that the bytes start with. No decimal counts as zero. */
function writeNumber(bytes: Buffer, start: number, end: number, out: ByteWriter): void {
  const hasMinus = start < end && bytes[start] === MINUS
  let first = hasMinus ? start + 1 : start
  while (first < end && bytes[first] === ZERO) first++
  const point = digitsEnd(bytes, first, end)
  let last = point < end && bytes[point] === POINT ? digitsEnd(bytes, point + 1, end) : point
  while (last > point && bytes[last - 1] <= ZERO) last--

  const isNegative = hasMinus && last > first
  out.writeByte(isNegative ? NEGATIVE : PRESENT)
  const from = out.length
  writeCount(point - first, out)
  for (let at = first; at < last; at++) out.writeByte(bytes[at])
  out.writeByte(END)
  if (isNegative) invert(out, from)
}

function digitsEnd(bytes: Buffer, start: number, end: number): number {
  let at = start
  while (at < end && bytes[at] >= ZERO && bytes[at] <= NINE) at++
  return at
}

function writeCount(digits: number, out: ByteWriter): void {
  out.writeByte(Math.min(digits, MANY_DIGITS))
  if (digits < MANY_DIGITS) return
  for (let shift = 24; shift >= 0; shift -= 8) out.writeByte(digits >> shift)
}

/** No rank is a prefix of another, so inverting its bytes reverses its order. */
function invert({ bytes, length }: ByteWriter, from: number): void {
  for (let at = from; at < length; at++) bytes[at] ^= 0xff
}
