// CSV output: a pair's fields, under a header.

import { isUtf8 } from 'node:buffer'
import { types } from 'node:util'
import type { ByteSink, PairWriter } from '../contract.ts'
import { toJson } from '../json.ts'
import type { CsvOptions } from '../spec.ts'

const FORMULA = /^(?:[\t\r]|\s*[-+=@].)/s
const NUMBER = /^\s*[-+](?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i
/** Any usual delimiter, since a spreadsheet splits at the one of its own locale. */
const NEEDS_QUOTES = /["\r\n,;\t]|^\s|\s$/

type Named = Record<string, unknown>

const isNamed = (value: unknown): value is Named =>
  Object.prototype.toString.call(value) === '[object Object]'

/** `totalCents`, `total_cents` and `Total Cents` are one name. */
function isAlike(a: string, b: string): boolean {
  const fold = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '')
  return fold(a) === fold(b)
}

function fieldsOf(item: unknown): unknown[] {
  if (item === undefined) return []
  return Array.isArray(item) ? item : [item]
}

function namesFor(stem: string, fields: unknown[]): string[] {
  return fields.length === 1 ? [stem] : fields.map((_, index) => `${stem}_${index + 1}`)
}

function textOf(field: unknown): string {
  if (field === null || field === undefined) return ''
  if (typeof field !== 'object') return String(field)
  if (types.isDate(field)) return field.toISOString()
  if (!types.isUint8Array(field)) return toJson(field)
  if (isUtf8(field)) return Buffer.from(field).toString()
  throw new TypeError(`bytes that are not UTF-8 cannot go in a CSV field; use output: 'jsonl' or 'pairs'`)
}

export class CsvWriter implements PairWriter {
  private readonly delimiter: string
  private columns?: readonly string[]
  /** The property of an object value that fills each column past the key's. The first such value decides. */
  private properties?: string[]

  constructor(
    private readonly sink: ByteSink,
    private readonly options: CsvOptions,
  ) {
    this.delimiter = options.delimiter ?? ','
    if (options.columns) this.begin(options.columns)
  }

  write(key: unknown, value: unknown): void {
    const keyFields = key === null && value !== undefined ? [] : fieldsOf(key)
    const columns =
      this.columns ??
      this.begin([
        ...namesFor('key', keyFields),
        ...(isNamed(value) ? Object.keys(value) : namesFor('value', fieldsOf(value))),
      ])
    const valueFields = isNamed(value) ? this.namedFields(value, keyFields, columns) : fieldsOf(value)
    const fields = [...keyFields, ...valueFields]
    // A null key has no field, unless the columns have one for the key. Then that field is empty.
    if (key === null && fields.length === columns.length - 1) fields.unshift(null)
    if (fields.length !== columns.length) {
      throw new TypeError(
        `a pair has ${fields.length} field(s) for the columns ${toJson(columns)}; ` +
          `emit one for each, or name the right ones with csv({ columns })`,
      )
    }
    this.writeRow(fields)
  }

  private begin(columns: readonly string[]): readonly string[] {
    this.columns = columns
    if (this.options.header !== false) this.writeRow(columns)
    return columns
  }

  /** Each property goes to the column of its name. If the columns rename the properties, they go by position. */
  private namedFields(value: Named, keyFields: unknown[], columns: readonly string[]): unknown[] {
    const rest = columns.slice(keyFields.length)
    const repeatsKey = (name: string): boolean =>
      !rest.includes(name) && columns.includes(name) && value[name] === keyFields[columns.indexOf(name)]
    const names = Object.keys(value).filter((name) => !repeatsKey(name))
    const propertyFor = (column: string): string =>
      names.includes(column)
        ? column
        : (names.find((name) => isAlike(name, column) && !rest.includes(name)) ?? column)
    if (!this.properties) {
      const matched = rest.map(propertyFor)
      const isRenamed =
        names.length === rest.length &&
        names.every((name, index) => name === matched[index] || !matched.includes(name))
      this.properties = isRenamed ? names : matched
    }
    const { properties } = this
    const lost = names.find((name) => !properties.includes(name))
    if (lost !== undefined) {
      throw new TypeError(
        `a value's ${toJson(lost)} has no place in the columns ${toJson(columns)}; ` +
          'add it to csv({ columns }), or leave it out of the value',
      )
    }
    return properties.map((name) => (Object.hasOwn(value, name) ? value[name] : null))
  }

  private writeRow(fields: readonly unknown[]): void {
    const cells = fields.map((field) => this.cell(field))
    // Readers pass over a row that holds nothing but delimiters.
    if (!cells.some(Boolean)) cells[0] = '""'
    this.sink.writeText(`${cells.join(this.delimiter)}\n`)
  }

  private cell(field: unknown): string {
    let text = textOf(field)
    const mayRun = typeof field !== 'number' && FORMULA.test(text) && !NUMBER.test(text)
    if (mayRun && this.options.escapeFormulas !== false) text = `'${text}`
    return NEEDS_QUOTES.test(text) || text.includes(this.delimiter) ? `"${text.replaceAll('"', '""')}"` : text
  }
}
