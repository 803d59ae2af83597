// Takes a value as it is now, as `emit` does, where the user's code may still hold it or may change it.

import { ByteWriter, decodeValue, encodeValue, propertyNamesOf } from '../../codec/index.ts'

/** Deeper than this, the codec takes over, and refuses what holds itself. */
const PLAIN_DEPTH = 8

const writer = new ByteWriter()

/** Arrays and plain objects are copied directly, which is several times quicker than by their encoding. */
export function cloneOf<Value>(value: Value, depth = 0): Value {
  if (typeof value !== 'object' || value === null) return value
  if (depth === PLAIN_DEPTH) return recoded(value).copy
  if (Array.isArray(value) && propertyNamesOf(value).length === 0)
    return value.map((element) => cloneOf(element, depth + 1)) as Value
  if (Object.getPrototypeOf(value) !== Object.prototype) return recoded(value).copy
  const copy = { ...value }
  for (const name in copy) copy[name] = cloneOf(copy[name], depth + 1)
  return copy
}

/** A copy that is fit to be kept: it is known to be a value, and none of its strings is a slice of a large one. */
export function recoded<Value>(value: Value): { copy: Value; bytes: number } {
  writer.length = 0
  encodeValue(value, writer)
  return { copy: decodeValue(writer.bytes, 0, writer.length) as Value, bytes: writer.length }
}
