// Where a job's output goes. Attempts write it unseen, and it appears whole once the log has fixed the winners.

import type { Namespace, Overwriting, PendingObject, Store, StoredFile, Target } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import type { JobFile } from './source.ts'

export interface OutputTarget extends Overwriting {
  /** A folder that every peer can reach, a prefix in S3, a path in the store, or a wait there to be fetched. */
  kind: 'folder' | 's3' | 'store' | 'fetch'
  path: string
  /** The path as the user gave it, if they gave one. */
  name?: string
  /** For output that is written in place, the hidden name under which it is gathered. */
  staging?: string
  /** Where a fetch is to put it, unless told otherwise. */
  destination?: { host: string; path: string }
  /** Folders on the user's machine that hold the job's input, and that a fetch must not replace. */
  spared?: string[]
}

/** One file of an attempt's share of the output, with what its sink needs to publish it. */
export interface OutputFile {
  /** Its path within the output. */
  name: string
  stored?: StoredFile
  upload?: PendingObject
}

export interface OutputShare {
  attempt: string
  files: OutputFile[]
}

/** What an attempt lends to the sink that takes its files. */
export interface WriteContext {
  store: Pick<Store, 'write'>
  /** Owns the job's blocks in the store. */
  owner: string
  signal: AbortSignal
}

export interface Sink {
  /** Refuses a place that is taken, unless it is to be overwritten and holds no input, resolved or as typed. */
  check(files: JobFile[], typed: string[], namespace: Namespace): Promise<void>
  /** Where an attempt writes its files and leaves them, if not in its worker's scratch folder. */
  attemptDir?(attempt: string): string
  /** For a guest, which may have a folder of its own at that path. Rejects unless it sees the one that the master does. */
  checkShared?(): Promise<void>
  /** Takes an attempt's files off its peer, so that a finished task outlives the peer. */
  deliver(dir: string, names: string[], context: WriteContext): Promise<OutputFile[]>
  /** The store has none, since its output appears with the very entry that ends the job. */
  staging?: Staging
}

/**
 * The master's work on output that is written in place. It keeps no state, and each call is safe when a later
 * master repeats it, and when a deposed one wakes up in the middle of it.
 */
export interface Staging {
  /** Comes before the job enters the log. */
  open(): Promise<void>
  publish(shares: OutputShare[], signal: AbortSignal): Promise<void>
  /** Removes all that the job has left but its published output. */
  clear(): Promise<void>
}

/** Outside the store, so that the master has to publish it. */
export function isInPlace({ kind }: OutputTarget): boolean {
  return kind === 'folder' || kind === 's3'
}

export function namesIn(shares: OutputShare[]): string[] {
  return shares.flatMap(({ files }) => files.map(({ name }) => name))
}

export function stagingNameOf({ path, staging }: OutputTarget): string {
  if (!staging) throw new SchedulerError('USAGE', `${path} has no staging folder`)
  return staging
}

/** Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder.endsWith('/') ? folder : `${folder}/`)
}

export function overwritesInput({ name }: Target, input: string): SchedulerError {
  return new SchedulerError('USAGE', `${name} holds the job's input ${input}; use another output path`)
}
