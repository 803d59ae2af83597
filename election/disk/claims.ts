import { randomUUID } from 'node:crypto'
import { link, lstat, mkdir, readFile, readlink, rm, stat, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import type { Home } from '../types.ts'
import { isDiskFull, syncFolder, writeSynced } from './synced.ts'

/**
 * Breaks ties between the peers of one home. A claim is a file that only one of them can create, and it is
 * never deleted, so all of them see the same winner for ever.
 */
export class Claims {
  private readonly dir: string

  constructor(homeDir: string) {
    this.dir = join(homeDir, 'claims-v1')
  }

  /** Gives the value of whoever claimed the name first. */
  async claim(name: string, value: string): Promise<string> {
    const path = join(this.dir, name)
    const draft = `${path}.${randomUUID()}`
    try {
      // A hard link appears with its content. A file created by an exclusive open would be empty for a moment.
      await writeSynced(draft, value).then(
        () => link(draft, path),
        // A short symbolic link holds its text without a block, so a full disk takes it.
        (error) => (isDiskFull(error) ? symlink(value, path) : Promise.reject(error)),
      )
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
    } finally {
      await rm(draft, { force: true })
    }
    await syncFolder(this.dir)
    return (await lstat(path)).isSymbolicLink() ? readlink(path) : readFile(path, 'utf8')
  }

  /**
   * Creates the folder, and returns an id that only peers using this very folder get: a copy of it has
   * another. Null on a network file system, where exclusive creation cannot be trusted.
   */
  async identify(host: string, isOnLocalDisk: Home['isOnLocalDisk']): Promise<string | null> {
    await mkdir(this.dir, { recursive: true })
    if (!(await isOnLocalDisk(this.dir))) return null
    const token = await this.claim('home', randomUUID().slice(0, 8))
    return `${token}-${(await stat(this.dir)).ino}-${host}`
  }
}
