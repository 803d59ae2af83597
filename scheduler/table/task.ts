// One task as the log knows it. Attempts that are still running are the master's soft state, and are not here.

import assert from 'node:assert'
import type { BadRecord, Counters, TaskRecords } from '../../jobs/index.ts'
import type { StoredFile } from '../../storage/index.ts'
import type { OutputFile } from '../files/sink.ts'
import type { AttemptId } from './names.ts'

/** One life of one peer. What a worker holds does not outlive its process. */
export interface WorkerId {
  peer: string
  run: string
  /** A guest only computes. It holds no task output, so the log never names one. */
  isGuest?: true
}

/** What a task leaves for other tasks: a map's regions for the reduces, or a step's part for later steps. */
export interface TaskOutput {
  /** Equal for equal bytes. */
  digest: string
  bytes: number
  /** How long its task ran, by its worker's clock. */
  makeMs: number
  /** The workers that can serve it. Reduces are sent to the first. */
  holders: WorkerId[]
  /** A copy in the store, which is read once no holder is left. */
  checkpoint?: StoredFile
}

/** What a finished map or reduce attempt has made. */
export interface Product {
  counters: Counters
  /** Its share of the job's output. */
  files: OutputFile[]
  output?: TaskOutput
  /** For a reduce, the version of all the maps that it read. */
  mapVersion?: number
  /** What it hands to the planner. */
  note?: Uint8Array
  inputBytes: number
  records?: TaskRecords
  /** How many of the task's skipped records it passed over. */
  skipped: number
  /** An earlier run made it. */
  isReused?: true
}

/** The attempt whose product counts. */
export interface Winner extends Product {
  attempt: AttemptId
  runMs: number
}

/** What has gone wrong with a task. Most tasks have none, and pay nothing for it. */
export interface Trouble {
  /** Attempts that failed in the user's code. */
  failures: number
  /** Attempts and outputs lost through no fault of the job. */
  losses: number
  /** Attempts already accounted for, since a worker repeats its news to each new master. */
  ended: AttemptId[]
  /** The ids of records that have failed once. */
  suspects: string[]
  skipped: BadRecord[]
}

/**
 * - `pending`: it has to run, since it never has, or since what it made no longer counts.
 * - `done`: its winner counts, and its output can be fetched.
 * - `missing`: its winner counts, but no one holds its output. It runs again only if its step is woken for lost data.
 */
export type TaskStatus = 'pending' | 'done' | 'missing'

const NEXT_STATUSES: Record<TaskStatus, readonly TaskStatus[]> = {
  pending: ['done'],
  done: ['missing', 'pending'],
  missing: ['done', 'pending'],
}

export interface TaskRecord {
  status: TaskStatus
  /** Stays when its output is lost: reduces that have read this version may still finish on it. */
  winner?: Winner
  trouble?: Trouble
}

export function newTask(): TaskRecord {
  return { status: 'pending' }
}

export function setStatus(task: TaskRecord, status: TaskStatus): void {
  assert(NEXT_STATUSES[task.status].includes(status), `a task cannot go from ${task.status} to ${status}`)
  task.status = status
}

export function troubleOf(task: TaskRecord): Trouble {
  task.trouble ??= { failures: 0, losses: 0, ended: [], suspects: [], skipped: [] }
  return task.trouble
}

/** Whether news of this attempt can still change the task. */
export function awaits(task: TaskRecord, attempt: AttemptId): boolean {
  return task.status !== 'done' && !task.trouble?.ended.includes(attempt)
}

/** True once for each attempt that the task awaits, so that a repeated ending is not charged twice. */
export function endAttempt(task: TaskRecord, attempt: AttemptId): boolean {
  if (!awaits(task, attempt)) return false
  troubleOf(task).ended.push(attempt)
  return true
}
