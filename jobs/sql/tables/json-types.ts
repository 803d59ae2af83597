// Whether a JSON value is of the type that its column was given.

import { type DuckDBType, DuckDBTypeId } from '@duckdb/node-api'
import { isRecord } from '../../formats/table/columns.ts'
import { TEXT_TYPES } from './text-types.ts'

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i

export type Fits = (value: unknown) => boolean

/** For a type that was inferred. */
export function fitsJson(type: DuckDBType): Fits {
  const fits = fitsUnlessNull(type)
  return (value) => value === null || value === undefined || fits(value)
}

function fitsUnlessNull(type: DuckDBType): Fits {
  const isWhole = (value: unknown): value is number => typeof value === 'bigint' || Number.isInteger(value)
  switch (type.typeId) {
    case DuckDBTypeId.VARCHAR:
      return () => true
    case DuckDBTypeId.BOOLEAN:
      return (value) => typeof value === 'boolean'
    case DuckDBTypeId.BIGINT:
      return (value) => isWhole(value) && value >= -(2 ** 63) && value < 2 ** 63
    case DuckDBTypeId.UBIGINT:
      return (value) => isWhole(value) && value >= 0 && value < 2 ** 64
    case DuckDBTypeId.HUGEINT:
      return (value) => isWhole(value) && value >= -(2 ** 127) && value < 2 ** 127
    case DuckDBTypeId.DOUBLE:
      return (value) => typeof value === 'number' || typeof value === 'bigint'
    case DuckDBTypeId.UUID:
      return (value) => typeof value === 'string' && UUID.test(value)
    case DuckDBTypeId.LIST: {
      const fits = fitsJson(type.valueType)
      return (value) => Array.isArray(value) && value.every(fits)
    }
    case DuckDBTypeId.MAP: {
      const fits = fitsJson(type.valueType)
      return (value) => isRecord(value) && Object.values(value).every(fits)
    }
    case DuckDBTypeId.STRUCT: {
      const fields = new Map(type.entryNames.map((name, at) => [name, fitsJson(type.entryTypes[at])]))
      return (value) =>
        isRecord(value) &&
        Object.keys(value).every((name) => fields.get(name)?.(value[name]) ?? value[name] === null)
    }
    default: {
      // DuckDB takes a time in UTC for a plain timestamp.
      const ignored = type.typeId === DuckDBTypeId.TIMESTAMP ? /Z$/ : /^$/
      const fits = TEXT_TYPES.get(type.toString())
      return (value) => typeof value === 'string' && (fits?.(value.replace(ignored, '')) ?? false)
    }
  }
}
