import type { Stats } from 'node:fs'
import { readdir, realpath, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { pMapIterable } from 'p-map'
import { codeOf, messageOf, StorageError } from '../errors.ts'
import { MAX_FILES } from '../files.ts'
import { appendPath, type Selector } from './selection.ts'
import { type Stamped, stampedOf } from './stamps.ts'

const STATS_AT_ONCE = 64
const MAX_FOLDERS = 1_000_000

export interface FoundFile extends Stamped {
  /** The path below the start, or '' when the start is the file. */
  below: string
  path: string
}

/** The files at or below `start` that `selector` takes, depth first in the order of their names. */
export async function walk(start: string, selector: Selector, startTaken: boolean): Promise<FoundFile[]> {
  const files: FoundFile[] = []
  const ancestors = new Set<string>()
  let folders = 0

  async function visit(below: string, stats: Stats | undefined, taken: boolean): Promise<void> {
    const path = join(start, below)
    if (stats?.isDirectory()) return visitFolder(below, taken)
    if (!taken) return
    if (!stats) throw new StorageError('NOT_FOUND', `${path} does not exist`)
    if (!stats.isFile())
      throw new StorageError('USAGE', `${path} is a pipe or device; save it to a file first`)
    if (files.length === MAX_FILES) throw tooMany(start, `${MAX_FILES} files`)
    files.push({ below, path, ...stampedOf(stats) })
  }

  async function visitFolder(below: string, taken: boolean): Promise<void> {
    if (++folders > MAX_FOLDERS) throw tooMany(start, `${MAX_FOLDERS} folders`)
    const folder = await realpath(join(start, below))
    // A link back to a folder that is being read would repeat its files for ever.
    if (ancestors.has(folder)) return
    ancestors.add(folder)
    const names = await readdir(folder).catch((error) => Promise.reject(unreadable(folder, error)))
    const children = names
      .sort()
      .map((name) => appendPath(below, name))
      .filter((path) => selector(path, taken, true) !== 'skip')
    const measured = pMapIterable(
      children,
      async (path) => ({ path, stats: await statIfThere(join(start, path)) }),
      { concurrency: STATS_AT_ONCE },
    )
    for await (const { path, stats } of measured)
      await visit(path, stats, selector(path, taken, stats?.isDirectory() ?? false) === 'take')
    ancestors.delete(folder)
  }

  await visit('', await statIfThere(start), startTaken)
  return files
}

export async function statIfThere(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path)
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG'].includes(codeOf(error) ?? '')) return undefined
    throw unreadable(path, error)
  }
}

export function unreadable(path: string, error: unknown): StorageError {
  const code = codeOf(error) === 'ENOENT' ? 'NOT_FOUND' : 'USAGE'
  return new StorageError(code, `cannot read ${path}: ${messageOf(error)}`)
}

export function tooMany(path: string, limit: string): StorageError {
  return new StorageError('USAGE', `${path} holds more than ${limit}; join them or name fewer`)
}
