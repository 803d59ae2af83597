// What the page and the metrics are made from. Any peer gives these, over HTTP or to a client.

import type { JobSummary, Story } from '../../scheduler/index.ts'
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
  busySlots?: number
  /** How many entries of the log a standby has yet to sync. */
  lag?: number
}

export interface ClusterEvent {
  kind: 'elected' | 'joined' | 'returned' | 'restarted' | 'died' | 'left'
  atMs: number
  peer: string
  address: string
  term?: number
  cost?: { runningAttempts: number; finishedMaps: number }
}

/** What one peer has seen since it started, oldest first. */
export interface ClusterHistory {
  witness: string
  sinceMs: number
  events: ClusterEvent[]
}

export type JobRow = Omit<JobSummary, 'counters' | 'skipped' | 'error' | 'output'>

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
  history: ClusterHistory
  /** Only a master knows. */
  jobs?: { counts: Record<JobSummary['state'], number>; latest: JobRow[] }
  /** The tasks that wait only for a slot. */
  waitingTasks?: number
}

export interface JobView {
  nowMs: number
  /** Parameters may be secret, and the token is not the key. */
  job: JobSummary & { params?: never }
  inputs: Excerpt<string>
  /** Absent for a job that is too old, or that the master has not seen run. */
  story?: Story
}

/** The first part of a list. */
export interface Excerpt<Item> {
  items: Item[]
  total: number
}

type Call<Request, Reply> = (request: Request, signal?: AbortSignal) => Promise<Reply>

/** All but `overview` and `logs` fail with `NO_MASTER` when none answers. */
export interface ViewService {
  overview: Call<object, Overview>
  job: Call<{ id: string }, JobView>
  files: Call<{ path: string; search: string; from: string }, Page<FolderEntry>>
  /** `task` is such as `map 3`, or empty for any. */
  logs: Call<{ id: string; task: string }, Excerpt<AttemptLog>>
}
