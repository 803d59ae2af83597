// The one kind of thing that the cluster runs: a job, which is a growing graph of steps. A job's planner makes
// the steps, and the scheduler runs them without knowing whether a plain job, a script or a pipeline is behind them.
// All of this crosses processes and enters the log, so it is plain data, and names that users choose are never object keys.

export type Entries<Value> = [name: string, value: Value][]

/** All that a job's steps may hand to its planner, which the log has to hold. */
export const MAX_NOTE_BYTES = 16 * 2 ** 20
export const TOO_MUCH_COLLECTED = `The pipeline collects more than ${MAX_NOTE_BYTES / 2 ** 20} MiB in all; write or join what is large, and collect only summaries`
export const MAX_STEPS = 10_000
/** How long a permit lasts, from when its task asked to renew it. */
export const PERMIT_MS = 2000

/** The columns that a file's `key=value` folders add to its rows. */
export type FolderColumns = Entries<string | number | boolean | null>

/** The records that start within `[start, end)` of one input file. */
export interface Piece {
  /** An index into the job's input files. */
  file: number
  start: number
  end: number
  /** What the format learned while planning and needs again to read, such as a header, as JSON. */
  layout?: string
  folderColumns?: FolderColumns
  /** For a query, whose map may read several tables: the view that it is a piece of. */
  view?: string
}

/** One map task's input: pieces of files, or the JSON that the user's own reader made. */
export type Split = FileSplit | { custom: string }

export interface FileSplit {
  pieces: Piece[]
  /** Its map may read anywhere in these files, and not only at their tops and around its pieces. */
  readsAnywhere?: true
}

/**
 * A hash of all that a step computes from, in hex digits. A planner that is run again and arrives at the same
 * hash is given the result that the log has. Two runs of the same work that must not share a result differ in it too.
 */
export type StepId = string

/** The output of one task of an earlier step's last phase. */
export interface PartRef {
  step: StepId
  part: number
}

/** The place in the user's code that made a step. */
export interface StepSite {
  /** `file:line`, or only the file of a query. */
  source: string
  /** The text of that line, cut short. */
  code?: string
}

export interface StepLabel extends StepSite {
  /** What users know the step by. */
  name: string
}

/** M map tasks, and then R reduce tasks. */
export interface StepPlan {
  id: StepId
  /** The only step of a plain job needs none. */
  label?: StepLabel
  /** What its tasks do. Only the front end that made the step can read it. */
  operators: Uint8Array
  splits: Split[]
  /** The parts that each map reads beside its split. It is empty if no map reads any. */
  reads: PartRef[][]
  /** The steps of which every map reads all the parts. */
  broadcasts: StepId[]
  reducers: number
  /** For range partitioning, the encoded keys at which partitions 1 and up begin. */
  boundaries: Uint8Array[]
  /**
   * Given if its maps call a service: how many attempts may run at once, each with that share of the service's limits.
   * It has no reduces.
   */
  permits?: number
  /** Given in an incremental job. */
  reuse?: StepReuse
}

/** A hash of all that a task does with its input. Two tasks with one recipe, options and input give one result. */
export type Recipe = string

export interface StepReuse {
  /** Null for a task that must run every time. */
  maps: (Recipe | null)[]
  reduce: Recipe | null
  /** The folder of its tasks' files within the output, unless that is named for the step's number. */
  folder?: string
  /** What the planner has chosen, for the next run's planner. */
  choices: Entries<string>
}

export interface StepResult {
  /** The size of each part that it keeps on the peers. */
  partBytes: number[]
  /** What its tasks hand to the planner, in task order. */
  notes: Uint8Array[]
}

/** A step that the planner waits for. Every step that it reads has had its result. */
export interface StepRequest {
  id: StepId
  /** Left out if the id is among the planner's `knownSteps`. */
  plan?: StepPlan
  /**
   * The large values that its operators refer to, each by its hash and a file in the planner's scratch folder.
   * A value is stored once, however many steps name it, and reaches only their tasks.
   */
  values: Entries<string>
}

/** What a planner ends with. The job succeeds once these steps have. */
export interface Plan {
  /** Steps that it did not have to wait for, such as the only step of a plain job. */
  steps: StepPlan[]
  /** Every step whose output and counters are the job's, those above included. Any other came from an earlier attempt. */
  used: StepId[]
  /** What the user's function returned, as JSON. */
  returned?: string
}

export function sizeOf(split: Split): number {
  return 'pieces' in split ? split.pieces.reduce((total, { start, end }) => total + end - start, 0) : 0
}
