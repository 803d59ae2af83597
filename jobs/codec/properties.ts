// The properties that an array, a Map, a Set, a Date or a typed array has beside its contents, as a RegExp match has.

import { isDeepStrictEqual, types } from 'node:util'

/** Listing keys makes a string of every index. A typed array this long is sooner compared with a bare view of itself. */
const LONG = 128
const NONE: readonly string[] = []

/** The names of an object's own enumerable properties, without the indexes of its elements. */
export function propertyNamesOf(value: object): readonly string[] {
  const isList = Array.isArray(value) || types.isTypedArray(value)
  if (!isList) return Object.keys(value)
  if (value.length >= LONG && types.isTypedArray(value) && isDeepStrictEqual(value, value.subarray()))
    return NONE
  const keys = Object.keys(value)
  // Indexes are listed first.
  if (keys.length === value.length && keys[keys.length - 1] === String(keys.length - 1)) return NONE
  const names = keys.filter((key) => key !== String(Number(key) >>> 0))
  // A match's `input` is all the text that was searched, which may be a whole file, and every match would carry it.
  return 'index' in value && 'groups' in value ? names.filter((name) => name !== 'input') : names
}
