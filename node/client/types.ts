import type { JobSummary, AttemptLog as PrintedByAttempt } from '../../scheduler/index.ts'

export interface JobOptions {
  /** Files, folders or globs: local, `mr:` or `file://`. A job's own reader gets them as typed. */
  input?: string | string[]
  /** A folder: local, `mr:` or `file://`. */
  output?: string
  params?: Record<string, string>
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
  overwrite?: boolean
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
  onTransfer?(transfer: Transfer): void
  /** Something the user should know while waiting, such as that the cluster has no master. */
  onNotice?(notice: string): void
}

export interface JobReport extends Omit<JobSummary, 'output' | 'cleared' | 'counters'> {
  /** The output's path as the user gave it. */
  output?: string
  counters: Record<string, number>
}

export type PhaseReport = JobReport['maps']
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
  role: 'master' | 'standby' | 'worker'
  state: 'alive' | 'suspect' | 'dead' | 'left'
}

export interface ClusterStatus {
  master: string | null
  term: number
  /** Epoch ms. */
  masterSince: number
  /** How many more peers can be lost at once. */
  survives: number
  peers: PeerReport[]
  /** What is wrong and what to do about it, a sentence each. */
  problems: string[]
}
