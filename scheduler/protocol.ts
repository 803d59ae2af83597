// Master and worker tell each other their whole state, never a change to it. So any message may be
// lost, repeated or late, and a new master learns all that it needs from one report a worker.

import { serialize } from 'node:v8'
import { deflateRawSync, inflateRawSync } from 'node:zlib'
import type {
  Entries,
  Failure,
  PartRef,
  Platform,
  Progress,
  Split,
  StepId,
  StepResult,
  StepReuse,
} from '../jobs/index.ts'
import type { StoredFile } from '../storage/index.ts'
import type { JobFile, ProgramFile } from './files/source.ts'
import type { AttemptId, TaskRef } from './table/names.ts'
import type { JobId, Program } from './table/spec.ts'
import type { MapStatus, PlannedStep } from './table/step.ts'
import type { Product, WorkerId } from './table/task.ts'

/** From the master: everything that one worker should hold. */
export interface Orders {
  master: string
  term: number
  /** Grows within a term, so that late orders are known as late. */
  serial: number
  /** The life of the worker that they are meant for. */
  run: string
  /** An attempt that is not listed is to be stopped or, if it has ended, has been acknowledged. */
  attempts: AttemptId[]
  /** Those of the attempts that the worker has not yet reported. */
  assignments: Assignment[]
  /** For the steps of those, unless the worker has shown that it has them. */
  briefings: Briefing[]
  /** The jobs that have not ended. The worker deletes what it has of any other. */
  jobs: JobInUse[]
  /** Finished maps, from the place in each step's list that the worker has reached. */
  mapStatuses: { job: JobId; step: number; batches: MapStatusBatch[] }[]
  answers: Answer[]
  /** The attempts' requests to renew their permits that are granted. */
  renewals?: [AttemptId, renewal: number][]
  /** A copy that is not listed is to be given up or, if it has ended, has been acknowledged. */
  copies: CopyOrder[]
  /** To a worker that is leaving: nothing more is going to be copied from it. */
  mayLeave: boolean
  /** How often to report progress, which is less often in a large cluster. */
  reportMs: number
  /** How much of the worker's list of hints the master has. */
  hints?: Pick<HintNews, 'edition'> & { count: number }
  /** To a guest: tasks are waiting that are not worth sending over its link. */
  isLinkTooSlow?: boolean
}

/** A stretch of the list of hints at the keys of a worker's kept results. The list only grows, until a new edition replaces it. */
export interface HintNews {
  edition: number
  from: number
  hints: string[]
}

/** A worker may evict any task output of the job but those of these steps. */
export interface JobInUse {
  id: JobId
  running: number[]
  /** The steps whose parts are being read, or are likely to be next. */
  read: number[]
}

export interface Assignment {
  attempt: AttemptId
  job: JobId
  task: TaskRef
  backup: boolean
  work: Work
}

export type Work = PlanWork | MapWork | ReduceWork

export interface PlanWork {
  phase: 'plan'
  program: Program
  inputs: string[]
  files: JobFile[]
  slots: number
  epoch: number
  knownSteps: StepId[]
  stepsReached: number
}

export interface RecordWork {
  reducers: number
  /** The ids of the bad records to pass over. */
  skip: string[]
  trace: boolean
  /** Its output is to be copied to the store. */
  isCheckpoint: boolean
  /** Its result is to be kept under this key. A reduce's has yet to take in the maps that it reads. */
  key?: string
  /** It is not to run, but only to give the result that is kept under this key, which is for that version of the maps. */
  lookup?: { key: string; mapVersion?: number }
}

export interface MapWork extends RecordWork {
  phase: 'map'
  split: Split
  files: [index: number, JobFile][]
  parts: PartPlace[]
  permits?: number
}

export interface ReduceWork extends RecordWork {
  phase: 'reduce'
  maps: number
}

/** One holder's copy of a task's output. */
export interface HeldOutput {
  task: TaskRef
  attempt: AttemptId
  peer: string
}

/** With a holder, or else in the store. */
export interface PartPlace {
  ref: PartRef
  bytes: number
  held?: HeldOutput
  checkpoint?: StoreCheckpoint
}

export interface StoreCheckpoint {
  step: number
  stored: StoredFile
}

/** What all of a step's attempts have in common. A worker is sent it once. */
export interface Briefing {
  program: Program
  step: number
  operators: Uint8Array
  values: Entries<ProgramFile>
  /** One string is far cheaper to encode for each worker than thousands of small buffers. */
  boundaries: string
  reuse?: Pick<StepReuse, 'folder' | 'choices'>
}

/** A stretch of a step's map statuses, packed once by the master and sent as it is to every worker that needs it. */
export interface MapStatusBatch {
  from: number
  to: number
  packed: Uint8Array
}

/** To a planner's request. With no result, it only says that the log has the step's plan. */
export interface Answer {
  attempt: AttemptId
  step: StepId
  result?: StepResult
  /** What the result will be if the log takes a completion that is on its way there. The result still follows. */
  forecast?: StepResult
}

/** Has a worker fetch another's task output, and become a holder of it. */
export interface CopyOrder {
  /** No two orders share one, even for the same output. */
  id: string
  job: JobId
  task: TaskRef
  attempt: AttemptId
  /** The peer to fetch it from. */
  from: string
  bytes: number
  /** It is a part of its step, and not a map's output for the reduces. */
  isPart: boolean
  /** The reduces that are done, whose regions are left out. */
  without: number[]
}

export interface CopyReport extends CopyOrder {
  ending?: CopyEnding
}

export type CopyEnding = { status: 'held'; bytes: number; sendMs: number } | { status: 'failed' }

