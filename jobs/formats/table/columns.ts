// How a pair becomes a row of CSV or Parquet: the key's fields, and then the value's.

import type { Entries } from '../../plan.ts'
import { listNames } from '../columns.ts'
import type { ParquetType } from '../spec.ts'

export type Named = Record<string, unknown>

/** The columns of an output, which all its parts share. It is plain data, since the planner gives it to the tasks. */
export interface Table {
  names: string[]
  /** Only Parquet has them. */
  types?: ParquetType[]
  /** The same where they were inferred, but 'json' for what has held only nulls, which would fit any type. */
  seenTypes?: ParquetType[]
  /** How many columns a null key leaves empty. It may also leave just one. */
  keyWidth: number
  /** The properties that go to a column of another name. */
  renames: Entries<string>
  /** The columns of an earlier output, which the files take instead. Those that `names` lacks are null. */
  inFiles?: Pick<Table, 'names' | 'types'>
}

/** An object whose data are its fields, unlike an array, a Map, a Date or a Decimal. */
export function isRecord(value: unknown): value is Named {
  return Object.prototype.toString.call(value) === '[object Object]'
}

/** Of a key, or of a value that is not an object. A missing one has none, and leaves its columns empty. */
export function fieldsOf(item: unknown): readonly unknown[] {
  if (item === undefined || item === null) return []
  return Array.isArray(item) ? item : [item]
}

export function namesFor(stem: 'key' | 'value', count: number): string[] {
  return count === 1 ? [stem] : Array.from({ length: count }, (_, index) => `${stem}_${index + 1}`)
}

export function misfit(fields: number, names: readonly string[]): TypeError {
  return new TypeError(
    `a pair has ${fields} field(s) for the columns ${listNames([...names])}; emit one for each, or name the right columns`,
  )
}

export function noPlaceFor(property: string, names: readonly string[]): TypeError {
  return new TypeError(
    `a value's ${JSON.stringify(property)} has no place in the columns ${listNames([...names])}; ` +
      'add a column for it, or leave it out of the value',
  )
}

export class Columns {
  private readonly places: Map<string, number>

  constructor(private readonly table: Table) {
    this.places = new Map(table.names.map((name, at) => [name, at]))
    for (const [property, name] of table.renames) this.places.set(property, table.names.indexOf(name))
  }

  /** One field for each column. */
  rowOf(key: unknown, value: unknown): unknown[] {
    const { names, keyWidth } = this.table
    const row = [...fieldsOf(key)]
    const keyFields = row.length
    if (value === undefined || value === null || isRecord(value)) {
      while (row.length < names.length) row.push(null)
      if (value) this.placeProperties(value, row, keyFields)
    } else {
      const fields = fieldsOf(value)
      const gap = names.length - fields.length
      if (key === null && (gap === keyWidth || gap === 1)) while (row.length < gap) row.push(null)
      for (const field of fields) row.push(field)
    }
    if (row.length !== names.length) throw misfit(row.length, names)
    return row
  }

  private placeProperties(value: Named, row: unknown[], keyFields: number): void {
    for (const property of Object.keys(value)) {
      const at = this.places.get(property)
      const field = value[property]
      if (field === undefined) continue
      // A value may repeat a field of its key.
      if (at === undefined || (at < keyFields && row[at] !== field))
        throw noPlaceFor(property, this.table.names)
      row[at] = field
    }
  }
}
