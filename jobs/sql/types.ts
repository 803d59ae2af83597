// How values of each type pass through Parquet: without loss between tasks, and as other tools expect in output.

import { type DuckDBType, DuckDBTypeId as Id } from '@duckdb/node-api'
import { Uncuttable } from './plan/relation.ts'
import { literal, quoted } from './text.ts'

/** Parquet gives these back as they were. */
const KEPT = new Set([
  Id.BOOLEAN,
  Id.TINYINT,
  Id.SMALLINT,
  Id.INTEGER,
  Id.BIGINT,
  Id.UTINYINT,
  Id.USMALLINT,
  Id.UINTEGER,
  Id.UBIGINT,
  Id.FLOAT,
  Id.DOUBLE,
  Id.DECIMAL,
  Id.DATE,
  Id.TIME,
  Id.TIME_NS,
  Id.TIMESTAMP,
  Id.TIMESTAMP_NS,
  Id.TIMESTAMP_TZ,
  Id.TIMESTAMP_TZ_NS,
  Id.VARCHAR,
  Id.BLOB,
  Id.UUID,
])

/** Parquet would round these or has no place for them, and their text is exact. */
const AS_TEXT = new Set([
  Id.HUGEINT,
  Id.UHUGEINT,
  Id.BIGNUM,
  Id.INTERVAL,
  Id.TIME_TZ,
  Id.TIMESTAMP_S,
  Id.TIMESTAMP_MS,
  Id.BIT,
  Id.ENUM,
])

const LOW_BITS = 2n ** 64n

/** A column of the rows that one task hands to another. */
export interface ExchangedColumn {
  name: string
  type: DuckDBType
  /** A null of its exact type, with what `type` leaves out: a collation, or the aggregate that it is a state of. */
  witness: string
  isCollated: boolean
  /** For an aggregate's state, the arguments of `to_aggregate_state` in the witness. */
  stateOf?: string[]
}

export function encoded({ name, type }: ExchangedColumn): string {
  if (KEPT.has(type.typeId)) return name
  if (type.typeId !== Id.HUGEINT) return `CAST(${name} AS ${exchangedType(type)})`
  // Every sum of integers is one of these, so it is worth more than text.
  return `{high: (${name}::HUGEINT >> 64)::BIGINT, low: (${name}::HUGEINT & ${LOW_BITS - 1n})::UBIGINT}`
}

export function decoded({ name, type, witness, stateOf }: ExchangedColumn): string {
  if (type.typeId === Id.SQLNULL) return 'NULL'
  // In two halves, since DuckDB takes the least HUGEINT for an overflow if it is a product.
  const half = `${name}.high::HUGEINT * ${LOW_BITS / 2n}`
  const stored = type.typeId === Id.HUGEINT ? `${half} + ${name}.low + ${half}` : name
  const value = `CAST(${stored} AS ${type})`
  if (!stateOf) return `cast_to_type(${value}, ${witness})`
  const [layout, ...aggregate] = stateOf
  return `to_aggregate_state(cast_to_type(${value}, ${layout}), ${aggregate.join(', ')})`
}

function exchangedType(whole: DuckDBType): string {
  return withLeaves(whole, (type) => {
    if (KEPT.has(type.typeId)) return type.toString()
    if (type.typeId === Id.SQLNULL) return 'BOOLEAN'
    if (AS_TEXT.has(type.typeId) || type.typeId === Id.STRUCT) return 'VARCHAR'
    throw new Uncuttable(`values of the type ${type} cannot pass between tasks`)
  })
}

/** A column for Parquet output. DuckDB would round a 128-bit integer to a double, and an interval to milliseconds. */
export function forParquet(name: string, type: DuckDBType): string {
  const column = quoted(name)
  if (type.typeId === Id.INTERVAL) {
    const refusal = `Parquet cannot hold an interval in ${column} that is negative or finer than a millisecond; cast it to VARCHAR, or use epoch()`
    const isUnfit = `microsecond(${column}) % 1000 <> 0 OR contains(${column}::VARCHAR, '-')`
    return `CASE WHEN ${isUnfit} THEN error(${literal(refusal)}) ELSE ${column} END`
  }
  const isWide = ({ typeId }: DuckDBType): boolean => typeId === Id.HUGEINT || typeId === Id.UHUGEINT
  const narrowed = withLeaves(type, (leaf) =>
    isWide(leaf) ? 'DECIMAL(38, 0)' : leaf.typeId === Id.INTERVAL ? 'VARCHAR' : leaf.toString(),
  )
  return narrowed === withLeaves(type, String) ? column : `CAST(${column} AS ${narrowed})`
}

/** The same for a program, which takes an interval as an object, and so can have any. */
export function forProgram(name: string, type: DuckDBType): string {
  if (type.typeId !== Id.INTERVAL) return forParquet(name, type)
  const column = quoted(name)
  return `CASE WHEN ${column} IS NOT NULL THEN {
    months: (12 * year(${column}) + month(${column}))::INTEGER, days: day(${column})::INTEGER,
    milliseconds: (3600000000 * hour(${column}) + 60000000 * minute(${column}) + microsecond(${column})) / 1000} END`
}

/** The type as SQL writes it, with another for each that holds no others. */
function withLeaves(type: DuckDBType, leafOf: (leaf: DuckDBType) => string): string {
  const fields = (names: readonly string[], types: readonly DuckDBType[]): string =>
    types
      .map((each, at) => `${quoted(names[at] || `element${at + 1}`)} ${withLeaves(each, leafOf)}`)
      .join(', ')
  switch (type.typeId) {
    case Id.LIST:
    case Id.ARRAY:
      return `${withLeaves(type.valueType, leafOf)}[]`
    case Id.MAP:
      return `MAP(${withLeaves(type.keyType, leafOf)}, ${withLeaves(type.valueType, leafOf)})`
    case Id.UNION:
      return `UNION(${fields(type.memberTags, type.memberTypes)})`
    case Id.STRUCT:
      return type.entryTypes.length > 0 ? `STRUCT(${fields(type.entryNames, type.entryTypes)})` : leafOf(type)
    default:
      return leafOf(type)
  }
}
