// Keeps --overwrite from deleting a job's own input, code or side files. The client must check this, since
// the master sees the paths only of input that is read in place.

import { existsSync, realpathSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { mayReplace, SUCCESS_FILE, type Target } from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'

/** The list travels with every report of the job. */
const MOST_FOLDERS = 100

/** The earlier outputs that hold any of these files. `--overwrite` removes no other folder with a file in it. */
export function outputsHolding(paths: string[]): string[] {
  const folders = new Set<string>()
  for (const path of paths.filter((path) => existsSync(path))) {
    for (let at = realpathSync.native(path); !folders.has(at); at = dirname(at)) folders.add(at)
  }
  return [...folders].filter((folder) => existsSync(join(folder, SUCCESS_FILE)))
}

/** Shortens a long list by replacing folders with their parents. A trailing slash means all that is below. */
export function abridged(folders: string[]): string[] {
  if (folders.length <= MOST_FOLDERS) return folders
  return abridged([...new Set(folders.map((folder) => join(dirname(folder), sep)))])
}

export function checkSpared(output: Target, spared: string[]): void {
  const { path, name = path } = output
  if (!mayReplace(output) || !existsSync(path)) return
  const target = join(realpathSync.native(path), sep)
  const isAtRisk = (folder: string): boolean =>
    join(folder, sep).startsWith(target) || (folder.endsWith(sep) && target.startsWith(folder))
  if (spared.some(isAtRisk)) {
    throw new MrpeerError(
      'USAGE',
      `${name} holds the job's input, its code or a side file; use another output path`,
    )
  }
}
