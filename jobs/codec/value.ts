// Values as bytes: a tag and a body. An absent value takes no bytes, and an outermost string or
// Uint8Array has no length, since its end is known.

import { Buffer } from 'node:buffer'
import { types } from 'node:util'
import { asBuffer, ByteReader, copyOf, malformed, readText } from './byte-reader.ts'
import type { ByteWriter } from './byte-writer.ts'
import { Decimal } from './decimal.ts'
import { BYTES, STRING } from './key.ts'
import { kindOf, MAX_NESTING, tooDeep } from './messages.ts'
import { propertyNamesOf } from './properties.ts'

const UNDEFINED = 0
const NULL = 1
const FALSE = 2
const TRUE = 3
/** Followed by eight little-endian bytes, so a combiner can change it in place. */
export const FLOAT = 4
export const VARINT = 5
const BIGINT = 6
const ARRAY = 9
const OBJECT = 10
const BARE_OBJECT = 11
const DATE = 12
const MAP = 13
const SET = 14
/** Has the same layout as BYTES. */
export const BUFFER = 15
/** A typed array's tag is this plus its type's index in TYPED_ARRAYS. */
const TYPED_ARRAY = 16
// Version 2 of the codec added the rest.
const DECIMAL = 32
/** Followed by an array, a Map, a Set, a Date or a typed array, and then by fields as in an OBJECT. */
const WITH_PROPERTIES = 33

const TYPED_ARRAYS = [
  Int8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
]

/** Appends a value. If it throws, the writer may hold part of it. */
export function encodeValue(value: unknown, writer: ByteWriter): void {
  if (value === undefined) return
  if (typeof value === 'string') {
    writer.writeByte(STRING)
    writer.writeText(value)
  } else writeValue(value, writer, 0)
}

function writeValue(value: unknown, writer: ByteWriter, depth: number): void {
  if (typeof value === 'number') writeNumber(value, writer)
  else if (typeof value === 'string' || typeof value === 'bigint') {
    writer.writeByte(typeof value === 'string' ? STRING : BIGINT)
    writeSizedText(String(value), writer)
  } else if (typeof value === 'boolean') writer.writeByte(value ? TRUE : FALSE)
  else if (value === null) writer.writeByte(NULL)
  else if (value === undefined) writer.writeByte(UNDEFINED)
  else if (value instanceof Uint8Array) {
    writer.writeByte(value instanceof Buffer ? BUFFER : BYTES)
    if (depth > 0) writer.writeUint32(value.length)
    writer.write(value)
  } else if (typeof value === 'object') writeObject(value, writer, depth)
  else throw unencodable(value)
}

function writeNumber(value: number, writer: ByteWriter): void {
  const whole = Object.is(value >>> 0, value)
  writer.writeByte(whole ? VARINT : FLOAT)
  if (whole) writer.writeVarint(value)
  else writer.writeFloat64(value)
}

function writeSizedText(text: string, writer: ByteWriter): void {
  writer.writeUint32(0)
  const start = writer.length
  writer.writeText(text)
  writer.view.setUint32(start - 4, writer.length - start, true)
}

function writeObject(value: object, writer: ByteWriter, depth: number): void {
  if (depth === MAX_NESTING) throw tooDeep('value')
  const prototype = Object.getPrototypeOf(value)
  if (Array.isArray(value)) writeBuiltIn(value, prototype, writer, depth)
  else if (prototype === Object.prototype || prototype === null || isGuard(prototype)) {
    writer.writeByte(prototype ? OBJECT : BARE_OBJECT)
    writeFields(value, Object.keys(value), writer, depth)
  } else if (value instanceof Decimal) {
    writer.writeByte(DECIMAL)
    writeSizedText(value.text, writer)
    writer.codecVersion = 2
  } else writeBuiltIn(value, prototype, writer, depth)
}

function writeFields(value: object, names: readonly string[], writer: ByteWriter, depth: number): void {
  writer.writeVarint(names.length)
  for (const name of names) {
    writeSizedText(name, writer)
    writeValue((value as Record<string, unknown>)[name], writer, depth + 1)
  }
}

function writeBuiltIn(value: object, prototype: object, writer: ByteWriter, depth: number): void {
  const names = propertyNamesOf(value)
  if (names.length > 0) writer.writeByte(WITH_PROPERTIES)
  writeContents(value, prototype, writer, depth)
  if (names.length === 0) return
  writeFields(value, names, writer, depth)
  writer.codecVersion = 2
}