/** From a worker: everything that it holds. */
export interface Report {
  worker: WorkerId
  /** The term of the master that it is meant for. */
  term: number
  serial: number
  /** The serial of the latest orders of that term, or 0. */
  obeyed: number
  slots: number
  platform?: Platform
  attempts: AttemptReport[]
  copies: CopyReport[]
  /** Its peer is about to stop, and waits for the outputs that only it holds to be copied. */
  isLeaving: boolean
  /** How many of each step's map statuses it has. */
  mapStatuses: [job: JobId, step: number, count: number][]
  /** Said once. If the report is lost, the master hears of these from the first task that cannot fetch them. */
  evicted: Eviction[]
  /** Those that the master has not acknowledged. */
  hints?: HintNews
  /** The most that it would keep of earlier runs. */
  reuseBudgetBytes?: number
  /** A guest's, once it has been timed. */
  link?: LinkSpeed
  times?: ReportTimes
}

/** Only for the history. The worker's driver adds them, since it has the clock. */
export interface ReportTimes {
  /** By the worker's own clock. */
  sentAtMs: number
  /** For each of the report's attempts, how long ago it began, and how long ago it ended if it has. */
  ages: [begunAgoMs: number, endedAgoMs: number][]
}

/** Between a guest and the cluster. Down is toward the guest. */
export interface LinkSpeed {
  downBytesAMs: number
  upBytesAMs: number
}

export interface Eviction {
  job: JobId
  task: TaskRef
  attempt: AttemptId
}

export interface AttemptReport extends AttemptState {
  attempt: AttemptId
  job: JobId
  task: TaskRef
  backup: boolean
}

export interface AttemptState {
  /** A reduce that is still pulling its regions, which takes no task process. */
  fetching: boolean
  /** It only looks for a kept result, and takes no task process either. */
  isLookup?: boolean
  /** Of so many of its step's first map statuses, a reduce has the regions. */
  pulledStatuses: number
  progress: Progress
  inputBytes: number
  /** The outputs of other tasks that it cannot get. */
  unfetchable: HeldOutput[]
  planner?: PlannerState
  /** While it waits to have its permit renewed: how often it has asked for that. */
  renewal?: number
  ending?: Ending
}

export interface PlannerState {
  /** As its assignment gave them. */
  epoch: number
  slots: number
  /** How many steps it has asked for so far, without those that rest on a forecast which has yet to come true. */
  stepsAsked: number
  /** The steps that it waits for. Each has its plan until the log does. */
  requests: { id: StepId; plan?: PlannedStep }[]
}

export type Ending =
  | { status: 'planned'; steps: PlannedStep[]; used: StepId[]; returned?: string }
  | { status: 'completed'; product: Product }
  | { status: 'failed'; failure: Failure }
  /** Not the job's fault. */
  | { status: 'lost'; reason: string; isDiskFull?: boolean }
  /** No copy of something that it reads is within reach. Peers that return may bring one. */
  | { status: 'blocked'; reason: string }
  /** A lookup found no result that still holds. */
  | { status: 'missed' }

export function initialState(work: Work): AttemptState {
  const isLookup = work.phase !== 'plan' && work.lookup !== undefined
  return {
    fetching: work.phase === 'reduce' && !isLookup,
    isLookup,
    pulledStatuses: 0,
    progress: { fraction: 0, counters: [] },
    inputBytes: 0,
    unfetchable: [],
    planner:
      work.phase === 'plan'
        ? { epoch: work.epoch, slots: work.slots, stepsAsked: 0, requests: [] }
        : undefined,
    ending: undefined,
  }
}

/** Whether the task's output is a part of its step, and not a map's for the reduces. */
export function makesPart({ phase, reducers }: MapWork | ReduceWork): boolean {
  return phase === 'reduce' || reducers === 0
}

/** Why a guest's attempt can come to nothing, if it cannot. A member's may wait for its input, or be charged to the job. */
export function troubleIn({ ending, unfetchable }: AttemptState): string | undefined {
  if (ending?.status === 'failed') return ending.failure.message
  if (ending?.status === 'lost' || ending?.status === 'blocked') return ending.reason
  return unfetchable.length > 0 ? 'it cannot fetch the output of another task' : undefined
}

/** For maps that are keyed by a step of a job. */
export function stepKey(job: JobId, step: number): string {
  return `${job} ${step}`
}

export function packBoundaries(boundaries: Uint8Array[]): string {
  return JSON.stringify(boundaries.map((key) => Buffer.from(key).toString('base64')))
}

export function unpackBoundaries(packed: string): Uint8Array[] {
  return JSON.parse(packed).map((key: string) => Buffer.from(key, 'base64'))
}

export function packBatch(statuses: readonly MapStatus[], from: number, to: number): MapStatusBatch {
  return { from, to, packed: deflateRawSync(JSON.stringify(statuses.slice(from, to))) }
}

export function unpackBatch({ packed }: MapStatusBatch): MapStatus[] {
  return JSON.parse(inflateRawSync(packed).toString())
}

/** A job's files and a step's plan each travel whole, in a message of at most 64 MiB that may hold more. */
export const MAX_DESCRIPTION_BYTES = 24 * 2 ** 20

export function bytesOf(description: object): number {
  return serialize(description).length
}

/** Says by how much a description of this size is too large, if it is. */
export function excessOf(bytes: number): string | undefined {
  const [mib, limit] = [bytes, MAX_DESCRIPTION_BYTES].map((each) => Math.ceil(each / 2 ** 20))
  return mib > limit ? `${mib} MiB, and the limit is ${limit}` : undefined
}
