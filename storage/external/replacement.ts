// Replacing a folder takes two renames: the old one moves into a staging folder beside it, and the new one moves
// out of there. Whoever removes a staging folder first undoes a replacement that stopped between the two.

import {
  access,
  appendFile,
  constants,
  mkdir,
  readdir,
  readFile,
  rename,
  rm,
  writeFile,
} from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { sync } from '../bytes.ts'
import { ignoring } from '../errors.ts'

const FENCE = '.mrpeer-fence'

export class Replacement {
  /** Nothing makes it again once it has moved, so its absence shows that it is in place. */
  readonly fresh: string
  private readonly old: string
  /** Holds the name that the old folder had. */
  private readonly label: string

  constructor(private readonly staging: string) {
    this.fresh = join(staging, 'output')
    this.old = join(staging, 'replaced')
    this.label = join(staging, 'name')
  }

  /** Safe to repeat, also by one who wakes up after another has finished. All of `fresh` must be synced first. */
  async moveTo(target: string, overwrite: boolean): Promise<void> {
    if (overwrite) {
      // Every writer puts the same bytes in the same place, so the file is never seen cut short.
      await writeFile(this.label, basename(target), { flag: constants.O_WRONLY | constants.O_CREAT })
      await sync(this.label)
      await syncOutputFolder(this.staging)
      await rename(target, this.old).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'))
    }
    // A folder cannot be renamed onto one that is not empty, so no latecomer can move the new folder here.
    await mkdir(this.old).catch(ignoring('EEXIST'))
    await appendFile(join(this.old, FENCE), '')
    await rename(this.fresh, target)
  }

  async isDone(): Promise<boolean> {
    return !(await exists(this.fresh)) && (await exists(this.old))
  }

  /** Removes the staging folder. If the old folder has to go back and cannot, this throws and removes nothing. */
  async discard(): Promise<void> {
    if (await exists(this.fresh)) await this.putBack().catch(ignoring('ENOENT'))
    await rm(this.staging, { recursive: true, force: true, maxRetries: 5 })
  }

  private async putBack(): Promise<void> {
    const parent = dirname(this.staging)
    const target = join(parent, basename(await readFile(this.label, 'utf8')))
    await rm(join(this.old, FENCE), { force: true })
    if ((await readdir(this.old)).length === 0) return
    // If something else has taken its place since, it goes beside that.
    await rename(this.old, target).catch(() => rename(this.old, `${target}.old-${Date.now()}`))
    await syncOutputFolder(parent)
  }
}

/** Output may lie on a network file system, some of which cannot sync a folder. */
export function syncOutputFolder(path: string): Promise<void> {
  return sync(path).catch(ignoring('EINVAL'))
}

/** A fault of the disk is thrown, since taking it for absence could delete the only copy of an output. */
export async function exists(path: string): Promise<boolean> {
  const found = access(path).then(() => true)
  return (await found.catch(ignoring('ENOENT', 'ENOTDIR'))) ?? false
}
