// Writes one Parquet file. Rows are checked and kept here, and hyparquet-writer encodes each row group.

import { ByteWriter, type ColumnSource, ParquetWriter as Encoder, type SchemaElement } from 'hyparquet-writer'
import { show } from '../../codec/messages.ts'
import type { ByteSink } from '../contract.ts'
import type { ParquetType } from '../spec.ts'
import { isRecord } from '../table/columns.ts'
import { schemaElements } from './elements.ts'
import {
  COLUMNS_KEY,
  CREATED_BY,
  type Field,
  isList,
  parseColumns,
  type Scalar,
  type TypeTree,
} from './schema.ts'
import { Misfit, type Stored, toStored } from './stored.ts'

type Columns = [name: string, type: ParquetType][]

interface Layout {
  fields: Field[]
  schema: SchemaElement[]
  json: string
}

/** Rough sizes in the heap: a place in an array that grows, and an object with nothing in it. */
const SLOT_BYTES = 12
const OBJECT_BYTES = 32
/** A Uint8Array, or an object that keeps its fields in a table. */
const LARGE_OBJECT_BYTES = 200

/** Longer bounds are cut to this many bytes in the footer. */
const BOUND_BYTES = 64
/** Bounds stay whole in memory until the file ends, so any longer than this are left out. */
const MAX_BOUND_LENGTH = 4096

/** The thousands of writers of a partitioned output share one. */
const layouts = new WeakMap<Columns, Layout>()

function layoutOf(columns: Columns): Layout {
  let layout = layouts.get(columns)
  if (!layout) {
    const fields = parseColumns(columns)
    layout = { fields, schema: schemaElements(fields), json: JSON.stringify(columns) }
    layouts.set(columns, layout)
  }
  return layout
}

export class ParquetWriter {
  private readonly layout: Layout
  private readonly encoder: Encoder
  private rows: unknown[][] = []
  private heapBytes = 0
  /** The size so far of the row that is being converted. */
  private rowBytes = 0

  constructor(sink: ByteSink, columns: Columns) {
    this.layout = layoutOf(columns)
    const { schema, json } = this.layout
    this.encoder = new Encoder({
      writer: new SinkWriter(sink),
      // The library would turn our JSON text into JSON again, so it learns that type only for the footer.
      schema: schema.map((element) =>
        element.converted_type === 'JSON' ? { ...element, converted_type: 'UTF8' } : element,
      ),
      statisticsTruncateLength: BOUND_BYTES,
      createdBy: CREATED_BY,
      kvMetadata: [{ key: COLUMNS_KEY, value: json }],
    })
  }

  /** An estimate of the heap that `flush` would free. */
  get bufferedBytes(): number {
    return this.heapBytes
  }

  /** Takes a row with its fields in the order of the columns. If it throws, nothing of the row is kept. */
  write(fields: unknown[]): void {
    const columns = this.layout.fields
    if (fields.length > columns.length) {
      throw new TypeError(`a row has ${fields.length} fields, and the Parquet file ${columns.length} columns`)
    }
    this.rowBytes = 2 * OBJECT_BYTES
    this.rows.push(columns.map(([name, type], index) => this.convert(fields[index], type, name)))
    this.heapBytes += this.rowBytes
  }

  /** Ends a row group, and hands its bytes to the sink. */
  flush(): void {
    const { rows } = this
    if (rows.length === 0) return
    this.rows = []
    this.heapBytes = 0
    const columnData = this.layout.fields.map(([name], index): ColumnSource => {
      const data = rows.map((row) => row[index])
      // The library's dictionary takes -0 for 0.
      return { name, data, offsetIndex: false, ...(hasNegativeZero(data) && { encoding: 'PLAIN' }) }
    })
    this.encoder.write({ columnData, rowGroupSize: rows.length })
    for (const chunk of this.encoder.row_groups.at(-1)?.columns ?? []) {
      dropUnsafeBounds(chunk.meta_data?.statistics ?? {})
    }
  }

  end(): void {
    this.flush()
    this.encoder.schema = this.layout.schema
    this.encoder.finish()
  }

