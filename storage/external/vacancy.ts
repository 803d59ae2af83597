import { lstat, readdir } from 'node:fs/promises'
import { ignoring, messageOf, StorageError } from '../errors.ts'
import { SUCCESS_FILE } from '../files.ts'

/** What may become of an earlier output. At most one of the first two is set. */
export interface Overwriting {
  overwrite: boolean
  /** Only the partitions that are written are replaced. */
  overwritePartitions?: boolean
  /** The job has `--partition-by`, which changes only what a refusal advises. */
  isPartitioned?: boolean
}

export function mayReplace({ overwrite, overwritePartitions = false }: Overwriting): boolean {
  return overwrite || overwritePartitions
}

export interface Target extends Overwriting {
  path: string
  /** The path as the user gave it. */
  name?: string
}

/**
 * Says whether something is there to be replaced. `overwrite` replaces a file by a file, or a job's output
 * by a folder, and nothing else.
 */
export async function checkReplaceable(target: Target, by: 'file' | 'folder'): Promise<boolean> {
  const { path, name = path } = target
  const existing = await lstat(path)
    .catch(ignoring('ENOENT'))
    .catch((error) => Promise.reject(new StorageError('USAGE', `cannot write ${name}: ${messageOf(error)}`)))
  if (!existing) return false
  if (!mayReplace(target)) throw taken(name, target)
  if (by === 'file' ? existing.isFile() : existing.isDirectory() && (await isOutputOrEmpty(path))) return true
  if (target.overwritePartitions && existing.isDirectory()) throw unmarked(name)
  throw notReplaced(name, by === 'file' ? 'a plain file' : "a job's output")
}

export function taken(name: string, { isPartitioned }: Overwriting): StorageError {
  const advice = isPartitioned
    ? '--overwrite-partitions to replace only the partitions that the job writes, or --overwrite to replace it all'
    : '--overwrite to replace it'
  return new StorageError('EXISTS', `${name} exists; pass ${advice}`)
}

/** For `overwritePartitions`, whose user wants to keep what is in the folder. */
export function unmarked(name: string): StorageError {
  return new StorageError(
    'EXISTS',
    `${name} has no ${SUCCESS_FILE}, so it is not taken for a job's output; if it is a whole table, put an empty ${SUCCESS_FILE} file in it`,
  )
}

export function notReplaced(name: string, kind: string): StorageError {
  return new StorageError(
    'EXISTS',
    `${name} is not ${kind}, so it is not replaced; remove it or use another path`,
  )
}

async function isOutputOrEmpty(folder: string): Promise<boolean> {
  const names = await readdir(folder)
  return names.length === 0 || names.includes(SUCCESS_FILE)
}
