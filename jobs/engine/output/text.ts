// The 'text' and 'raw' outputs. Strings and bytes are copied from their encoded form, never decoded.

import {
  BUFFER,
  BYTES,
  type ByteWriter,
  FLOAT,
  isSurrogateAt,
  kindOf,
  STRING,
  show,
} from '../../codec/index.ts'
import { checkText, toJson } from '../../formats/index.ts'
import type { Pair } from '../shuffle/pair.ts'

const TAB = 0x09
const LF = 0x0a
const POWERS_OF_TEN = Int32Array.from({ length: 10 }, (_, power) => 10 ** power)

const isBare = (tag: number): boolean => tag === STRING || tag === BYTES || tag === BUFFER

export function writeText(pair: Pair, out: ByteWriter): void {
  const { bytes, keyStart, keyEnd, valueEnd } = pair
  const hasValue = valueEnd > keyEnd
  if (isBare(bytes[keyStart])) copyField(pair, keyStart, keyEnd, !hasValue, out)
  else writeKeyFields(pair, out)
  if (hasValue) {
    out.writeByte(TAB)
    if (isBare(bytes[keyEnd])) copyField(pair, keyEnd, valueEnd, true, out)
    else if (bytes[keyEnd] === FLOAT) writeNumber(pair.view.getFloat64(keyEnd + 1, true), out)
    else writeField(pair.value(), pair, out)
  }
  out.writeByte(LF)
}

function writeKeyFields(pair: Pair, out: ByteWriter): void {
  const key = pair.key()
  const fields = Array.isArray(key) ? key : [key]
  for (let i = 0; i < fields.length; i++) {
    if (i > 0) out.writeByte(TAB)
    writeField(fields[i], pair, out)
  }
}

function writeField(field: unknown, pair: Pair, out: ByteWriter): void {
  const start = out.length
  if (typeof field === 'number') writeNumber(field, out)
  else if (typeof field === 'string') {
    out.writeText(field)
    checkField(pair, out, start, STRING, false)
  } else if (field instanceof Uint8Array) {
    out.write(field)
    checkField(pair, out, start, BYTES, false)
  } else out.writeText(typeof field === 'bigint' ? String(field) : toJson(field))
}

/** Counts are most of what jobs write, and making a string of each would take longer than the rest. */
function writeNumber(value: number, out: ByteWriter): void {
  if (value < 0 || (value | 0) !== value) {
    out.writeText(String(value))
    return
  }
  out.reserve(10)
  const { bytes, length: start } = out
  const whole = value | 0
  // A number of this many bits has either `fewest` digits or one more.
  const fewest = ((32 - Math.clz32(whole | 1)) * 1233) >> 12
  const end = start + fewest + ((POWERS_OF_TEN[fewest] - 1 - (whole | 1)) >>> 31)
  for (let at = end - 1, rest = whole; at >= start; at--, rest = (rest / 10) | 0)
    bytes[at] = 0x30 + (rest % 10)
  out.length = end
}

/** Copies what follows the tag at `start`. Only a field with a control or non-ASCII byte needs `checkField`. */
function copyField(pair: Pair, start: number, end: number, allowsTab: boolean, out: ByteWriter): void {
  out.reserve(end - start)
  const source = pair.view
  const { view, length: first } = out
  const from = start + 1
  const count = end - from
  let unusual = 0
  if (count < 4) {
    for (let i = 0; i < count; i++) {
      const byte = source.getUint8(from + i)
      view.setUint8(first + i, byte)
      unusual |= byte | (byte - 0x0b)
    }
  } else {
    // The last four bytes go first, so that no loop over single bytes is needed.
    for (let i = count - 4, next = 0; next < count; i = next, next += 4) {
      const word = source.getInt32(from + i, true)
      view.setInt32(first + i, word, true)
      unusual |= word | (word - 0x0b0b_0b0b)
    }
  }
  out.length = first + count
  if (unusual & 0x8080_8080) checkField(pair, out, first, pair.bytes[start], allowsTab)
}

/** Refuses a field, just written at `start`, that would not read back as it was. */
function checkField(pair: Pair, out: ByteWriter, start: number, tag: number, allowsTab: boolean): void {
  const { bytes, length } = out
  for (let at = start; at < length; at++) {
    if (bytes[at] === LF) throw unwritable(pair, 'a line break')
    if (bytes[at] === TAB && !allowsTab) throw unwritable(pair, 'a tab in its key')
    if (tag === STRING && isSurrogateAt(bytes, at)) throw unwritable(pair, 'half of a surrogate pair')
  }
}

function unwritable(pair: Pair, fault: string): Error {
  return new Error(
    `The pair with the key ${show(pair.key())} has ${fault}, which text output cannot keep; use output: 'jsonl'`,
  )
}

export function writeRaw(pair: Pair, out: ByteWriter): void {
  const { bytes, view, keyStart, keyEnd, valueEnd } = pair
  if (bytes[keyStart] === BYTES) out.writeRange(view, keyStart + 1, keyEnd)
  else writeRawField(pair.key(), out)
  if (valueEnd === keyEnd) return
  if (bytes[keyEnd] === BYTES || bytes[keyEnd] === BUFFER) out.writeRange(view, keyEnd + 1, valueEnd)
  else writeRawField(pair.value(), out)
}

function writeRawField(field: unknown, out: ByteWriter): void {
  if (typeof field === 'string') writeUtf8(field, out)
  else if (field !== null) {
    throw new TypeError(
      `Raw output takes bytes and strings, not ${kindOf(field)}; use output: 'text' or 'pairs'`,
    )
  }
}

export function writeUtf8(text: string, out: ByteWriter): void {
  if (typeof text !== 'string') throw new TypeError(`writeText takes a string, not ${kindOf(text)}`)
  checkText(text)
  out.writeText(text)
}
