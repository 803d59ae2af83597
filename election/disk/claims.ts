import { randomUUID } from 'node:crypto'
import { link, lstat, mkdir, readFile, readlink, rm, stat, statfs, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { isDiskFull, syncFolder, writeSynced } from './synced.ts'

/** By their numbers in Linux's statfs: NFS, SMB, SMB2, CIFS, FUSE, 9P, Ceph, AFS and Lustre. */
const NETWORK_FILE_SYSTEMS = [
  0x6969, 0x517b, 0xfe534d42, 0xff534d42, 0x65735546, 0x01021997, 0x00c36400, 0x5346414f, 0x0bd00bd0,
]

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
  async identify(host: string): Promise<string | null> {
    await mkdir(this.dir, { recursive: true })
    if (NETWORK_FILE_SYSTEMS.includes((await statfs(this.dir)).type)) return null
    const token = await this.claim('home', randomUUID().slice(0, 8))
    return `${token}-${(await stat(this.dir)).ino}-${host}`
  }
}
