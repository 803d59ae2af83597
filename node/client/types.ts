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

export interface PhaseReport {
  total: number
  done: number
  running: number
  attempts: number
  /** From 0 to 1, with running attempts counted in part. */
  progress: number
}

export interface SkippedRecord {
  task: string
  file?: string
  offset?: number
  key?: string
  reason: string
}

export interface JobReport {
  id: string
  name: string
  state: 'queued' | 'running' | 'succeeded' | 'failed' | 'cancelled'
  error?: string
  /** Why a job that has not ended cannot go on for now. */
  waitingFor?: string
  /** The output's path as the user gave it. */
  output?: string
  /** Epoch ms. */
  submittedAt: number
  endedAt?: number
  maps: PhaseReport
  reduces: PhaseReport
  /** Attempts started as backups of slow ones, and how many of them finished first. */
  backups: { started: number; won: number }
  counters: Record<string, number>
  skipped: SkippedRecord[]
}

export interface AttemptLog {
  attempt: string
  /** Such as `map 3`. */
  task: string
  /** The address of the peer that ran it. */
  peer: string
  stdout: string
  stderr: string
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
