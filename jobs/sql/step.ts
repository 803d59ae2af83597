// A query's step as plain data. The planner writes it, and each task finds in it the SQL to run and what that reads.

import type { FileSpec } from '../formats/spec.ts'
import type { Table as PairsLayout } from '../formats/table/columns.ts'
import type { Entries, StepId } from '../plan.ts'
import type { ResultFormat, Value } from './query.ts'
import { selectList } from './text.ts'

const HEADER = 'sql\n'

/** The column that says which reduce a row goes to. */
export const ROUTE = 'mrpeer_route'

/** For a query that runs whole: the schema of its views, where the user's own statements do not see them. */
export const FEEDS = '"#feeds"'

export interface ScanColumn {
  /** What the stage's SQL calls it, quoted. */
  as: string
  name: string
  type: string
  origin: 'file' | 'folder' | 'filename'
  /** The user gave the type. */
  isDeclared?: boolean
  hasDecimalComma?: boolean
}

export interface ParquetInput {
  kind: 'parquet'
  columns: ScanColumn[]
  /** A file may lack a column. */
  isUnionByName: boolean
}

/** CSV, JSON or text. */
export interface RecordsInput {
  kind: 'records'
  format: FileSpec
  columns: ScanColumn[]
  isUnionByName: boolean
  nulls?: string[]
  /** For JSON: a record is itself the only column's value. */
  isBare?: boolean
  /** For JSON, if all columns are read: the sample's fields. Any other would be lost. */
  knownFields?: string[]
  /** No more rows than this are needed. */
  limit?: number
}

/** The parts that a pipeline's step has kept. */
export interface PairsInput {
  kind: 'pairs'
  layout: PairsLayout
  columns: ScanColumn[]
}

/** Rows that other tasks of the query have sent or kept. */
export interface ExchangeInput {
  kind: 'exchange'
  /** The select lists that give the columns from their files, and with no file. */
  decoded: string
  empty: string
}

export type Input = ParquetInput | RecordsInput | PairsInput | ExchangeInput

/** A view that a stage's SQL reads. A map's pieces of files name the view that they belong to. */
export interface View {
  name: string
  input: Input
  /** The parts that each task reads, or that all do if there is one list. */
  parts?: { step: StepId; byTask: number[][] }
  /** For a reduce: how many of the step's maps, in turn, send to this view. */
  maps?: number
}

/** A row goes to the reduce that its `ROUTE` names, to all of them, or to the one with its own map's number. */
export type Routing = 'routed' | 'all' | 'same'

export type Sink =
  | { kind: 'send'; routing: Routing }
  /** For later steps of the query, or as ordinary Parquet for a pipeline. */
  | { kind: 'keep' | 'dataset' }
  /** The rows go to the planner. */
  | { kind: 'note' }
  | { kind: 'output'; format: ResultFormat }

/** The user's own statements, for a query that runs whole. */
export interface Setup {
  params: Entries<Value>
  statements: string[]
  threads: number
  /** The planner could not bind them, and so has not seen that they open no other files. */
  isUnchecked: boolean
}

/** Tasks that run the same SQL, each on its share of the views. */
export interface Stage {
  tasks: number
  views: View[]
  setup?: Setup
  sql: string
  sink: Sink
}

export interface Operators {
  timeZone: string
  maps: Stage[]
  reduce?: Stage
}

export function emptyView(input: Input): string {
  const nulls =
    input.kind === 'exchange'
      ? input.empty
      : selectList(input.columns.map(({ as, type }) => `NULL::${type} AS ${as}`))
  return `SELECT ${nulls} WHERE false`
}

export function packOperators(operators: Operators): Uint8Array {
  return Buffer.from(HEADER + JSON.stringify(operators))
}

export function isQueryStep(packed: Uint8Array): boolean {
  return Buffer.from(packed.subarray(0, HEADER.length)).toString() === HEADER
}

export function unpackOperators(packed: Uint8Array): Operators {
  return JSON.parse(Buffer.from(packed.subarray(HEADER.length)).toString())
}
