// With `--overwrite-partitions`, new parts lie beside old ones. Other tools take a table's schema or header from one
// of its files, so the new parts adopt the columns of the old.

import { isDeepStrictEqual } from 'node:util'
import type { Entries } from '../../plan.ts'
import type { OldTable, TaskOptions } from '../../task.ts'
import { listNames } from '../columns.ts'
import { splitFields } from '../csv/syntax.ts'
import { SpecError } from '../errors.ts'
import { parseColumns } from '../parquet/schema.ts'
import type { CsvOptions, ParquetOptions, ParquetType } from '../spec.ts'
import type { Table } from './columns.ts'

export const TO_CHANGE_SCHEMA =
  'to change its columns, write it all again with parquet({ schema }) and --overwrite'
const TO_CHANGE_HEADER = 'to change its columns, write it all again with --overwrite'

/** The table that parts written to `folder` would join. A folder without partitions is replaced whole, and joins none. */
export function oldTableAt(
  { oldTables = [] }: TaskOptions,
  folder: string,
  partitionBy: string[],
): OldTable | undefined {
  const isPartition = folder.includes('=')
  if (!isPartition && partitionBy.length === 0) return undefined
  if (!Array.isArray(oldTables)) return oldTables
  return new Map(oldTables).get(isPartition ? '' : folder)
}

/** `written` are the names in `table` that need a place in the files. */
export function adoptSchema(
  table: Table,
  written: string[],
  old: OldTable,
  { schema }: ParquetOptions,
): Table {
  if (old.kind === 'unknown' && !schema) throw cannotTell(old.reason, 'parquet({ schema })')
  // Parts of another format are refused when the output is published, if any of them would stay.
  if (old.kind !== 'parquet') return table
  const columns: Entries<ParquetType> = JSON.parse(old.columns)
  const names = columns.map(([name]) => name)
  checkHasPlaces(written, names, TO_CHANGE_SCHEMA)
  for (const column of columns) {
    if (schema) checkIsDeclared(column, schema)
    else checkStaysText(column, table)
  }
  return { ...table, inFiles: { names, types: columns.map(([, type]) => type) } }
}

export function adoptHeader(table: Table, written: string[], old: OldTable, options: CsvOptions): Table {
  if (options.header === false) return table
  if (old.kind === 'unknown' && !options.columns) throw cannotTell(old.reason, 'csv({ columns })')
  if (old.kind !== 'text') return table
  // A name that looks like a formula was written with a `'` in front.
  const guarded = new Map(written.map((name) => [`'${name}`, name]))
  const names = cellsOf(old.firstRow, options.delimiter ?? ',').map((cell) =>
    guarded.has(cell) && !written.includes(cell) ? (guarded.get(cell) as string) : cell,
  )
  if (isDeepStrictEqual(names, written)) return table
  checkHasPlaces(written, names, TO_CHANGE_HEADER)
  if (new Set(written).size < written.length || new Set(names).size < names.length)
    throw new SpecError(`columns of one name cannot be matched to ${listNames(names)}; ${TO_CHANGE_HEADER}`)
  return { ...table, inFiles: { names } }
}

function checkHasPlaces(written: string[], names: string[], advice: string): void {
  const places = new Set(names)
  const stranger = written.find((name) => !places.has(name))
  if (stranger === undefined) return
  throw new SpecError(
    `the table that is there has no column ${JSON.stringify(stranger)}, only ${listNames(names)}; ${advice}`,
  )
}

function checkIsDeclared([name, type]: [string, ParquetType], schema: Record<string, ParquetType>): void {
  const parsed = (each: ParquetType): unknown => parseColumns([[name, each]])
  const declared = Object.hasOwn(schema, name) ? schema[name] : undefined
  if (declared && isDeepStrictEqual(parsed(declared), parsed(type))) return
  throw new SpecError(
    `the column ${JSON.stringify(name)} is ${JSON.stringify(type)} in the table that is there, and ` +
      `${declared ? JSON.stringify(declared) : 'missing'} in the schema; ${TO_CHANGE_SCHEMA}`,
  )
}

/** A column of strings would take any value, as text. It may be one only because it has held nothing but nulls. */
function checkStaysText([name, type]: [string, ParquetType], { names, types }: Table): void {
  const inferred = types?.[names.indexOf(name)] ?? 'string'
  if (type !== 'string' || inferred === 'string') return
  throw new SpecError(
    `the column ${JSON.stringify(name)} holds strings in the table that is there, and ${JSON.stringify(inferred)} ` +
      `in the new rows; ${TO_CHANGE_SCHEMA}`,
  )
}

function cannotTell(reason: string, declaration: string): SpecError {
  return new SpecError(
    `the columns of the table that is there cannot be told, since ${reason}; give them with ${declaration}`,
  )
}

function cellsOf(row: string, delimiter: string): string[] {
  try {
    return splitFields(row, {
      delimiter,
      newline: '\n',
      quotes: true,
      escape: '"',
      multiline: true,
      trim: false,
    })
  } catch {
    // It is of another format or dialect. As one name, it is shown whole when the new columns find no place.
    return [row]
  }
}
