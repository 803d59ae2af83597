// With `--overwrite-partitions`, new parts lie beside old ones. Other tools take a table's schema or header from one
// of its files, so the new parts adopt the columns of the old.

import { isDeepStrictEqual } from 'node:util'
import type { Entries } from '../../plan.ts'
import type { OldTable, TaskOptions } from '../../task.ts'
import { listNames } from '../columns.ts'
import { splitFields } from '../csv/syntax.ts'
import { areOurNames } from '../csv/totals.ts'
import { SpecError } from '../errors.ts'
import { parseType, type TypeTree } from '../parquet/schema.ts'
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
  checkKeyHasItsColumn(table, written, names)
  for (const column of columns) {
    if (schema) checkIsDeclared(column, schema)
    else checkKeepsKind(column, table)
  }
  return { ...table, inFiles: { names, types: columns.map(([, type]) => type) } }
}

export function adoptHeader(table: Table, written: string[], old: OldTable, options: CsvOptions): Table {
  if (options.header === false) {
    checkOrderIsKnown(written, old, options)
    return table
  }
  if (old.kind === 'unknown' && !options.columns) throw cannotTell(old.reason, 'csv({ columns })')
  if (old.kind !== 'text') return table
  // A name that looks like a formula was written with a `'` in front.
  const guarded = new Map(written.map((name) => [`'${name}`, name]))
  const names = cellsOf(old.firstRow, options.delimiter).map((cell) =>
    guarded.has(cell) && !written.includes(cell) ? (guarded.get(cell) as string) : cell,
  )
  if (isDeepStrictEqual(names, written)) return table
  checkHasPlaces(written, names, TO_CHANGE_HEADER)
  if (!options.columns) checkKeyHasItsColumn(table, written, names)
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
  const declared = Object.hasOwn(schema, name) ? schema[name] : undefined
  if (declared && isDeepStrictEqual(parseType(declared, name), parseType(type, name))) return
  throw new SpecError(
    `the column ${JSON.stringify(name)} is ${JSON.stringify(type)} in the table that is there, and ` +
      `${declared ? JSON.stringify(declared) : 'missing'} in the schema; ${TO_CHANGE_SCHEMA}`,
  )
}

function checkKeepsKind([name, type]: [string, ParquetType], { names, seenTypes = [] }: Table): void {
  const seen = seenTypes[names.indexOf(name)] ?? 'json'
  if (!changesKind(parseType(type, name), parseType(seen, name))) return
  throw new SpecError(
    `the column ${JSON.stringify(name)} is ${JSON.stringify(type)} in the table that is there, and ` +
      `${JSON.stringify(seen)} in the new rows; ${TO_CHANGE_SCHEMA}`,
  )
}

/**
 * A writer would turn any value into a string, and "007" into a number. That suits a schema that the user gave, but
 * an inferred one may have strings only where it met nothing but nulls. Dates and times are read as strings.
 */
function changesKind(old: TypeTree, seen: TypeTree): boolean {
  if (old.kind === 'list' && seen.kind === 'list') return changesKind(old.element, seen.element)
  if (old.kind === 'map' && seen.kind === 'map')
    return changesKind(old.key, seen.key) || changesKind(old.value, seen.value)
  if (old.kind === 'struct' && seen.kind === 'struct') {
    const oldFields = new Map(old.fields)
    return seen.fields.some(([name, field]) => changesKind(oldFields.get(name) ?? field, field))
  }
  if (seen.kind === 'string') return !['string', 'json', 'date', 'timestamp'].includes(old.kind)
  return old.kind === 'string' && seen.kind !== 'json'
}

/** Beside a property `key`, the pair's key has the column `key_`. Without one, it would take the property's. */
function checkKeyHasItsColumn({ names, keyWidth }: Table, written: string[], oldNames: string[]): void {
  const isTaken = (name: string): boolean =>
    written.includes(name) && oldNames.includes(`${name}_`) && !written.includes(`${name}_`)
  const name = names.slice(0, keyWidth).find(isTaken)
  if (name === undefined) return
  throw new SpecError(
    `the table that is there has its keys in "${name}_", beside a property "${name}"; give the values a "${name}", null if need be`,
  )
}

/** With no header, only the order of a row's fields says which column each is in. */
function checkOrderIsKnown(written: string[], old: OldTable, { columns, delimiter }: CsvOptions): void {
  if (!columns && !areOurNames(written)) throw cannotTell('it is written with no header', 'csv({ columns })')
  if (old.kind === 'text' && isDeepStrictEqual(cellsOf(old.firstRow, delimiter), written))
    throw new SpecError(`the table that is there has a header; leave out header: false, or pass --overwrite`)
}

/** JSON Lines, CSV and text have no suffix to tell them apart, and a CSV reader would take a line of JSON for a header. */
export function checkIsJsonLines(old: OldTable): void {
  if (old.kind !== 'text') return
  try {
    JSON.parse(old.firstRow.split('\n')[0])
  } catch {
    throw new SpecError(
      'the table that is there is not JSON Lines; write the same format, or pass --overwrite to replace it all',
    )
  }
}

function cannotTell(reason: string, declaration: string): SpecError {
  return new SpecError(
    `the columns of the table that is there cannot be told, since ${reason}; give them with ${declaration}`,
  )
}

function cellsOf(row: string, delimiter = ','): string[] {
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
