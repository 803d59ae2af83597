// Copies the items that `p.from` is given, since the function may change them before a step reads them.

import { types } from 'node:util'
import { propertyNamesOf } from '../../codec/index.ts'

export interface Snapshot {
  /** The array itself, if it holds no objects. */
  copy: unknown[]
  /** Functions and instances of classes, which the copy shares with the original. */
  uncopied: unknown[]
}

const isObject = (value: unknown): value is object => Object(value) === value

export function snapshotOf(items: unknown[]): Snapshot {
  const uncopied: unknown[] = []
  if (!items.some(isObject)) return { copy: items, uncopied }
  const copies = new Map<object, object>()
  const unfilled: [original: object, copy: object][] = []

  function copyOf(value: unknown): unknown {
    if (!isObject(value)) return value
    if (copies.has(value)) return copies.get(value)
    const container = emptyLike(value)
    const copy = container ?? leafCopy(value) ?? value
    copies.set(value, copy)
    if (container) unfilled.push([value, container])
    else if (copy === value) uncopied.push(value)
    return copy
  }

  const copy = copyOf(items) as unknown[]
  // The list grows as it is walked, so depth costs no stack.
  for (const [original, container] of unfilled) fill(container, original, copyOf)
  return { copy, uncopied }
}

function emptyLike(value: object): object | undefined {
  const prototype = Object.getPrototypeOf(value)
  if (prototype === Array.prototype) return []
  if (prototype === Map.prototype) return new Map()
  if (prototype === Set.prototype) return new Set()
  return prototype === Object.prototype || prototype === null ? Object.create(prototype) : undefined
}

function leafCopy(value: object): object | undefined {
  if (Object.getPrototypeOf(value) === Date.prototype) return new Date(value as Date)
  // A Buffer's own `slice` would share its bytes.
  if (Buffer.isBuffer(value)) return Buffer.from(value)
  return types.isTypedArray(value) ? (value as Uint8Array).slice() : undefined
}

function fill(copy: object, original: object, copyOf: (value: unknown) => unknown): void {
  if (Array.isArray(copy)) for (const element of original as unknown[]) copy.push(copyOf(element))
  else if (copy instanceof Set) for (const member of original as Set<unknown>) copy.add(copyOf(member))
  else if (copy instanceof Map)
    for (const [key, value] of original as Map<unknown, unknown>) copy.set(copyOf(key), copyOf(value))
  // Defined and not assigned, since a field may be called `__proto__`.
  for (const name of propertyNamesOf(original)) {
    const value = copyOf((original as Record<string, unknown>)[name])
    Object.defineProperty(copy, name, { value, enumerable: true, writable: true, configurable: true })
  }
}
