// What the planner knows of a table, whatever its format.

import type { AttemptContext } from '../../engine/attempt.ts'
import type { InputAccess } from '../../formats/index.ts'
import type { FolderColumns, Piece, StepId } from '../../plan.ts'
import type { InputFile } from '../../task.ts'
import type { Condition } from '../plan/relation.ts'
import type { Session } from '../session.ts'
import type { Input, ScanColumn } from '../step.ts'

export type TableColumn = Omit<ScanColumn, 'as'>

export interface TableFile extends InputFile {
  /** Among the job's. */
  index: number
  folderColumns: FolderColumns
}

/** Of a Parquet file. */
export interface RowGroup {
  file: TableFile
  /** Files of a table have the same number here if they have the same columns. */
  schema: number
  fileRows: number
  /** Its place in its file. */
  index: number
  /** Its rows within the file, and its bytes. */
  from: number
  to: number
  start: number
  end: number
  /** Of the wanted columns, unpacked. */
  bytes: number
}

/** A row group with the bounds of an integer column. They take in every value if the footer has none, and no value if all are null. */
export interface Zone {
  group: RowGroup
  least: bigint | number
  most: bigint | number
}

export interface ScanRequest {
  columns: ScanColumn[]
  /** Rows that fail these may be left out, and need not be. */
  conditions: Condition[]
  limit?: number
  /** The bytes that one task should read, given those of the whole scan, and what each costs beside one of Parquet. */
  splitBytes(totalBytes: number, cost?: number): number
}

/** One task's part of a view: pieces of files, or parts of a step. */
export interface Share {
  pieces: Piece[]
  parts: number[]
}

export interface Scan {
  input: Input
  step?: StepId
  /** At least one. */
  shares: Share[]
  /** For each column that has them, by its name in the flow. */
  zones?: Map<string, () => Promise<Zone[]>>
  rows: number
  /** How many bytes a value takes, on average. */
  valueBytes: number
  /** Reading it again costs about as much as reading a copy would. */
  isCheap: boolean
}

export interface Table {
  columns: TableColumn[]
  /** An estimate. */
  rows: number
  /** Whether one DuckDB reads it on this machine as well as our tasks would. */
  isNative(): Promise<boolean>
  scan(request: ScanRequest): Promise<Scan>
}

/** What opening and reading a table take. */
export interface Surroundings {
  attempt: AttemptContext
  access: InputAccess
  session: Session
}

/** In memory no value takes less. */
export const LEAST_VALUE_BYTES = 8

/** Packs neighbours into shares of about `targetBytes`. There is always one. */
export function packed<Item>(items: Item[], bytesOf: (item: Item) => number, targetBytes: number): Item[][] {
  const shares: Item[][] = [[]]
  let filled = 0
  for (const item of items) {
    const bytes = bytesOf(item)
    if (filled > 0 && filled + bytes / 2 > targetBytes) {
      shares.push([])
      filled = 0
    }
    shares[shares.length - 1].push(item)
    filled += bytes
  }
  return shares
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}
