// What the page and the metrics are made from. Any peer gives these, over HTTP or to a client.

import type { ClusterEvent, JobState, JobSummary, Story } from '../../scheduler/index.ts'
import type { FolderEntry, Page } from '../../storage/index.ts'
import type { AttemptLog, ClusterStatus, PeerReport } from '../client/types.ts'

/** What only a peer itself knows. */
export interface Vitals {
  /** Where it serves HTTP. */
  http: string
  disk: { freeBytes: number; totalBytes: number }
  memoryBytes: number
  cpuSeconds: number
}

export interface PeerView extends PeerReport {
  /** Absent if it did not answer the master just now. */
  vitals?: Vitals
  /** How many entries of the log a standby has yet to sync. */
  lag?: number
  /** How far a voter's clock is ahead of the one that gives the times here. It is 0 if they agree to a second. */
  clockAheadMs?: number
}

export type JobRow = Pick<
  JobSummary,
  | 'id'
  | 'name'
  | 'state'
  | 'submittedAt'
  | 'endedAt'
  | 'waitingFor'
  | 'error'
  | 'maps'
  | 'reduces'
  | 'run'
  | 'standing'
>

export interface JobsPage extends Excerpt<JobRow> {
  /** From 1. */
  page: number
  /** How many jobs come before it. */
  offset: number
}

export interface Overview extends ClusterStatus {
  /** By the clock that gave the other times. */
  nowMs: number
  /** The id of the peer that was asked. */
  askedPeer: string
  /** `mrpeer ui` asked that peer, and serves the page in its place. */
  isRelayed?: boolean
  /** Some block of the store has no live copy. Only a master knows. */
  hasLostData?: boolean
  peers: PeerView[]
  /** Oldest first. With no master, it is what the asked peer has of the log, and what it has seen since. */
  history: { events: ClusterEvent[] }
  /** Only a master knows. */
  jobs?: { counts: Record<JobState, number> }
  /** The tasks that wait only for a slot. */
  waitingTasks?: number
}

export interface JobView {
  nowMs: number
  /** Parameters may be secret, and the token is not the key. */
  job: JobSummary & { params?: never }
  inputs: Excerpt<string>
  /** Absent for a job that is too old. */
  story?: Story
}

/** The first part of a list. */
export interface Excerpt<Item> {
  items: Item[]
  total: number
}

export interface LogsRequest {
  id: string
  /** Such as `map 3`, or empty for any. */
  task: string
  /** The job's, or empty. Its log is listed first. */
  failedAttempt: string
}

type Call<Request, Reply> = (request: Request, signal?: AbortSignal) => Promise<Reply>

/** All but `overview` and `logs` fail with `NO_MASTER` when none answers. */
export interface ViewService {
  overview: Call<object, Overview>
  job: Call<{ id: string }, JobView>
  /** An empty `state` or `search` stands for any. */
  jobs: Call<{ state: JobState | ''; search: string; page: number }, JobsPage>
  files: Call<{ path: string; search: string; from: string }, Page<FolderEntry>>
  logs: Call<LogsRequest, Excerpt<AttemptLog>>
}
