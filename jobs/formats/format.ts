// What each format of input file provides.

import type { Piece } from '../plan.ts'
import type { RecordBatch } from './contract.ts'
import type { Cursor } from './cursor.ts'
import type { Notice } from './notices.ts'
import type { SourceFile } from './source.ts'

export type Records<Item = unknown> = Omit<RecordBatch<Item>, 'file' | 'inputBytes'>

export const NO_RECORDS: Records = { count: 0, record: () => undefined, offset: () => 0 }

export interface OpenFile {
  name: string
  encoding: string
  /** At the start of the piece, or of the file when planning. */
  cursor: Cursor
}

export interface OpenPiece<Layout> extends OpenFile {
  start: number
  /** Infinity for a file's last piece. */
  end: number
  /** Absent for a file's first piece, which can see the top of the file for itself. */
  layout?: Layout
  notice: Notice
}

/**
 * However a file is cut, each record belongs to exactly one piece. A piece may read past its end to
 * finish a record, but not before its start, which would be in another block of the store.
 */
export interface FileFormat<Layout = unknown> {
  /** Set if a file is one record, and so is never cut. */
  whole?: boolean
  /** Set if a file has many records, but they can be found only by reading it from its start. */
  uncut?: boolean
  /** Set if every record ends with a line end, so that one without may be half written. */
  hasLines?: boolean
  /** The cursor starts at the multiple of this that is at or before the piece's start. */
  pageBytes?: number
  /** Set if planning reads the file up to its last cut, and not only its first bytes. */
  scans?: boolean
  /** What a piece that starts at each cut must know about the bytes before it. */
  layouts?(file: OpenFile, cuts: number[]): Promise<Layout[]>
  read(piece: OpenPiece<Layout>): AsyncIterable<Records>
}

/** A format whose files say where their records are, and so are read by position and not as a stream. */
export interface IndexedFormat {
  /** The offsets, in order, that make pieces of about `splitBytes`. */
  cuts(source: SourceFile, splitBytes: number): Promise<number[]>
  batches(source: SourceFile, piece: Piece): AsyncIterable<RecordBatch>
}

export function isIndexed(format: FileFormat | IndexedFormat): format is IndexedFormat {
  return 'cuts' in format
}

/** The records that pass a test. */
export function where<Item>(records: Records<Item>, keeps: (record: Item) => boolean): Records<Item> {
  const kept: number[] = []
  for (let index = 0; index < records.count; index++) if (keeps(records.record(index))) kept.push(index)
  if (kept.length === records.count) return records
  return {
    count: kept.length,
    record: (index) => records.record(kept[index]),
    offset: (index) => records.offset(kept[index]),
  }
}
