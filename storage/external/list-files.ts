import { resolve } from 'node:path'
import { StorageError } from '../errors.ts'
import { refuseTables } from './local-tables.ts'
import { parseLocation, SHARED_SCHEME } from './location.ts'
import { appendPath, readFolder, splitGlob } from './selection.ts'
import type { Stamped } from './stamps.ts'
import { type FoundFile, statIfThere, walk } from './walk.ts'

export interface ListedFile extends Stamped {
  /** The pattern's own spelling, with the path below a folder appended. */
  name: string
  /** Absolute. */
  path: string
}

/** The files that a local or `file://` input stands for, in a stable order. */
export async function listFiles(pattern: string): Promise<ListedFile[]> {
  const { kind, path } = parseLocation(pattern)
  if (kind === 'store')
    throw new StorageError('USAGE', `${pattern} is in a cluster's store; use mrpeer submit`)
  if (kind === 's3')
    throw new StorageError('USAGE', `${pattern} is not on this machine; a job can read it in place`)
  if (await statIfThere(path)) return listed(pattern, await walk(path, readFolder, true))

  const scheme = kind === 'shared' ? SHARED_SCHEME : ''
  const glob = splitGlob(pattern.slice(scheme.length))
  if (!glob) throw new StorageError('NOT_FOUND', `${pattern} does not exist`)
  const matches = await walk(resolve(glob.base), glob.selector, false)
  if (matches.length === 0) throw new StorageError('NOT_FOUND', `no file matches ${pattern}`)
  return listed(scheme + glob.base, matches)
}

async function listed(given: string, files: FoundFile[]): Promise<ListedFile[]> {
  const isNamedOutright = files[0]?.below === ''
  if (!isNamedOutright) await refuseTables(files.map(({ path }) => path))
  return files.map(({ below, ...file }) => ({ name: appendPath(given, below), ...file }))
}
