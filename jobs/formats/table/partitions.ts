// Chooses the folder of a pair in partitioned output, such as `day=1/city=Oslo`, as Hive and Spark name it.

import { types } from 'node:util'
import { Decimal, isWellFormed, kindOf, show } from '../../codec/index.ts'
import { listNames } from '../columns.ts'
import { SpecError } from '../errors.ts'
import { NULL_VALUE } from '../hive.ts'
import { Columns, fieldsOf, isRecord, namesFor, type Table } from './columns.ts'

/** Some readers take a folder of this value for null, unless a letter is escaped. */
const READ_AS_NULL = new RegExp(`^(null|${NULL_VALUE})$`, 'i')
/** Spark decodes each escape as one character, so only ASCII is escaped. */
const UNSAFE = /[^\w.\-\u0080-\uffff]/g
const MAX_NAME_BYTES = 255
const MAX_DEPTH = 32
const MAX_EXAMPLES = 20

export function checkPartitionBy(names: unknown): asserts names is string[] {
  const areNames = Array.isArray(names) && names.every((name) => typeof name === 'string' && name !== '')
  if (areNames && names.length <= MAX_DEPTH && new Set(names).size === names.length) return
  throw new SpecError(
    `Output is partitioned by up to ${MAX_DEPTH} different names of columns, not ${show(names)}`,
  )
}

/** Chooses the folders for one task. */
export class Folders {
  /** The columns that the pairs have had, as far as is needed to show one of `partitionBy` misspelt. */
  readonly seen = new Set<string>()
  private readonly fieldsOf: (key: unknown, value: unknown) => unknown[]

  /** Formats that have no `table` find a column in each pair, by the name that CSV would give it. */
  constructor(
    private readonly partitionBy: string[],
    table?: Table,
  ) {
    this.fieldsOf = table ? fieldsIn(table, partitionBy) : (key, value) => this.fieldsInPair(key, value)
  }

  of(key: unknown, value: unknown): string {
    const fields = this.fieldsOf(key, value)
    return this.partitionBy.map((name, at) => folderName(name, fields[at])).join('/')
  }

  private fieldsInPair(key: unknown, value: unknown): unknown[] {
    const { partitionBy, seen } = this
    const properties = isRecord(value) ? value : undefined
    const [keys, values] = [fieldsOf(key), properties ? [] : fieldsOf(value)]
    const names = [...namesFor('key', keys.length), ...namesFor('value', values.length)]
    if (seen.size === 0)
      for (const name of [...names, ...Object.keys(properties ?? {})].slice(0, MAX_EXAMPLES)) seen.add(name)
    return partitionBy.map((name) => {
      const isProperty = properties !== undefined && Object.hasOwn(properties, name)
      if (!isProperty && !names.includes(name)) return null
      seen.add(name)
      return isProperty ? properties[name] : [...keys, ...values][names.indexOf(name)]
    })
  }
}

function fieldsIn(table: Table, partitionBy: string[]): (key: unknown, value: unknown) => unknown[] {
  checkPartitionable(table.names, partitionBy)
  const columns = new Columns(table)
  const places = partitionBy.map((name) => table.names.indexOf(name))
  return (key, value) => {
    const row = columns.rowOf(key, value)
    return places.map((at) => row[at])
  }
}

export function checkPartitionable(names: string[], partitionBy: string[]): void {
  checkHasColumns(names, partitionBy)
  if (partitionBy.length < names.length) return
  throw new SpecError(
    'The output is partitioned by all of its columns, which leaves none for the files; name fewer',
  )
}

export function checkHasColumns(names: string[], partitionBy: string[]): void {
  const absent = partitionBy.find((name) => !names.includes(name))
  if (absent === undefined) return
  throw new SpecError(
    `There is no column ${JSON.stringify(absent)} to partition by; the columns are ${listNames(names)}`,
  )
}

export function folderName(column: string, field: unknown): string {
  const text = textOf(column, field)
  const name = `${escaped(column)}=${text === '' ? NULL_VALUE : escaped(text)}`
  if (isWellFormed(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES) return name
  throw new TypeError(
    `${show(text)} in the column ${JSON.stringify(column)} cannot name a folder, which takes ${MAX_NAME_BYTES} bytes of UTF-8; shorten it`,
  )
}

function textOf(column: string, field: unknown): string {
  if (field === null || field === undefined) return ''
  if (typeof field !== 'object' || field instanceof Decimal) return String(field)
  if (types.isDate(field)) return field.toISOString()
  throw new TypeError(
    `the column ${JSON.stringify(column)} holds ${kindOf(field)}, which cannot name a folder; partition by text, numbers or dates`,
  )
}

function escaped(text: string): string {
  const escapeOf = (character: string): string =>
    `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`
  return text.replace(READ_AS_NULL.test(text) ? /^./ : UNSAFE, escapeOf)
}
