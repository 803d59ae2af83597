// Version 1 of the task table, which mrpeer 0.1.0 wrote. Only the fields that replaying its log needs are named.

import type { Counters, Entries, Failure } from '../../jobs/index.ts'
import type { PendingObject, StoredFile } from '../../storage/index.ts'
import type { AttemptId, Phase } from '../table/names.ts'
import type { Claim } from '../table/registry.ts'
import type { JobId } from '../table/spec.ts'
import type { Starts } from '../table/step.ts'
import type { StepSummary, StepsSummary } from '../table/step-summary.ts'
import type { JobSummary, SkippedRecord } from '../table/summary.ts'
import type { Trouble } from '../table/task.ts'

export interface OldSnapshot {
  version: 1
  running: Job[]
  ended: Summary[]
}

/** `job` is a submitted job's id, or a step's: `<pipeline>.<step, from 1>.<serial>`. */
export type OldCommand = { job: JobId; atMs: number } & (
  | { type: 'submitted'; spec: Submission }
  | { type: 'started'; starts: Starts }
  | { type: 'planned'; plan: Plan }
  | { type: 'turned'; turn: Turn; basis: { era: number; seen: number; asked: number }; peer: string }
  | { type: 'unwritten'; step: number; era: number; reason: string }
  | { type: 'completed'; task: TaskRef; winner: Winner; backup: boolean }
  | { type: 'failed'; task: TaskRef; attempt: AttemptId; failure: Failure }
  | { type: 'lost'; losses: Loss[] }
  | { type: 'aborted'; error: string }
  | { type: 'publishing' | 'published' | 'cancelled' | 'cleared' }
)

export type CommandOf<Type> = OldCommand & { type: Type }

export interface Spec extends Claim {
  name: string
  maxAttempts: number
  options: { skipBadRecords: number }
  isPipeline?: boolean
}

type Source = { stored?: StoredFile }

export interface Submission extends Spec {
  bundle: Source
  sideFiles: Entries<Source>
  files: Source[]
}

export interface Plan {
  splits: unknown[]
  reducers: number
}

export interface TaskRef {
  phase: Phase
  index: number
}

export interface Loss {
  task: TaskRef
  attempt: AttemptId
  reason: string
}

export interface Winner {
  attempt: AttemptId
  counters: Counters
  /** Output that is written in place has no stored file. In S3, each file has an upload instead. */
  files: Entries<StoredFile | null>
  uploads?: PendingObject[]
  /** Of a map's intermediate output. */
  digest?: string
  mapVersion?: number
  part?: { digest: string; stored?: StoredFile }
  note?: Uint8Array
  skipped: number
}

export interface Task {
  done: boolean
  /** Stays when its output is lost. */
  winner?: Winner
  trouble?: Trouble
}

/** A submitted job, or a step of a pipeline. Only a step rests, once it has finished, and is then dropped. */
export interface Job {
  spec: Spec
  submittedAt: number
  stage: 'planning' | 'running' | 'publishing' | 'resting' | 'dropped'
  tasks: Record<Phase, Task[]>
  done: Record<Phase, number>
  starts: Starts
  backupsWon: number
  skippedRecords: number
  counterNames: string[]
  mapVersion: number
  pipeline?: Pipeline
  step?: Step
}

export type PipelineJob = Job & { pipeline: Pipeline }
export type StepJob = Job & { step: Step }

export interface Pipeline {
  /** How often results have been taken back. */
  era: number
  /** In the order in which the steps finished. */
  results: { step: number }[]
  /** How many results the last turn saw. */
  seen: number
  steps: StepJob[]
  /** The serial in the next id that a step gets. */
  jobsMade: number
  peer?: string
  returned?: { json?: string }
}

/** One run of a pipeline's function, as far as the results so far took it. */
export interface Turn {
  steps: (StepPlan & { plan: Plan })[]
  /** The steps that the function can no longer use. */
  released: number[]
  returned?: Pipeline['returned']
}

/** Steps are counted from 0 here. */
export interface StepPlan {
  outline: { step: number; name: string }
  /** How many results the function had seen when it asked for the step. */
  askedAfter: number
  sink: 'keep' | 'write' | 'collect'
  reads: { step: number; part: number }[][]
  broadcasts: number[]
}

export interface Step extends StepPlan {
  sources: number[]
  noteBytes: number
  /** How many results there were when a step that reads it last finished. */
  readAt?: number
  isReleased?: true
  /** What it gave when it first finished. */
  record?: {
    digests: string[]
    /** A checkpoint. */
    stored?: StoredFile[]
    writers: Winner[]
    counters: Counters
    skipped: SkippedRecord[]
  }
}

export interface Summary extends Omit<JobSummary, 'pipeline'> {
  pipeline?: Omit<StepsSummary, 'steps'> & { steps: Omit<StepSummary, 'source'>[] }
}
