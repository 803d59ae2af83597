// Keys as bytes that compare as the keys do. A key is a tag, which orders the types, and a body.
// The outermost key's end is known, so it is written bare. Inside an array, strings, bytes and arrays
// end with END, which sorts below every tag, and a zero byte within them is followed by ESCAPE.

import { asBuffer, ByteReader, copyOf, floatBytes, malformed, readText } from './byte-reader.ts'
import type { ByteWriter } from './byte-writer.ts'
import { compareNumerics, Decimal } from './decimal.ts'
import { kindOf, MAX_NESTING, tooDeep } from './messages.ts'

export type Key = null | boolean | number | bigint | Decimal | string | Uint8Array | readonly Key[]

const END = 0
const NULL = 1
const FALSE = 2
const TRUE = 3
const NUMBER = 4
/** Version 1 wrote bigints under these two tags, after all numbers. They are only read, from stored data. */
const NEGATIVE_BIGINT = 5
const BIGINT = 6
/** Keys and values share these two tags, and when outermost both are followed by the bare bytes. */
export const STRING = 7
export const BYTES = 8
const ARRAY = 9
/** Follows a number's bytes in a bigint or a Decimal. It sorts above every tag, and so above that number in an array. */
const DIGITS = 0xfe
const ESCAPE = 0xff
/** These end the digits, sort below any of them, and tell the type. */
const BIGINT_END = 0
const DECIMAL_END = 1

/** Appends a key. If it throws, the writer may hold part of it. */
export function encodeKey(key: unknown, writer: ByteWriter): void {
  if (typeof key === 'string') {
    writer.writeByte(STRING)
    writer.writeText(key)
  } else writeKey(key, writer, 0)
}

function writeKey(key: unknown, writer: ByteWriter, depth: number): void {
  if (typeof key === 'string' || key instanceof Uint8Array) writeSequence(key, writer, depth)
  else if (typeof key === 'number') writeNumber(key, writer)
  else if (Array.isArray(key)) writeArray(key, writer, depth)
  else if (typeof key === 'boolean') writer.writeByte(key ? TRUE : FALSE)
  else if (typeof key === 'bigint' || key instanceof Decimal) writeExact(key, writer)
  else if (key === null) writer.writeByte(NULL)
  else {
    throw new TypeError(
      `A key cannot ${depth === 0 ? 'be' : 'contain'} ${kindOf(key)}: ` +
        'use null, a boolean, a number, a bigint, a string, a Uint8Array, or an array of these',
    )
  }
}

function writeSequence(key: string | Uint8Array, writer: ByteWriter, depth: number): void {
  writer.writeByte(typeof key === 'string' ? STRING : BYTES)
  const start = writer.length
  if (typeof key === 'string') writer.writeText(key)
  else writer.write(key)
  if (depth === 0) return
  escapeZeros(writer, start)
  writer.writeByte(END)
}

function escapeZeros(writer: ByteWriter, start: number): void {
  let first = start
  while (first < writer.length && writer.bytes[first] !== 0) first++
  if (first === writer.length) return
  const rest = copyOf(writer.bytes, first, writer.length)
  writer.length = first
  for (const byte of rest) {
    writer.writeByte(byte)
    if (byte === 0) writer.writeByte(ESCAPE)
  }
}

/** Big-endian floats sort as numbers once the sign bit is flipped, and for negatives every bit. */
function writeNumber(key: number, writer: ByteWriter): void {
  if (Number.isNaN(key)) floatBytes.setBigUint64(0, 0x7ff8_0000_0000_0000n)
  else floatBytes.setFloat64(0, key === 0 ? 0 : key)
  const flip = key < 0 ? -1 : 0
  writer.writeByte(NUMBER)
  writer.reserve(8)
  writer.view.setInt32(writer.length, floatBytes.getInt32(0) ^ (flip | 0x8000_0000))
  writer.view.setInt32(writer.length + 4, floatBytes.getInt32(4) ^ flip)
  writer.length += 8
}

/**
 * A bigint or a Decimal starts as the greatest number that is not above it, which puts it in its place among numbers.
 * Then come DIGITS, the count of digits before the point, all the digits and an end, inverted for negatives.
 */
function writeExact(key: bigint | Decimal, writer: ByteWriter): void {
  const nearest = Number(key)
  writeNumber(nearest, writer)
  if (!(typeof key === 'bigint' && Number.isSafeInteger(nearest)) && compareNumerics(nearest, key) > 0) {
    const at = writer.length - 8
    writer.view.setBigUint64(at, writer.view.getBigUint64(at) - 1n)
  }
  const text = String(key)
  const isNegative = text.startsWith('-')
  const [whole, fraction = ''] = text.slice(Number(isNegative)).split('.')
  writer.writeByte(DIGITS)
  const start = writer.length
  writer.writeUint32(0)
  writer.view.setUint32(start, whole.length)
  writer.writeText(whole + fraction)
  writer.writeByte(typeof key === 'bigint' ? BIGINT_END : DECIMAL_END)
  if (isNegative) for (let at = start; at < writer.length; at++) writer.bytes[at] ^= 0xff
  writer.codecVersion = 2
}

