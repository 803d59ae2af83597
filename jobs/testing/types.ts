// What the functions of 'mrpeer/testing' take and give.

import type { Key } from '../api/index.ts'

export interface TestOptions {
  params?: Record<string, string>
  /** What `ctx.file` says. `ctx.offset` is the record's index. */
  file?: string
  /** The path of each side file, by name. */
  sideFiles?: Record<string, string>
  /** Where side outputs go. Default: the system's folder for temporary files. */
  outputDir?: string
}

export interface TestResult {
  /** The job's output, as if it had one part. */
  pairs: [key: Key, value: unknown][]
  /** The job's own counters. */
  counters: Record<string, number>
}

/** The records of one input, or of several by the names that `p.read` picks them by. */
export type TestRecords = Iterable<unknown> | Record<string, Iterable<unknown>>

export interface PipelineTestResult {
  /** What the pipeline's function returned, as it is and not as JSON. */
  returned: unknown
  /** The pipeline's own counters. */
  counters: Record<string, number>
  /** The items that were given to `write`, by folder. The output itself is `''`. */
  written: Record<string, unknown[]>
  /** The items that were written to the output itself, if any. */
  items: unknown[]
}
