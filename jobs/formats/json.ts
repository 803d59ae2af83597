// Writes JSON, and throws on a value that JSON.stringify would silently drop or change.

import { types } from 'node:util'
import { Decimal } from '../codec/decimal.ts'

const MAX_DEPTH = 1000

function refuse(what: string): never {
  throw new TypeError(`${what} cannot be written as JSON; convert it in the job, or use output: 'pairs'`)
}

export function toJson(value: unknown): string {
  return print(value, 0)
}

function print(value: unknown, depth: number): string {
  switch (typeof value) {
    case 'string':
      return JSON.stringify(value)
    case 'number':
      return Number.isFinite(value) ? String(value) : refuse(`the number ${value}`)
    case 'bigint':
    case 'boolean':
      return String(value)
    case 'undefined':
      return 'null'
    case 'object':
      if (depth === MAX_DEPTH) refuse(`a value that holds itself or nests over ${MAX_DEPTH} deep`)
      return value === null ? 'null' : printObject(value, depth + 1)
    default:
      return refuse(`a ${typeof value}`)
  }
}

function printObject(value: object, depth: number): string {
  if (Array.isArray(value) || types.isTypedArray(value) || types.isSet(value)) {
    return `[${Array.from(value as Iterable<unknown>, (item) => print(item, depth)).join(',')}]`
  }
  if (types.isMap(value)) return printEntries(namedEntries(value, depth), depth)
  if (types.isDate(value))
    return Number.isNaN(value.getTime()) ? refuse('an invalid Date') : JSON.stringify(value)
  if (value instanceof Decimal) return value.text
  if ('toJSON' in value && typeof value.toJSON === 'function') return print(value.toJSON(), depth)
  const kind = Object.prototype.toString.call(value).slice('[object '.length, -1)
  return kind === 'Object' ? printEntries(Object.entries(value), depth) : refuse(`a value of type ${kind}`)
}

function printEntries(entries: Iterable<[string, unknown]>, depth: number): string {
  let members = ''
  for (const [name, item] of entries) {
    if (item !== undefined) members += `${members && ','}${JSON.stringify(name)}:${print(item, depth)}`
  }
  return `{${members}}`
}

/** A key that is not a string is named by its JSON, so 1 and '1' would become one member. */
function namedEntries(map: ReadonlyMap<unknown, unknown>, depth: number): Map<string, unknown> {
  const named = new Map<string, unknown>()
  for (const [key, item] of map) {
    const name = typeof key === 'string' ? key : types.isDate(key) ? key.toISOString() : print(key, depth)
    if (named.has(name)) refuse(`a Map with two keys that both print as ${JSON.stringify(name)}`)
    named.set(name, item ?? null)
  }
  return named
}
