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

export const FENCE = '.mrpeer-fence'

export class Replacement {
  /** Nothing makes it again once it has moved, so its absence shows that it is in place. */
  readonly fresh: string
  readonly old: string
  /** Holds the name that the old folder had. */
  private readonly label: string

  constructor(readonly staging: string) {
    this.fresh = join(staging, 'output')
    this.old = join(staging, 'replaced')
    this.label = join(staging, 'name')
  }

  /** Safe to repeat, also by one who wakes up after another has finished. All of `fresh` must be synced first. */
  async moveTo(target: string, overwrite: boolean): Promise<void> {
    if (overwrite) {
      await this.announce(target)
      await this.setAside(target)
    } else await this.fence()
    await this.moveIn(target)
  }

  /** Records which folder is to be replaced, for whoever puts it back, and for others who would replace it. */
  async announce(target: string): Promise<void> {
    // Every writer puts the same bytes in the same place, so the file is never seen cut short.
    await writeFile(this.label, basename(target), { flag: constants.O_WRONLY | constants.O_CREAT })
    await sync(this.label)
    await syncOutputFolder(this.staging)
  }

  /** Comes after `announce`. From then on `old` does not change. */
  async setAside(target: string): Promise<void> {
    await rename(target, this.old).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'))
    await this.fence()
  }

  async moveIn(target: string): Promise<void> {
    await rename(this.fresh, target)
  }

  /** Whether it has announced that it will replace `target`, which lies beside it, and has yet to. */
  async isPendingFor(target: string): Promise<boolean> {
    const label = await readFile(this.label, 'utf8').catch(ignoring('ENOENT', 'ENOTDIR', 'EACCES'))
    return label === basename(target) && (await exists(this.fresh))
  }

  async isDone(): Promise<boolean> {
    return !(await exists(this.fresh)) && (await exists(this.old))
  }

  /** Removes the staging folder. If the old folder has to go back and cannot, this throws and removes nothing. */
  async discard(): Promise<void> {
    if (await exists(this.fresh)) await this.putBack().catch(ignoring('ENOENT'))
    await rm(this.staging, { recursive: true, force: true, maxRetries: 5 })
  }

  /** A folder cannot be renamed onto one that is not empty, so no latecomer can move the new folder to `old`. */
  private async fence(): Promise<void> {
    await mkdir(this.old).catch(ignoring('EEXIST'))
    await appendFile(join(this.old, FENCE), '')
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

/** One level at a time, because a recursive mkdir would bring back a folder that has been published. */
export async function makeFolders(root: string, file: string, made: Set<string>): Promise<void> {
  let folder = root
  for (const name of file.split('/').slice(0, -1)) {
    folder = join(folder, name)
    if (!made.has(folder)) await mkdir(folder).catch(ignoring('EEXIST'))
    made.add(folder)
  }
}

/** Output may lie on a network file system, some of which cannot sync a folder. */
export function syncOutputFolder(path: string): Promise<void> {
  return sync(path).catch(ignoring('EINVAL', 'ENOTSUP'))
}

/** A fault of the disk is thrown, since taking it for absence could delete the only copy of an output. */
export async function exists(path: string): Promise<boolean> {
  const found = access(path).then(() => true)
  return (await found.catch(ignoring('ENOENT', 'ENOTDIR'))) ?? false
}
