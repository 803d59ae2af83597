// What the engine is asked to do, and what it answers. All of it crosses processes and some of it
// enters the log, so it is plain data, and names that users choose are never object keys.

import type { Entries, PartRef, Plan, Split, StepId, StepRequest, StepResult } from './plan.ts'

export type Counters = Entries<number>

/** What one part shows of a partitioned table that is in the output already. `columns` are names and types, as JSON. */
export type OldTable =
  | { kind: 'parquet'; columns: string }
  | { kind: 'text'; firstRow: string }
  /** For a query, whose own part must show the same. */
  | { kind: 'heading'; isParquet: boolean; columns: string }
  | { kind: 'unknown'; reason: string }

/** The choices made on the command line that a task must know. */
export interface TaskOptions {
  params: Entries<string>
  /** Overrides the job's own `reducers`. */
  reducers?: number
  /** The columns by which the output is divided into folders. */
  partitionBy?: string[]
  /** For `--overwrite-partitions`: by their folders within the output, or one that stands for all. */
  oldTables?: Entries<OldTable> | OldTable
  /** The only maps to run, to debug a job on the part of its input that fails. */
  onlyMaps?: number[]
  splitBytes?: number
  /** The bound on one task's buffers. */
  memoryBytes: number
  encoding: string
  /** How many bad records the whole job may skip. */
  skipBadRecords: number
  /** How long an attempt may go without progress. */
  taskTimeoutMs: number
  /** The job is SQL, and so has no code of the user's. */
  isQuery?: boolean
  /** Its tasks' results are kept for later runs, and those of earlier runs are used. */
  isIncremental?: boolean
  /** It is a run of a schedule, and has its time among the parameters. */
  isScheduled?: boolean
}

export interface InputFile {
  /** The path as the user gave it, which is `ctx.file`. */
  name: string
  size: number
  /** Which of the job's inputs it was found by. */
  input?: number
  /** Where the task can open the file. Without it, the bytes come through `TaskHost.stage`. */
  local?: {
    path: string
    modifiedMs: number
    /** Given to a watch, which reads a file that is being appended to as far as `size`. */
    growingInode?: number
  }
  /** Given to an incremental job. A file with other bytes has another. */
  version?: string
  /** Its writer has yet to finish its last line, which a watch leaves for the next run. */
  hasHalfLine?: boolean
}

/** Bytes of an input file, with a `Mac` of them unless they were read out of the engine's sight. */
export interface Stretch {
  start: number
  end: number
  mac?: string
}

/** All that a task has read of one file. */
export type Reading = Stretch[]

/** A stretch of a file on this machine. */
export interface Segment {
  path: string
  offset: number
  length: number
}

interface TaskBase {
  /** The job's id. Only tasks of one job may share a process. */
  job: string
  /** Unique among all attempts of all jobs; it is `ctx.attempt`. */
  attempt: string
  bundlePath: string
  options: TaskOptions
  /** The local path of each `--file`, by name. */
  sideFiles: Entries<string>
  /** A folder for spills and map output, which the task makes if it needs it, and the caller removes. */
  scratchDir: string
}

/** Loads the job and checks its definition. */
export interface DescribeTask extends TaskBase {
  kind: 'describe'
}

/** The job's planner: makes its steps, and for each cuts the input into splits and chooses R. */
export interface PlanTask extends TaskBase {
  kind: 'plan'
  /** The INPUT arguments as typed, for the user's own reader. */
  inputs: string[]
  files: InputFile[]
  /** How many tasks could run at once when the job was first planned. It is the same in every later attempt. */
  slots: number
  /** Set when the input is in the store: a split within one block can be read locally. */
  blockBytes?: number
  /** The sampled records to pass over. The pool fills this in itself, when one ends a process. */
  skip?: string[]
  /** The steps that earlier attempts asked for, which need no planning again. */
  knownSteps: StepId[]
  /** The most steps that one earlier attempt asked for. What it printed up to there is not printed again. */
  stepsReached: number
  /** Given in an incremental job: what its planners chose in earlier runs. */
  choices?: Entries<string>
}

/** Says what a job or a pipeline would do, and reads no input. */
export interface ExplainTask extends Omit<PlanTask, 'kind' | 'knownSteps' | 'stepsReached'> {
  kind: 'explain'
}

interface RecordTask extends TaskBase {
  index: number
  reducers: number
  /** For the task's share of the job's output. The task makes it if it has one. */
  outputDir: string
  /** The ids of the bad records to pass over. */
  skip: string[]
  /** Note each record on disk before the call, so that a crash or a hang can be pinned on it. */
  trace: boolean
  step: {
    /** From 1, and unique within the job. */
    number: number
    operators: Uint8Array
    /** The local path of each large value, by its hash. */
    values: Entries<string>
  }
}

export interface MapTask extends RecordTask {
  kind: 'map'
  split: Split
  /** The files that the split's pieces name, by their index. */
  files: Record<number, InputFile>
  /** The parts of earlier steps that it reads, broadcast ones included. */
  parts: [PartRef, Segment][]
  boundaries: Uint8Array[]
  /** As in its step's plan. */
  permits?: number
}

