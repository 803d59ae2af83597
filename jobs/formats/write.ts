// Opens the writers of a task's parts, from the job's `output`.

import { types } from 'node:util'
import type { TaskOptions } from '../task.ts'
import type { ByteSink, FormatContext, PairWriter } from './contract.ts'
import { CsvWriter, checkField, checkText } from './csv/write.ts'
import { SpecError } from './errors.ts'
import { jsonlWriter } from './jsonl-writer.ts'
import type { Notice } from './notices.ts'
import { PairsWriter } from './pairs/write.ts'
import { RowGroups } from './parquet/row-groups.ts'
import type { CsvOptions, OutputSpec, ParquetOptions, ParquetType, Writer } from './spec.ts'
import { adoptHeader, adoptSchema, checkIsJsonLines, oldTableAt } from './table/adopt.ts'
import { Columns, type Table } from './table/columns.ts'
import { Survey } from './table/survey.ts'

/** What all the parts of one output have in common, beside their format. */
export interface Layout {
  /** These columns name a part's folder. Formats that have columns leave them out of the part itself. */
  partitionBy: string[]
  /** Where a pipeline puts them within the job's output. */
  folder?: string
  table?: Table
  /** For JSON Lines: a null key is written like any other, since some pairs have one that is not null. */
  keepsNullKeys?: boolean
}

export interface WriterContext {
  ctx: FormatContext
  notice: Notice
  /** For the rows that the task's Parquet writers hold, together. */
  memoryBytes: number
}

export type OpenWriter = (sink: ByteSink) => PairWriter

function csvOptionsOf(output: OutputSpec): CsvOptions | undefined {
  if (output === 'csv') return {}
  return typeof output === 'object' && 'format' in output && output.format === 'csv'
    ? output.options
    : undefined
}

export function parquetOptionsOf(output: OutputSpec): ParquetOptions | undefined {
  if (output === 'parquet') return {}
  return typeof output === 'object' && 'format' in output && output.format === 'parquet'
    ? output.options
    : undefined
}

/** Undefined unless the format's columns depend on the pairs. */
export function surveyFor(output: OutputSpec): Survey | undefined {
  const [csv, parquet] = [csvOptionsOf(output), parquetOptionsOf(output)]
  if (csv) return new Survey(checkField, csv.columns, false)
  return parquet && !parquet.schema ? new Survey(checkText, undefined, true) : undefined
}

/** The table of a Parquet schema that the user gave. */
export function declaredTable(output: OutputSpec): Table | undefined {
  const schema = parquetOptionsOf(output)?.schema
  return schema && { names: Object.keys(schema), types: Object.values(schema), keyWidth: 0, renames: [] }
}

/** The layout's table, fitted to the one whose partitions it replaces, if any. Without rows, any table fits. */
export function adoptedTable(
  output: OutputSpec,
  { table, partitionBy, folder = '' }: Layout,
  options: TaskOptions,
  hasRows = true,
): Table | undefined {
  const old = oldTableAt(options, folder, partitionBy)
  if (old && output === 'jsonl') checkIsJsonLines(old)
  if (!table || !old) return table
  const written = hasRows ? table.names.filter((name) => !partitionBy.includes(name)) : []
  const parquet = parquetOptionsOf(output)
  return parquet
    ? adoptSchema(table, written, old, parquet)
    : adoptHeader(table, written, old, csvOptionsOf(output) as CsvOptions)
}

/** A CSV file is usually bound for a spreadsheet, which wants one file. */
export function defaultReducers(output: OutputSpec): number | undefined {
  return csvOptionsOf(output) && 1
}

export function writersFor(
  output: Exclude<OutputSpec, 'text' | 'raw'>,
  layout: Layout,
  { ctx, notice, memoryBytes }: WriterContext,
): OpenWriter | Promise<OpenWriter> {
  if (output === 'jsonl') return (sink) => jsonlWriter(sink, layout.partitionBy, layout.keepsNullKeys)
  if (output === 'pairs') return (sink) => new PairsWriter(sink)
  if (typeof output === 'object' && 'open' in output) return (sink) => openOwnWriter(output, sink, ctx)

  const { table, partitionBy } = layout
  const csv = csvOptionsOf(output)
  if (csv && !table) return (sink) => firstPairDecides(sink, csv, notice)
  const { names, inFiles } = table as Table
  const { names: fileNames, types: fileTypes = [] } = inFiles ?? (table as Table)
  const kept = [...fileNames.keys()].filter((at) => !partitionBy.includes(fileNames[at]))
  const places = new Map(names.map((name, at) => [name, at]))
  const sources = inFiles ? kept.map((at) => places.get(fileNames[at])) : kept
  const columns = new Columns(table as Table)
  const rowOf = (key: unknown, value: unknown): unknown[] => {
    const row = columns.rowOf(key, value)
    if (!inFiles && kept.length === row.length) return row
    return sources.map((at) => (at === undefined ? null : row[at]))
  }
  if (csv) {
    const header = kept.map((at) => fileNames[at])
    return (sink) => {
      const writer = new CsvWriter(sink, header, csv, notice)
      return { write: (key, value) => writer.write(rowOf(key, value)) }
    }
  }

  const schema = kept.map((at): [string, ParquetType] => [fileNames[at], fileTypes[at]])
  const rowGroups = new RowGroups(memoryBytes)
  // Built as a file of its own and loaded on demand, so that other jobs never parse its encoders.
  return import('./parquet/write.ts').then(({ ParquetWriter }) => (sink) => {
    const writer = new ParquetWriter(sink, schema)
    return { write: (key, value) => rowGroups.write(writer, rowOf(key, value)), end: () => writer.end() }
  })
}

/** For a filter, which writes as it goes and so cannot survey its pairs first. */
function firstPairDecides(sink: ByteSink, options: CsvOptions, notice: Notice): PairWriter {
  const survey = new Survey(checkField, options.columns, false)
  let writer = options.columns && new CsvWriter(sink, [...options.columns], options, notice)
  let columns: Columns | undefined
  return {
    write(key, value) {
      if (!columns) {
        survey.observe(key, value)
        columns = new Columns(survey.table())
      }
      writer ??= new CsvWriter(sink, survey.table().names, options, notice)
      writer.write(columns.rowOf(key, value))
    },
  }
}

function openOwnWriter(output: Writer, sink: ByteSink, ctx: FormatContext): PairWriter {
  const writer = synchronous('open', output.open(sink, ctx))
  if (typeof writer?.write !== 'function') {
    throw new SpecError("the writer's open() must return { write(key, value), end?() }")
  }
  return {
    write: (key, value) => synchronous('write', writer.write(key, value)),
    end: () => synchronous('end', writer.end?.()),
  }
}

/** `emit` does not wait, so what a writer did later would miss the part. */
function synchronous<Result>(method: string, result: Result): Result {
  if (!types.isPromise(result)) return result
  throw new SpecError(
    `the writer's ${method}() cannot be async; do the waiting in the job's setup or teardown`,
  )
}
