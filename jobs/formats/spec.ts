// How a job names its formats. This file is bundled into every job, so the job and the engine hold
// separate copies of it: it imports nothing at run time, and a spec is plain data.

import type { ByteSink, FormatContext, PairWriter } from './contract.ts'

export interface CsvOptions {
  /** Input: a comma, semicolon, tab or bar, whichever the file uses. Output: a comma. */
  delimiter?: string
  /** Input: numbers are written as `1,5`, so a comma is not taken for the delimiter. */
  decimalComma?: boolean
  /** The names of the columns, in order. */
  columns?: readonly string[]
  /** Whether the file has a header row. Input: `'auto'` takes one only where names stand above numbers. */
  header?: boolean | 'auto'
  /** Input: whether each row starts with a name that has none above it, as R writes them. */
  rowNames?: boolean
  /** Input: what starts a line to pass over, anywhere in the file. */
  comment?: string
  /** Input: how many lines lie above the header. */
  skipLines?: number
  /** Input: take rows of any length. Missing fields are empty, and extra ones are dropped. */
  ragged?: boolean
  /** Input: whether a last row that is labelled `Total` adds up the others, and is left out, or is data. */
  totals?: boolean
  /** Input: drop the spaces around unquoted fields. Default: only when the header is spaced out too. */
  trim?: boolean
  /** Input: `false` makes a quote an ordinary character. */
  quotes?: boolean
  /** Input: what comes before a quote inside quotes. Default: another quote, unless only a backslash fits. */
  escape?: '"' | '\\'
  /** Input: `false` promises that no field holds a line break, so a large file is cut without a scan. */
  multiline?: boolean
  /** Output: `false` leaves alone the text that a spreadsheet would run as a formula. */
  escapeFormulas?: boolean
}

export interface CsvSpec {
  format: 'csv'
  options: CsvOptions
}

export interface FixedSpec {
  format: 'fixed'
  bytes: number
}

/** A Parquet column's type. A list is written `['string']`, and a struct `{ x: 'double', y: 'double' }`. */
export type ParquetType =
  | 'boolean'
  | 'int32'
  | 'int64'
  | 'float'
  | 'double'
  | `decimal(${number},${number})`
  | 'string'
  | 'bytes'
  | 'date'
  | 'timestamp'
  | 'json'
  | `map<${string},${string}>`
  | readonly [ParquetType]
  | { readonly [field: string]: ParquetType }

export interface ParquetOptions<Column extends string = string> {
  /** Output: the columns and their types, in order. Default: what fits all the rows. */
  schema?: Readonly<Record<string, ParquetType>>
  /** Input: the only columns to fetch and decode. Default: all. */
  columns?: readonly Column[]
  /** Input: `true` makes every 64-bit integer a bigint. Default: only those past 2^53. */
  bigints?: boolean
}

export interface ParquetSpec<Column extends string = string> {
  format: 'parquet'
  options: ParquetOptions<Column>
}

/** CSV with options, as a job's input or its output. */
export function csv(options: CsvOptions = {}): CsvSpec {
  return { format: 'csv', options }
}

/** Binary records that are all `bytes` long. */
export function fixed(bytes: number): FixedSpec {
  return { format: 'fixed', bytes }
}

/** Parquet with options, as a job's input or its output. */
export function parquet<Column extends string = string>(
  options: ParquetOptions<Column> = {},
): ParquetSpec<Column> {
  return { format: 'parquet', options }
}

type Params = FormatContext['params']
type Many<Item> = Iterable<Item> | AsyncIterable<Item>

/** The user's own source of records. */
export interface Reader<Item = unknown, Split = unknown> {
  /** Called once a job. Each split is JSON, and becomes one map task. */
  splits(inputs: string[], params: Params): Many<Split> | Promise<Many<Split>>
  read(split: Split, ctx: FormatContext): Many<Item> | Promise<Many<Item>>
}

/** The user's own output format. */
export interface Writer {
  /** Called once a part. */
  open(out: ByteSink, ctx: FormatContext): PairWriter
}

export type CsvRow = Record<string, string>

/** Parsed data has whatever shape the job says it has, as with `JSON.parse`. */
export type Parsed = ReturnType<typeof JSON.parse>

export type ParquetRow<Column extends string = string> = Record<Column, Parsed>

interface NamedRecords {
  lines: string
  bytes: Uint8Array
  file: string
  csv: CsvRow
  json: Parsed
  jsonl: Parsed
  parquet: ParquetRow
  pairs: [key: Parsed, value: Parsed]
}

export type FileSpec = keyof NamedRecords | CsvSpec | FixedSpec | ParquetSpec
export type InputSpec = FileSpec | ((path: string, params: Params) => FileSpec) | Reader
export type OutputSpec =
  'text' | 'raw' | 'jsonl' | 'csv' | 'pairs' | 'parquet' | CsvSpec | ParquetSpec | Writer

type ItemOf<Items> = Items extends Many<infer Item> ? Item : never

/** What `map` is given for an input. */
export type RecordOf<Input> = Input extends keyof NamedRecords
  ? NamedRecords[Input]
  : Input extends CsvSpec
    ? CsvRow
    : Input extends FixedSpec
      ? Uint8Array
      : Input extends ParquetSpec<infer Column>
        ? ParquetRow<Column>
        : Input extends (...args: never[]) => infer Chosen
          ? RecordOf<Chosen>
          : Input extends { read(...args: never[]): infer Items }
            ? ItemOf<Awaited<Items>>
            : never