  /** Copies a value into the form that the library takes. */
  private convert(value: unknown, type: TypeTree, path: string): unknown {
    this.rowBytes += SLOT_BYTES
    if (value === null || value === undefined) return null
    switch (type.kind) {
      case 'list':
        if (!isList(value)) throw misfit(path, type, value, 'is not an array')
        this.rowBytes += 2 * OBJECT_BYTES
        return Array.from(value, (item) => this.convert(item, type.element, `${path}[]`))
      case 'map':
        return this.convertMap(value, type, path)
      case 'struct':
        return this.convertStruct(value, type, path)
      default:
        return this.convertScalar(value, type, path)
    }
  }

  private convertScalar(value: unknown, type: Scalar, path: string): Stored | null {
    try {
      const stored = toStored(value, type)
      if (typeof stored === 'string') this.rowBytes += OBJECT_BYTES + 2 * stored.length
      else if (stored instanceof Uint8Array) this.rowBytes += LARGE_OBJECT_BYTES + stored.length
      else this.rowBytes += OBJECT_BYTES
      return stored
    } catch (error) {
      throw error instanceof Misfit ? misfit(path, type, value, error.message) : error
    }
  }

  private convertMap(value: unknown, type: TypeTree & { kind: 'map' }, path: string): unknown {
    const entries = value instanceof Map ? value : isRecord(value) && Object.entries(value)
    if (!entries) throw misfit(path, type, value, 'is neither a Map nor an object')
    this.rowBytes += 2 * OBJECT_BYTES
    const keys = new Set<unknown>()
    return Array.from(entries, (entry) => {
      const key = this.convert(entry[0], type.key, `${path}[key]`)
      if (key === null) throw misfit(path, type, value, 'has a null key')
      const identity = key instanceof Uint8Array ? key.join() : key
      if (keys.has(identity)) throw misfit(path, type, value, `has the key ${show(entry[0])} twice`)
      keys.add(identity)
      this.rowBytes += 2 * OBJECT_BYTES
      return { key, value: this.convert(entry[1], type.value, `${path}[value]`) }
    })
  }

  private convertStruct(value: unknown, type: TypeTree & { kind: 'struct' }, path: string): unknown {
    if (!isRecord(value)) throw misfit(path, type, value, 'is not an object')
    this.rowBytes += LARGE_OBJECT_BYTES + type.fields.length * OBJECT_BYTES
    // With no prototype, a field may be named `__proto__` or `constructor`.
    const struct: Record<string, unknown> = Object.create(null)
    for (const [name, field] of type.fields) {
      struct[name] = this.convert(Object.hasOwn(value, name) ? value[name] : null, field, `${path}.${name}`)
    }
    const extra = Object.keys(value).find((name) => !(name in struct) && value[name] !== undefined)
    if (extra !== undefined)
      throw misfit(path, type, value, `has the field "${extra}", which the schema lacks`)
    return struct
  }
}

/** Collects one row group, or the footer, and then passes it on and shrinks. */
class SinkWriter extends ByteWriter {
  constructor(private readonly sink: ByteSink) {
    super(0)
  }

  flush(): void {
    const bytes = this.getBytes()
    this.buffer = new ArrayBuffer(0)
    this.view = new DataView(this.buffer)
    this.index = 0
    this.sink.write(bytes)
  }

  override finish(): void {
    this.flush()
  }
}

function hasNegativeZero(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return Object.is(value, -0)
  return (Array.isArray(value) ? value : Object.values(value)).some(hasNegativeZero)
}

/** Bounds leave NaN out, but Spark and DuckDB rank it above all numbers, and would skip rows that match. */
function dropUnsafeBounds(statistics: {
  min_value?: unknown
  max_value?: unknown
  nan_count?: bigint
}): void {
  const isLong = (bound: unknown): boolean =>
    (typeof bound === 'string' || bound instanceof Uint8Array) && bound.length > MAX_BOUND_LENGTH
  if (statistics.nan_count || isLong(statistics.min_value) || isLong(statistics.max_value)) {
    statistics.min_value = undefined
    statistics.max_value = undefined
  }
}

function misfit(path: string, type: TypeTree, value: unknown, reason: string): TypeError {
  const name = type.kind === 'decimal' ? `decimal(${type.precision},${type.scale})` : type.kind
  return new TypeError(
    `the Parquet column "${path}" has the type ${name}, and ${show(value)} ${reason}; ` +
      "change the value, or the column's type with parquet({ schema })",
  )
}
