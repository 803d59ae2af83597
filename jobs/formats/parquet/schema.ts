// The types that a user may give Parquet columns, checked and parsed into trees.

import { inspect } from 'node:util'
import { SpecError } from '../errors.ts'
import type { ParquetType } from '../spec.ts'
import { isRecord } from '../table/columns.ts'

export const MAX_PRECISION = 38
export const MAX_LEAVES = 10_000

/** Our files name their writer, and hold their columns' names and types as JSON under this key of the footer. */
export const CREATED_BY = 'mrpeer'
export const COLUMNS_KEY = 'mrpeer.columns.v1'

const SCALARS = [
  'boolean',
  'int32',
  'int64',
  'float',
  'double',
  'string',
  'bytes',
  'date',
  'timestamp',
  'json',
] as const

export type Scalar =
  { kind: (typeof SCALARS)[number] } | { kind: 'decimal'; precision: number; scale: number }
export type Field = [name: string, type: TypeTree]
export type TypeTree =
  | Scalar
  | { kind: 'list'; element: TypeTree }
  | { kind: 'map'; key: Scalar; value: TypeTree }
  | { kind: 'struct'; fields: Field[] }

const TYPES =
  `${SCALARS.map((name) => `'${name}'`).join(', ')}, 'decimal(18,2)' with up to ${MAX_PRECISION} digits, ` +
  `a map such as 'map<string,int64>', a list such as ['string'] and a struct such as { x: 'double' }`

export function checkSchema(schema: unknown): void {
  if (!isRecord(schema)) {
    throw new SpecError(
      `a Parquet schema is an object such as { id: 'int64' }, not ${inspect(schema)}. The types are ${TYPES}`,
    )
  }
  parseColumns(Object.entries(schema))
}

export function parseColumns(columns: [name: string, type: unknown][]): Field[] {
  if (columns.length === 0) throw new SpecError('a Parquet file needs at least one column')
  const fields = parseFields(columns, '')
  if (countLeaves({ kind: 'struct', fields }) > MAX_LEAVES) {
    throw new SpecError(
      `a Parquet file may have ${MAX_LEAVES} columns, nested ones included; keep fields whose names are data in a Map, or in a column of type 'json'`,
    )
  }
  return fields
}

/** A map's type is text, so a list or a struct inside it is written as JSON: `map<string,["int64"]>`. */
export function mapType(key: ParquetType, value: ParquetType): ParquetType {
  return `map<${key},${typeof value === 'string' ? value : JSON.stringify(value)}>`
}

function parseFields(fields: [string, unknown][], prefix: string): Field[] {
  const names = new Map<string, string>()
  return fields.map(([name, type]) => {
    const twin = names.get(name.toLowerCase())
    if (twin !== undefined) throw new SpecError(sameButForCase(prefix + twin, prefix + name))
    names.set(name.toLowerCase(), name)
    return [name, parseType(type, prefix + name)]
  })
}

export function sameButForCase(one: string, other: string): string {
  return `the Parquet columns "${one}" and "${other}" differ only by case, so Spark and DuckDB cannot tell them apart; rename one`
}

export function parseType(type: unknown, path: string): TypeTree {
  if (Array.isArray(type) && type.length === 1) {
    return { kind: 'list', element: parseType(type[0], `${path}[]`) }
  }
  if (isRecord(type) && Object.keys(type).length > 0) {
    return { kind: 'struct', fields: parseFields(Object.entries(type), `${path}.`) }
  }
  const parsed = typeof type === 'string' && (parseScalar(type) ?? parseMap(type, path))
  if (parsed) return parsed
  throw new SpecError(
    `the Parquet column "${path}" cannot have the type ${inspect(type)}. The types are ${TYPES}`,
  )
}

function parseScalar(text: string): Scalar | undefined {
  const kind = SCALARS.find((name) => name === text)
  if (kind) return { kind }
  const [, precision = 0, scale = 0] = /^decimal\((\d+), ?(\d+)\)$/.exec(text)?.map(Number) ?? []
  if (precision < 1 || precision > MAX_PRECISION || scale > precision) return undefined
  return { kind: 'decimal', precision, scale }
}

function parseMap(text: string, path: string): TypeTree | undefined {
  const [, keyText = '', valueText = ''] = /^map<(\w+(?:\(.*?\))?), ?(.+)>$/s.exec(text) ?? []
  const key = parseScalar(keyText)
  return key && { kind: 'map', key, value: parseType(jsonOrText(valueText), `${path}[value]`) }
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

function countLeaves(type: TypeTree): number {
  if (type.kind === 'list') return countLeaves(type.element)
  if (type.kind === 'map') return 1 + countLeaves(type.value)
  if (type.kind === 'struct') return type.fields.reduce((sum, [, field]) => sum + countLeaves(field), 0)
  return 1
}

/** An array, a Set or a typed array. */
export function isList(value: unknown): value is Iterable<unknown> {
  return Array.isArray(value) || value instanceof Set || (ArrayBuffer.isView(value) && 'length' in value)
}