function writeContents(value: object, prototype: object, writer: ByteWriter, depth: number): void {
  if (Array.isArray(value)) writeList(ARRAY, value, writer, depth)
  else if (prototype === Set.prototype) writeList(SET, [...(value as Set<unknown>)], writer, depth)
  else if (prototype === Map.prototype)
    writeList(MAP, [...(value as Map<unknown, unknown>)].flat(), writer, depth)
  else if (prototype === Date.prototype) {
    writer.writeByte(DATE)
    writer.writeFloat64((value as Date).getTime())
  } else writeTypedArray(value, writer)
}

/** A CSV row is a plain object but for its prototype, a proxy that catches misspelt columns. */
function isGuard(prototype: object): boolean {
  return types.isProxy(prototype) && prototype.constructor === Object
}

function writeList(tag: number, elements: unknown[], writer: ByteWriter, depth: number): void {
  writer.writeByte(tag)
  writer.writeVarint(elements.length)
  for (const element of elements) writeValue(element, writer, depth + 1)
}

function writeTypedArray(value: object, writer: ByteWriter): void {
  const kind = TYPED_ARRAYS.findIndex((type) => Object.getPrototypeOf(value) === type.prototype)
  if (kind < 0) throw unencodable(value)
  const { buffer, byteOffset, byteLength } = value as ArrayBufferView
  writer.writeByte(TYPED_ARRAY + kind)
  writer.writeUint32(byteLength)
  writer.write(new Uint8Array(buffer, byteOffset, byteLength))
}

function unencodable(value: unknown): Error {
  return new TypeError(
    `A value cannot hold ${kindOf(value)}: use keys, plain objects, arrays, Dates, Maps, Sets and typed arrays`,
  )
}

/** The value shares no memory with `bytes`. Throws on what is not a value. */
export function decodeValue(bytes: Uint8Array, start: number, end: number): unknown {
  if (start === end) return undefined
  if (bytes[start] === STRING) return readText(asBuffer(bytes), start + 1, end)
  const reader = new ByteReader(asBuffer(bytes), start, end)
  const value = readValue(reader, 0)
  if (reader.position !== end) throw malformed()
  return value
}

function readValue(reader: ByteReader, depth: number): unknown {
  const tag = reader.byte()
  switch (tag) {
    case VARINT:
      return reader.varint()
    case FLOAT:
      return reader.bytes.readDoubleLE(reader.take(8))
    case STRING:
      return readSizedText(reader)
    case UNDEFINED:
      return undefined
    case NULL:
      return null
    case FALSE:
    case TRUE:
      return tag === TRUE
    case BIGINT:
      return BigInt(readSizedText(reader))
    case BYTES:
    case BUFFER: {
      const start = reader.take(depth > 0 ? reader.uint32() : reader.end - reader.position)
      const bytes = reader.bytes.subarray(start, reader.position)
      return tag === BUFFER ? Buffer.from(bytes) : new Uint8Array(bytes)
    }
    case DECIMAL:
      return new Decimal(readSizedText(reader))
    case WITH_PROPERTIES:
      return readFields(readObject(reader.byte(), reader, depth) as Record<string, unknown>, reader, depth)
    default:
      return readObject(tag, reader, depth)
  }
}

function readSizedText(reader: ByteReader): string {
  const start = reader.take(reader.uint32())
  return readText(reader.bytes, start, reader.position)
}

function readObject(tag: number, reader: ByteReader, depth: number): object {
  if (depth === MAX_NESTING) throw malformed()
  if (tag === ARRAY) return readList(reader, depth)
  if (tag === OBJECT) return readFields({}, reader, depth)
  if (tag === BARE_OBJECT) return readFields(Object.create(null), reader, depth)
  if (tag === SET) return new Set(readList(reader, depth))
  if (tag === DATE) return new Date(reader.bytes.readDoubleLE(reader.take(8)))
  if (tag === MAP) {
    const flat = readList(reader, depth)
    const map = new Map<unknown, unknown>()
    for (let i = 0; i < flat.length; i += 2) map.set(flat[i], flat[i + 1])
    return map
  }
  const TypedArray = TYPED_ARRAYS[tag - TYPED_ARRAY]
  if (!TypedArray) throw malformed()
  const start = reader.take(reader.uint32())
  return new TypedArray(copyOf(reader.bytes, start, reader.position).buffer)
}

function readList(reader: ByteReader, depth: number): unknown[] {
  const elements: unknown[] = []
  for (let left = reader.varint(); left > 0; left--) elements.push(readValue(reader, depth + 1))
  return elements
}

function readFields(object: Record<string, unknown>, reader: ByteReader, depth: number): object {
  for (let left = reader.varint(); left > 0; left--) {
    const name = readSizedText(reader)
    const value = readValue(reader, depth + 1)
    // Assigning to `__proto__` would change the prototype and lose the field.
    if (name !== '__proto__') object[name] = value
    else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true })
  }
  return object
}
