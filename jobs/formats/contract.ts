// The interfaces between the engine and the formats.

import type { Readings } from '../reuse/readings.ts'
import type { InputFile, Segment } from '../task.ts'
import type { Notice } from './notices.ts'

/** What reading needs from the task around it. */
export interface InputAccess {
  files: Record<number, InputFile>
  encoding: string
  stage(file: number, position: number, length: number): Promise<Segment>
  notice: Notice
  /** Is shown all that is read of the files that have a version. */
  readings?: Readings
}

/** Neighbouring records of one file. They come in batches so that the map loop awaits rarely. */
export interface RecordBatch<Record = unknown> {
  file: string
  count: number
  /**
   * Makes a record, which the job may keep. It throws on one that cannot be parsed.
   * A CSV row counts as a plain object: its prototype is a guard whose `constructor` is `Object`.
   */
  record(index: number): Record
  /** For JSON: a record as it is written. */
  text?(index: number): string
  /** A record's byte offset in its file. Rarely asked for, so it may be worked out on demand. */
  offset(index: number): number
  /** For what an earlier step of a pipeline made, whose offset would tell the user nothing: the record's key, or else itself. */
  identity?(index: number): { key: unknown } | { item: unknown }
  /** How many bytes of the split this batch used up. */
  inputBytes: number
}

/** Takes the bytes of one part, and copies them before it returns. */
export interface ByteSink {
  write(bytes: Uint8Array): void
  writeText(text: string): void
}

/** Turns the pairs of one part into bytes. */
export interface PairWriter {
  /** `value` is undefined for a key emitted alone. */
  write(key: unknown, value: unknown): void
  end?(): void
}

/** The part of a task's `ctx` that the user's own readers and writers may rely on. */
export interface FormatContext {
  readonly params: Readonly<Record<string, string>>
  readonly attempt: string
  count(name: string, by?: number): void
  sideFile(name: string): string
}
