import type { FileSpec, ParquetRow, RecordOf } from '../../jobs/formats/spec.ts'
import type { SqlValue } from '../../jobs/sql/values.ts'
import type { JobArguments } from '../../scheduler/table/arguments.ts'
import type { JobFilter as Filter } from '../../scheduler/table/job-filter.ts'
import type { JobSummary } from '../../scheduler/table/summary.ts'
import type { AttemptLog as PrintedByAttempt } from '../../scheduler/worker/attempt-logs.ts'

/** What `connect()` and `local()` have in common. */
export interface Client {
  /**
   * Runs a job file, or a built-in by its name. A job that fails resolves too, with its error.
   * Aborting the signal cancels the job.
   */
  run(job: string, options: JobOptions & Watchers): Promise<JobReport>
  /**
   * A query's rows, as a job would read them from Parquet. It runs when the first row is asked for, and a failure
   * throws an `MrpeerError`. Aborting the signal cancels it, and throws the signal's reason.
   */
  sql<Row = ParquetRow>(text: string, options?: SqlOptions): AsyncIterable<Row>
  /**
   * An output folder's records, part after part: `[key, value]` for `pairs`, rows for Parquet and for a query's
   * output, or else lines.
   */
  read<Item = string | RecordOf<'pairs'>>(output: string): AsyncIterable<Item>
  /** The records that a job with this `input` would be given. */
  read<Format extends FileSpec>(output: string, format: Format): AsyncIterable<RecordOf<Format>>
  /** Lets the process exit. */
  close(): Promise<void>
}

export interface JobOptions {
  /** Files, folders or globs: local, `mr:` or `file://`. A job's own reader gets them as typed. */
  input?: string | string[]
  /** A folder: local, `mr:` or `file://`. */
  output?: string
  params?: Record<string, string | number | boolean>
  reducers?: number
  splitBytes?: number
  /** The bound on one task's buffers. */
  memoryBytes?: number
  encoding?: string
  /** Side files, which tasks find with `ctx.sideFile(name)`. */
  files?: string[]
  skipBadRecords?: number
  backupTasks?: boolean
  maxAttempts?: number
  /** How long an attempt may go without progress. */
  taskTimeoutMs?: number
  priority?: number
  /** Divides the output into folders named `column=value`. */
  partitionBy?: string[]
  overwrite?: boolean
  /** Replaces the partitions that the job writes, and keeps the others. */
  overwritePartitions?: boolean
  /** What the job is listed as. Default: its file's name. */
  name?: string
  /** Reuses the tasks of earlier such runs whose code, options and input are unchanged. */
  incremental?: boolean
  /** Stays, and replaces the output whenever the input changes, until it is cancelled. It implies `incremental`. */
  watch?: boolean
  /** For a cluster: a cron pattern, in this machine's time zone. Each run has its time in the parameter `time`. */
  schedule?: string
  /** For a query: the paths that it knows by name. */
  tables?: Record<string, string>
  /** For a query: the format of its output. Default: Parquet. */
  format?: 'parquet' | 'csv' | 'jsonl'
  /** @internal A query that is in no file. `job` then only names it. `format` is for a result that no user sees as files. */
  query?: QueryText & { format?: 'cells' | 'objects' }
  /** @internal `params` come from a command line, where a number cannot be told from text. */
  areArguments?: boolean
  /** @internal For a query: its rows are the lines of its plan. */
  isExplained?: boolean
  /** @internal A job that is bundled already, with its side files by name. `job` then only names it. */
  prebuilt?: { bundle: string; sideFiles: [name: string, path: string][] }
}

/** @internal */
export interface QueryText {
  text: string
  /** What errors call the text. */
  source: string
  /** The definitions that were made before it, a statement each. */
  session?: string[]
}

export interface SqlOptions
  extends Watchers,
    Pick<
      JobOptions,
      | 'tables'
      | 'reducers'
      | 'splitBytes'
      | 'memoryBytes'
      | 'encoding'
      | 'backupTasks'
      | 'maxAttempts'
      | 'taskTimeoutMs'
      | 'priority'
    > {
  /** The values of `$name`. They are bound, and never become part of the text. */
  params?: Record<string, SqlValue>
}

/** Bytes on their way between this machine and the cluster. */
export interface Transfer {
  direction: 'upload' | 'download'
  doneBytes: number
  totalBytes: number
}

export interface Watchers {
  signal?: AbortSignal
  onProgress?(job: JobReport): void
  /** For a watch or a schedule: a run has ended. */
  onRun?(run: JobReport): void
  onTransfer?(transfer: Transfer): void
  /** Something the user should know while waiting, such as that the cluster has no master. */
  onNotice?(notice: string): void
}

export interface JobReport
  extends Omit<JobSummary, 'output' | 'cleared' | 'counters'>,
    Pick<JobArguments, 'inputs' | 'omitted'> {
  params: Record<string, string>
  /** While it runs: the time now by the cluster's clock, which gave its other times. */
  reportedAt?: number
  /** The output's path as the user gave it. */
  output?: string
  counters: Record<string, number>
  /** From `run` and `wait`: a sentence for the user, when output in `mr:` has fewer than three copies. */
  warning?: string
}

export interface JobFilter extends Omit<Filter, 'since'> {
  /** Leaves out the jobs that had ended before this time. A number is epoch milliseconds. */
  since?: Date | number
}

export type PhaseReport = JobReport['maps']
export type StepReport = NonNullable<JobReport['pipeline']>['steps'][number]
export type SkippedRecord = JobReport['skipped'][number]

export interface AttemptLog extends PrintedByAttempt {
  /** The address of the peer that ran it. */
  peer: string
}

export interface PeerReport {
  id: string
  address: string
  pid: number
  zone: string
  slots: number
  /** How many of those are in use. Only a master knows. */
  busySlots?: number
  role: 'master' | 'standby' | 'worker' | 'guest'
  state: 'alive' | 'suspect' | 'dead' | 'left'
  /** What it keeps of incremental jobs' results, if it has answered. */
  reuseBytes?: number
}

export interface ClusterStatus {
  master: string | null
  term: number
  /** Epoch ms. */
  masterSince: number
  /** How long ago that was by the master's clock, which may not agree with the reader's. */
  masterForMs?: number
  /** How many more peers can be lost at once. */
  survives: number
  peers: PeerReport[]
  /** What the store keeps of the input that incremental jobs have uploaded. */
  keptUploadBytes?: number
  /** What is wrong and what to do about it, a sentence each. */
  problems: string[]
}
