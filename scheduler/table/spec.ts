import type { Entries, TaskOptions } from '../../jobs/index.ts'
import type { StoredFile } from '../../storage/index.ts'

/** Ten random hex digits, chosen by the client, so that a repeated submit makes one job. */
export type JobId = string

export function isJobId(text: string): boolean {
  return /^[0-9a-f]{10}$/.test(text)
}

/** A file that tasks read: in place where every peer can open it, or from the store. */
export type FileSource = { local: { path: string; modifiedMs: number } } | { stored: StoredFile }

export type JobFile = FileSource & {
  /** The path as the user gave it. */
  name: string
  size: number
}

export type LocalJobFile = Extract<JobFile, { local: unknown }>

export interface OutputTarget {
  /** A folder that every peer can reach, a path in the store, or a wait in the store to be fetched. */
  kind: 'folder' | 'store' | 'fetch'
  path: string
  /** The path as the user gave it, if they gave one. */
  name?: string
  overwrite: boolean
  /** For a folder, the name of the hidden one beside it in which the output is gathered. */
  staging?: string
  /** Where a fetch is to put it, unless told otherwise. */
  destination?: { host: string; path: string }
  /** Folders on the user's machine that hold the job's input, and that a fetch must not replace. */
  spared?: string[]
}

/** What a worker needs to run any of a job's tasks. */
export interface Program {
  id: JobId
  /** Owns the job's blocks in the store. */
  owner: string
  bundle: FileSource
  sideFiles: Entries<FileSource>
  options: TaskOptions
  output: OutputTarget
}

export interface JobSpec extends Program {
  name: string
  /** The INPUT arguments as typed. */
  inputs: string[]
  files: JobFile[]
  backupTasks: boolean
  maxAttempts: number
  priority: number
}

export function storedFiles(sources: FileSource[]): StoredFile[] {
  return sources.flatMap((source) => ('stored' in source ? [source.stored] : []))
}
