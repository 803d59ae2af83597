// Finds the Parquet type that holds all of a column's values without loss.

import { inspect } from 'node:util'
import { Decimal } from '../../codec/decimal.ts'
import type { ParquetType } from '../spec.ts'
import { isRecord } from '../table/columns.ts'
import { digitsOf, fitsInt64 } from './digits.ts'
import { isList, MAX_LEAVES, MAX_PRECISION, mapType, sameButForCase } from './schema.ts'

export { checkSchema } from './schema.ts'

/** What a column's values have been so far. `undefined` stands for nulls alone. */
export type Inferred =
  { kind: 'string' | 'boolean' | 'bytes' | 'timestamp' } | Numbers | List | Entries | Struct
type Seen = Inferred | undefined

interface Numbers {
  kind: 'number'
  /** The most digits before the point. */
  wholeDigits: number
  /** The most digits after it. */
  scale: number
  /** Whether an int64 holds them all. */
  areInt64: boolean
  /** Whether a double holds them all. */
  areDoubles: boolean
}

interface List {
  kind: 'list'
  element: Seen
}

interface Entries {
  kind: 'map'
  key: Seen
  value: Seen
}

interface Struct {
  kind: 'struct'
  /** By name in lower case. */
  fields: Map<string, [name: string, seen: Seen]>
  leaves: number
}

const STRING: Inferred = { kind: 'string' }
const BOOLEAN: Inferred = { kind: 'boolean' }
const BYTES: Inferred = { kind: 'bytes' }
const TIMESTAMP: Inferred = { kind: 'timestamp' }
const EMPTY_LIST: List = { kind: 'list', element: undefined }
const EMPTY_MAP: Entries = { kind: 'map', key: undefined, value: undefined }
const EMPTY_STRUCT: Struct = { kind: 'struct', fields: new Map(), leaves: 0 }

const KIND_NAMES = {
  string: 'strings',
  boolean: 'booleans',
  bytes: 'bytes',
  timestamp: 'Dates',
  number: 'numbers',
  list: 'lists',
  map: 'Maps',
  struct: 'objects',
}

const POWERS_OF_TEN = Array.from({ length: 16 }, (_, power) => 10 ** power)

/** Takes one more value into account. Returns `seen` itself if that covers the value. */
export function widen(seen: Seen, value: unknown, column: string): Seen {
  if (value === null || value === undefined) return seen
  if (typeof value === 'string') return unite(seen, STRING, column)
  if (typeof value === 'boolean') return unite(seen, BOOLEAN, column)
  if (typeof value === 'number' && seen?.kind === 'number' && plainlyCovers(seen, value)) return seen
  if (typeof value === 'number' || typeof value === 'bigint' || value instanceof Decimal) {
    return unite(seen, measure(value, column), column)
  }
  if (value instanceof Uint8Array) return unite(seen, BYTES, column)
  if (value instanceof Date) return unite(seen, TIMESTAMP, column)
  if (isList(value)) return widenList(sameKind(seen, EMPTY_LIST, column), value, column)
  if (value instanceof Map) return widenMap(sameKind(seen, EMPTY_MAP, column), value, column)
  if (isRecord(value)) return widenStruct(sameKind(seen, EMPTY_STRUCT, column), value, column)
  throw new TypeError(
    `the Parquet column "${column}" has ${inspect(value, { depth: 0 })}, which no type holds; turn it into plain data`,
  )
}

/** Joins what two tasks saw. Returns `a` itself if that covers `b`. */
export function unite(a: Seen, b: Seen, column: string): Seen {
  if (!a || !b) return a ?? b
  switch (b.kind) {
    case 'number':
      return uniteNumbers(sameKind(a, b, column), b, column)
    case 'list': {
      const list = sameKind(a, b, column)
      return withElement(list, unite(list.element, b.element, `${column}[]`))
    }
    case 'map': {
      const map = sameKind(a, b, column)
      const key = unite(map.key, b.key, `${column}[key]`)
      return withEntry(map, key, unite(map.value, b.value, `${column}[value]`))
    }
    case 'struct':
      return withFields(sameKind(a, b, column), b.fields.values(), unite, column)
    default:
      return sameKind(a, b, column)
  }
}

/** `ofNulls` is the type of whatever has held only nulls. */
export function typeFor(seen: Seen, ofNulls: ParquetType = 'string'): ParquetType {
  if (!seen) return ofNulls
  switch (seen.kind) {
    case 'number':
      return numberType(seen)
    case 'list':
      return [typeFor(seen.element, ofNulls)]
    case 'map':
      return mapType(typeFor(seen.key, ofNulls), typeFor(seen.value, ofNulls))
    case 'struct':
      // Parquet has no struct without fields.
      if (seen.fields.size === 0) return 'json'
      return Object.fromEntries(
        Array.from(seen.fields.values(), ([name, field]) => [name, typeFor(field, ofNulls)]),
      )
    default:
      return seen.kind
  }
}

/** `seen`, which must be of the same kind as `other`; or `other` if nothing was seen. */
function sameKind<Kind extends Inferred>(seen: Seen, other: Kind, column: string): Kind {
  if (!seen) return other
  if (seen.kind === other.kind) return seen as Kind
  throw new TypeError(
    `the Parquet column "${column}" has both ${KIND_NAMES[seen.kind]} and ${KIND_NAMES[other.kind]}; ` +
      `make them alike, or give it the type 'json' or 'string' with parquet({ schema })`,
  )
}

