// The columns of a JSON table, and whether a value is of the type that its column was given.

import { writeFileSync } from 'node:fs'
import { type DuckDBType, DuckDBTypeId } from '@duckdb/node-api'
import { InputError } from '../../formats/errors.ts'
import { isRecord } from '../../formats/table/columns.ts'
import type { Entries } from '../../plan.ts'
import { SqlError } from '../session.ts'
import { literal, pathList } from '../text.ts'
import type { Surroundings } from './table.ts'
import { TEXT_TYPES } from './text-types.ts'

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i

const MAX_COLUMNS = 10_000
/** DuckDB takes an object with more fields than 200 for a map. */
const COLUMNS_AT_ONCE = 200

export interface JsonSample {
  records: unknown[]
  /** As written, since `1.0` shows a type that the parsed number does not. */
  texts: string[]
}

/** The columns are the records' fields. DuckDB infers the type of each, under a plain name. */
export async function inferJson(
  { records, texts }: JsonSample,
  table: string,
  { attempt, session }: Surroundings,
): Promise<{ isBare: boolean; types: Entries<string> }> {
  const isBare = !records.every((record) => record === null || isRecord(record))
  const names = isBare ? ['json'] : [...new Set(records.flatMap((record) => Object.keys(record ?? {})))]
  if (names.length === 0)
    throw new InputError(`${table} has no record with a field, so its columns are unknown`)
  if (names.length > MAX_COLUMNS)
    throw new InputError(
      `${table} has over ${MAX_COLUMNS} different fields; choose some with read_json(…, columns = {…})`,
    )
  const [whole, some] = [attempt.scratchPath(), attempt.scratchPath()]
  writeFileSync(whole, texts.map((text) => (isBare ? `{"json":${text}}` : text)).join('\n'))
  const longest = texts.reduce((most, { length }) => Math.max(most, length), 0)
  const options = `format = 'unstructured', hive_partitioning = false, maximum_object_size = ${6 * longest + 2 ** 20}`
  const read = `FROM read_json(${pathList([some])}, ${options}, records = true, sample_size = -1)`

  async function typesOf(own: string[]): Promise<Entries<string>> {
    const inHalves = async (): Promise<Entries<string>> => [
      ...(await typesOf(own.slice(0, own.length >> 1))),
      ...(await typesOf(own.slice(own.length >> 1))),
    ]
    if (own.length > COLUMNS_AT_ONCE) return inHalves()
    attempt.tick()
    const fields = own.map((_, at) => `fields[${at + 1}] AS c${at}`)
    await session.run(
      `COPY (SELECT ${fields.join(', ')} FROM (SELECT json_extract(json, [${own.map(pointerTo).join(', ')}]) AS fields
       FROM read_json_objects(${pathList([whole])}, ${options}))) TO ${literal(some)} (FORMAT json)`,
    )
    const described = await session
      .describe(read)
      .catch((error) => (error instanceof SqlError ? undefined : Promise.reject(error)))
    // An object with two fields that differ only in case can be no struct.
    if (!described) return own.length > 1 ? inHalves() : [[own[0], 'JSON']]
    const columns = await session.columnsOf(read)
    return own.map((name, at) => {
      // DuckDB may have guessed at dates. A type is kept only if the sample fits it as it stands.
      const values = records.map((record) => (isBare ? record : fieldOf(record, name)))
      const loose = values.some((value) => value && typeof value === 'object') ? 'JSON' : 'VARCHAR'
      return [name, values.every(fitsJson(columns[at][1])) ? described[at][1] : loose]
    })
  }
  return { isBare, types: await typesOf(names) }
}

export function fieldOf(record: unknown, name: string): unknown {
  return isRecord(record) && Object.hasOwn(record, name) ? record[name] : null
}

/** SQL for the JSON pointer to a field. */
export function pointerTo(name: string): string {
  return literal(`/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`)
}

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