function writeArray(key: unknown[], writer: ByteWriter, depth: number): void {
  if (depth === MAX_NESTING) throw tooDeep('key')
  writer.writeByte(ARRAY)
  for (const element of key) writeKey(element, writer, depth + 1)
  if (depth > 0) writer.writeByte(END)
}

/** The key shares no memory with `bytes`. Throws on what is not a key. */
export function decodeKey(bytes: Uint8Array, start: number, end: number): Key {
  if (start < end && bytes[start] === STRING) return readText(asBuffer(bytes), start + 1, end)
  if (start < end && bytes[start] === BYTES) return copyOf(bytes, start + 1, end)
  const reader = new ByteReader(asBuffer(bytes), start, end)
  const key = readKey(reader, 0)
  if (reader.position !== end) throw malformed()
  return key
}

function readKey(reader: ByteReader, depth: number): Key {
  const tag = reader.byte()
  switch (tag) {
    case NULL:
      return null
    case FALSE:
    case TRUE:
      return tag === TRUE
    case NUMBER:
      return readNumeric(reader)
    case NEGATIVE_BIGINT:
    case BIGINT:
      return readOldBigint(reader, tag === BIGINT ? 0 : -1)
    case STRING:
    case BYTES:
      return readSequence(reader, tag)
    case ARRAY:
      return readArray(reader, depth)
    default:
      throw malformed()
  }
}

function readNumeric(reader: ByteReader): number | bigint | Decimal {
  const at = reader.take(8)
  const high = reader.bytes.readInt32BE(at)
  const flip = high < 0 ? 0 : -1
  if (hasDigits(reader)) return readExact(reader, flip & 0xff)
  floatBytes.setInt32(0, high ^ (flip | 0x8000_0000))
  floatBytes.setInt32(4, reader.bytes.readInt32BE(at + 4) ^ flip)
  return floatBytes.getFloat64(0)
}

function hasDigits({ bytes, position, end }: ByteReader): boolean {
  return position < end && bytes[position] === DIGITS
}

function readExact(reader: ByteReader, flip: number): bigint | Decimal {
  reader.take(1)
  const wholeDigits = reader.bytes.readInt32BE(reader.take(4)) ^ (flip ? -1 : 0)
  let text = flip ? '-' : ''
  let byte = reader.byte() ^ flip
  for (let count = 0; byte > DECIMAL_END; byte = reader.byte() ^ flip) {
    if (byte < 0x30 || byte > 0x39) throw malformed()
    if (count++ === wholeDigits) text += '.'
    text += byte - 0x30
  }
  return byte === BIGINT_END ? BigInt(text) : new Decimal(text)
}

function readOldBigint(reader: ByteReader, flip: number): bigint {
  const start = reader.take((reader.bytes.readInt32BE(reader.take(4)) ^ flip) >>> 0)
  const body = copyOf(reader.bytes, start, reader.position).map((byte) => byte ^ flip)
  const magnitude = BigInt(`0x0${asBuffer(body).toString('hex')}`)
  return flip ? -magnitude : magnitude
}

function readSequence(reader: ByteReader, tag: number): string | Uint8Array {
  let { bytes, position: start } = reader
  const escaped = skipSequence(reader)
  let end = reader.position - 1
  if (escaped) {
    bytes = asBuffer(copyOf(bytes, start, end).filter((_, i, all) => all[i - 1] !== 0))
    start = 0
    end = bytes.length
  }
  return tag === STRING ? readText(bytes, start, end) : copyOf(bytes, start, end)
}

/** Moves past the END of a string or of bytes, and says whether there was an escape on the way. */
function skipSequence(reader: ByteReader): boolean {
  for (let escaped = false; ; escaped = true) {
    while (reader.byte() !== END);
    if (reader.position === reader.end || reader.bytes[reader.position] !== ESCAPE) return escaped
    reader.position++
  }
}

function readArray(reader: ByteReader, depth: number): Key[] {
  if (depth === MAX_NESTING) throw malformed()
  const elements: Key[] = []
  while (reader.position < reader.end && reader.bytes[reader.position] !== END) {
    elements.push(readKey(reader, depth + 1))
  }
  if (depth > 0) reader.take(1)
  return elements
}

/** The version of the codec that wrote a key's bigints, if it has any. The two give the same key different bytes. */
export function bigintVersionOf(bytes: Buffer, start: number, end: number): 1 | 2 | undefined {
  if (bytes[start] === STRING || bytes[start] === BYTES) return undefined
  const reader = new ByteReader(bytes, start, end)
  while (reader.position < end) {
    const tag = reader.byte()
    if (tag === NEGATIVE_BIGINT || tag === BIGINT) return 1
    if (tag === DIGITS) return 2
    if (tag === NUMBER) reader.take(8)
    else if (tag === STRING || tag === BYTES) skipSequence(reader)
  }
  return undefined
}

/** Where the first `count` elements of an array key end. The bytes up to there are that shorter key. */
export function prefixEnd(bytes: Buffer, start: number, end: number, count: number): number {
  const reader = new ByteReader(bytes, start + 1, end)
  for (let i = 0; i < count && reader.position < end; i++) {
    const tag = bytes[reader.position]
    if (tag === STRING || tag === BYTES) skipSequence(reader)
    else readKey(reader, 1)
  }
  return reader.position
}