/** Settles most numbers without printing them. Up to 15 digits, this arithmetic is exact. */
function plainlyCovers({ wholeDigits, scale }: Numbers, value: number): boolean {
  if (!(Math.abs(value) < (POWERS_OF_TEN[wholeDigits] ?? 1e15))) return false
  if (Number.isInteger(value)) return true
  const unit = POWERS_OF_TEN[scale] ?? Number.NaN
  return Math.abs(value * unit) < 1e15 && Math.round(value * unit) / unit === value
}

function measure(value: number | bigint | Decimal, column: string): Numbers {
  // NaN and infinity count as too long for any decimal.
  const { digits, exponent } = digitsOf(value) ?? { digits: '', exponent: MAX_PRECISION + 1 }
  const isDecimal = typeof value === 'object'
  const numbers: Numbers = {
    kind: 'number',
    wholeDigits: Math.max(0, digits.length + exponent),
    scale: Math.max(0, -exponent),
    areInt64: !isDecimal && exponent >= 0 && fitsInt64(value),
    areDoubles:
      typeof value === 'number' || (!isDecimal && fitsInt64(value) && BigInt(Number(value)) === value),
  }
  return checkNumbers(numbers, column)
}

function uniteNumbers(a: Numbers, b: Numbers, column: string): Numbers {
  const wholeDigits = Math.max(a.wholeDigits, b.wholeDigits)
  const scale = Math.max(a.scale, b.scale)
  const areInt64 = a.areInt64 && b.areInt64
  const areDoubles = a.areDoubles && b.areDoubles
  const isSame =
    wholeDigits === a.wholeDigits &&
    scale === a.scale &&
    areInt64 === a.areInt64 &&
    areDoubles === a.areDoubles
  return isSame ? a : checkNumbers({ kind: 'number', wholeDigits, scale, areInt64, areDoubles }, column)
}

function checkNumbers(numbers: Numbers, column: string): Numbers {
  if (numbers.areDoubles || numbers.wholeDigits + numbers.scale <= MAX_PRECISION) return numbers
  throw new TypeError(
    `the Parquet column "${column}" has numbers that neither a double nor a decimal of ${MAX_PRECISION} digits ` +
      `holds all of; round them, or give it the type 'string' with parquet({ schema })`,
  )
}

function numberType({ areInt64, areDoubles, scale }: Numbers): ParquetType {
  if (areInt64) return 'int64'
  return areDoubles ? 'double' : `decimal(${MAX_PRECISION},${scale})`
}

function widenList(list: List, items: Iterable<unknown>, column: string): List {
  const path = `${column}[]`
  let { element } = list
  for (const item of items) element = widen(element, item, path)
  return withElement(list, element)
}

function widenMap(map: Entries, entries: Map<unknown, unknown>, column: string): Entries {
  let { key, value } = map
  for (const entry of entries) {
    key = widen(key, entry[0], `${column}[key]`)
    value = widen(value, entry[1], `${column}[value]`)
  }
  if (key?.kind === 'list' || key?.kind === 'map' || key?.kind === 'struct') {
    throw new TypeError(
      `the Parquet column "${column}" has a Map whose keys are ${KIND_NAMES[key.kind]}; ` +
        `give it a type such as 'map<json,int64>' with parquet({ schema })`,
    )
  }
  return withEntry(map, key, value)
}

function widenStruct(struct: Struct, record: Record<string, unknown>, column: string): Struct {
  return withFields(struct, Object.entries(record), widen, column)
}

function withElement(list: List, element: Seen): List {
  return element === list.element ? list : { kind: 'list', element }
}

function withEntry(map: Entries, key: Seen, value: Seen): Entries {
  return key === map.key && value === map.value ? map : { kind: 'map', key, value }
}

/** Adds each field by `add`. The struct is copied at the first change. */
function withFields<More>(
  struct: Struct,
  fields: Iterable<[name: string, more: More]>,
  add: (seen: Seen, more: More, column: string) => Seen,
  column: string,
): Struct {
  let wider = struct
  for (const [name, more] of fields) {
    const folded = name.toLowerCase()
    const known = wider.fields.get(folded)
    if (known && known[0] !== name) {
      throw new TypeError(
        `${sameButForCase(`${column}.${known[0]}`, `${column}.${name}`)}, use a Map, or give "${column}" the type 'json' with parquet({ schema })`,
      )
    }
    const seen = add(known?.[1], more, `${column}.${name}`)
    if (known && seen === known[1]) continue
    if (wider === struct) wider = { ...struct, fields: new Map(struct.fields) }
    wider.fields.set(folded, [name, seen])
    wider.leaves += countLeaves(seen) - (known ? countLeaves(known[1]) : 0)
    if (wider.leaves > MAX_LEAVES) {
      throw new TypeError(
        `the Parquet column "${column}" has over ${MAX_LEAVES} different fields; ` +
          `if their names are data, use a Map, or give it the type 'json' with parquet({ schema })`,
      )
    }
  }
  return wider
}

function countLeaves(seen: Seen): number {
  if (seen?.kind === 'list') return countLeaves(seen.element)
  if (seen?.kind === 'map') return 1 + countLeaves(seen.value)
  return seen?.kind === 'struct' ? Math.max(1, seen.leaves) : 1
}