export interface ReduceTask extends RecordTask {
  kind: 'reduce'
  /** This partition's region of each map's output, in map order. */
  segments: Segment[]
  /** Given in an incremental job of many maps: the segments in groups, each of which may be combined into a subtotal first. */
  groups?: SegmentGroup[]
}

export interface SegmentGroup {
  count: number
  /** Set if its one segment is the subtotal that an earlier run made of the group. */
  saved?: Subtotal['saved']
}

/** The regions of some neighbouring maps, merged and combined. */
export interface Subtotal {
  path: string
  length: number
  /** How much less it is than they were. */
  saved: { bytes: number; pairs: number }
}

export type Task = DescribeTask | ExplainTask | PlanTask | MapTask | ReduceTask

/** What a task leaves on its peer for other tasks: a map's R regions, or a step's part as one region. */
export interface MapOutputFile {
  /** Empty if every region is. */
  path: string
  /** The length of each of the R regions, which lie end to end. A region carries its own checksums. */
  regionBytes: number[]
  /** Equal for equal bytes: 16 hex digits. */
  digest: string
}

/** A key that has much of one reduce's input. */
export interface HotKey {
  /** Printed, and cut short. */
  key: string
  /** It has more than this many. */
  records: number
}

export interface TaskRecords {
  in: number
  /** How many it wrote or kept, if it is of its step's last phase. */
  out: number
  hotKey?: HotKey
}

interface RecordResult {
  counters: Counters
  /** What the task wrote in `outputDir`, as relative paths: its part, and any side outputs. */
  files: string[]
  /** For the reduces or, from a step's last phase, for later steps. */
  output?: MapOutputFile
  /** What it hands to the planner. */
  note?: Uint8Array
  records?: TaskRecords
  /** Set in an incremental job, unless it has looked at something that is new in every run. */
  isKeepable?: boolean
  /** With that: what it read of each of its files, by their index. */
  readings?: [file: number, Reading][]
  /** From a reduce: those that it has made, each by the index of its group. */
  subtotals?: [group: number, Subtotal][]
}

export interface Results {
  /** `awaitsSteps` says that the planner stays to hear its steps' results, as a pipeline's does. A query names its own `paths`. */
  describe: { readsFiles: boolean; awaitsSteps: boolean; isPipeline: boolean; paths?: string[] }
  explain: string[]
  plan: Plan
  map: RecordResult
  reduce: RecordResult
}

/** A record, or a reduce's key, on which an attempt failed. */
export interface BadRecord {
  /** The same in every attempt of the task. */
  id: string
  /** A record's file and byte offset. */
  file?: string
  offset?: number
  /** Printed: a reduce's key, or the key of a pair that an earlier step of a pipeline made. */
  key?: string
  /** Printed: an item that an earlier step made, if it has no key. */
  item?: string
  /** One line. */
  reason: string
}

export interface Failure {
  /** All that the user needs to read: the cause, the record, and their own stack. */
  message: string
  records: BadRecord[]
  /** Another attempt would fail in the same way: a bad definition, a changed input, a limit passed. */
  permanent: boolean
}

export type Outcome<Result> =
  | { status: 'done'; result: Result }
  | { status: 'failed'; failure: Failure }
  /** Not the job's fault: a full disk, input out of reach, or the damaged segment with this index. */
  | { status: 'lost'; reason: string; damagedSegment?: number; isDiskFull?: boolean }

export interface Progress {
  /** From 0 to 1. */
  fraction: number
  counters: Counters
  /** What a Streaming script last said of itself. */
  status?: string
  hotKey?: HotKey
}

/** What a running task asks of the process that started it. */
export interface TaskHost {
  /** Aborting ends the attempt; `run` then rejects, once nothing is writing to its folders. */
  signal: AbortSignal
  /**
   * Puts bytes of an input file that has no local path on this machine. The segment starts at
   * `position`, is never empty, and may be shorter than `length`.
   */
  stage(file: number, position: number, length: number): Promise<Segment>
  /**
   * For a planner: has the cluster run a step. A step that fails ends the job, so this rejects only when the
   * attempt itself is over. From its first call on, the attempt holds no slot.
   */
  runStep(request: StepRequest): Promise<StepResult>
  /** Resolves once a master has confirmed that the attempt still has its permit. Without a master there is no need. */
  renewPermit?(): Promise<void>
  /** From a runner that starts processes: the wait for a slot and a process is over, and the task itself begins. */
  onStart?(): void
  onProgress(progress: Progress): void
  /** The attempt's stdout and stderr, up to a bound. */
  onLog(stream: 'stdout' | 'stderr', text: string): void
}

export interface TaskRunner {
  /** Waits for a free slot, first come first served. */
  run<T extends Task>(task: T, host: TaskHost): Promise<Outcome<Results[T['kind']]>>
  /** The job has ended: ends its processes, and all that they started. */
  forget(job: string): Promise<void>
  close(): Promise<void>
}
