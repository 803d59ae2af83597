// Writes the values that have no identity. wire.ts has the layout.

import { types } from 'node:util'
import type { ByteWriter } from '../codec/byte-writer.ts'
import { type Decimal, isDecimalPrototype } from '../codec/decimal.ts'
import type { Aliases } from './contract.ts'
import { isObject } from './heap.ts'
import { Value, writeSized } from './wire.ts'

export function hasIdentity(value: unknown): value is object | symbol {
  return typeof value === 'symbol' || (isObject(value) && !isDecimal(value))
}

/** `aliases` has the longest paths first, since one may start with another. */
export function writePrimitive(writer: ByteWriter, value: unknown, aliases: Aliases): void {
  if (typeof value === 'number') writeNumber(writer, value)
  else if (typeof value === 'string') writeString(writer, value, aliases)
  else if (typeof value === 'bigint') writeTagged(writer, Value.bigint, value.toString())
  else if (isDecimal(value)) writeTagged(writer, Value.decimal, value.text)
  else writer.writeByte(Value[String(value) as 'undefined' | 'null' | 'false' | 'true'])
}

export function writeTagged(writer: ByteWriter, tag: number, text: string): void {
  writer.writeByte(tag)
  writeSized(writer, text)
}

function writeNumber(writer: ByteWriter, value: number): void {
  const isInteger = Object.is(value >>> 0, value)
  writer.writeByte(isInteger ? Value.integer : Value.float)
  if (isInteger) writer.writeVarint(value)
  // NaNs can differ in their bits, and equal values must give equal bytes.
  else writer.writeFloat64(Number.isNaN(value) ? Number.NaN : value)
}

function writeString(writer: ByteWriter, text: string, aliases: Aliases): void {
  for (const [name, path] of aliases) {
    if (!text.includes(path)) continue
    const pieces = text.split(path)
    writeTagged(writer, Value.aliased, name)
    writer.writeVarint(pieces.length)
    for (const piece of pieces) writeString(writer, piece, aliases)
    return
  }
  writeTagged(writer, Value.string, text)
}

/** Unlike `instanceof`, it runs no proxy's trap. */
function isDecimal(value: unknown): value is Decimal {
  const prototype = isObject(value) && !types.isProxy(value) && Object.getPrototypeOf(value)
  return prototype && !types.isProxy(prototype) && isDecimalPrototype(prototype)
}
