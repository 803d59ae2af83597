// What a machine keeps of earlier runs. An entry is a folder with a manifest and files, and is found by its key. None of it
// is synced or needed: whatever is missing or fails its checksum is made again. Several processes may share the folder.

import { hash, randomBytes } from 'node:crypto'
import { constants, statfsSync, statSync } from 'node:fs'
import { copyFile, link, mkdir, readdir, readFile, rename, rm, utimes, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pack, unpack } from 'msgpackr'
import { codeOf } from '../errors.ts'
import { ownName, removeOrphans } from '../external/own-folders.ts'

/** It is part of an entry's name, so entries of another version are neither read nor removed. */
const VERSION = 'v1'
const ENTRY_NAME = new RegExp(`^${VERSION}-([0-9a-f]{64})-(\\d+)$`)
const PRIVATE = { recursive: true, mode: 0o700 }
const MANIFEST = 'manifest'
const HASH_BYTES = 32
/** What an entry's folder and manifest take, however small its files are. */
const OVERHEAD_BYTES = 12 * 1024
const MOST_ENTRIES = 100_000
/** Of the disk's room that is free or its own. */
const DISK_SHARE = 1 / 4

/** A file to keep. One that will never be written again may be linked. */
export interface FileToKeep {
  path: string
  bytes: number
  hash: string
  isFinal: boolean
}

/** A job is served from the folder of an entry that it has read, and has its own copy of one that it has made. */
type Use = 'read' | 'made'

interface Entry {
  bytes: number
  /** For an entry of an earlier process, it is looked up only when one has to go. */
  usedAtMs?: number
}

export class ReuseCache {
  /** Hears of each key that it comes to hold. */
  onKept: (keys: string[]) => void = () => {}
  private readonly entries = new Map<string, Entry>()
  /** The keys that each running job has used. */
  private readonly uses = new Map<string, Map<string, Use>>()
  private opening?: Promise<void>
  private totalBytes = 0

  constructor(
    private readonly dir: string,
    private readonly mostBytes: number,
  ) {}

  get bytes(): number {
    return this.totalBytes
  }

  get size(): number {
    return this.entries.size
  }

  keys(): string[] {
    return [...this.entries.keys()]
  }

  /** Not through the thread pool, where it could wait behind syncs. The folder above is asked, since a user may delete this one. */
  budgetBytes(): number {
    try {
      const { bavail, bsize } = statfsSync(dirname(this.dir))
      return Math.min(this.mostBytes, Math.floor((this.totalBytes + bavail * bsize) * DISK_SHARE))
    } catch {
      return 0
    }
  }

  /** It never fails: a folder that cannot be used holds nothing. */
  open(): Promise<void> {
    this.opening ??= this.load().catch(() => {})
    return this.opening
  }

  /** The manifest, if the entry is here and whole. The entry then stays until `user` is released. */
  async read<Manifest>(key: string, user: string): Promise<Manifest | undefined> {
    const entry = this.entries.get(key)
    if (!entry) return undefined
    this.noteUse(key, user, 'read')
    const folder = this.folderOf(key, entry)
    const bytes = await readFile(join(folder, MANIFEST)).catch(() => Buffer.alloc(0))
    const body = bytes.subarray(HASH_BYTES)
    if (!checksumOf(key, body).equals(bytes.subarray(0, HASH_BYTES))) {
      await this.remove(key)
      return undefined
    }
    entry.usedAtMs = Date.now()
    await utimes(folder, new Date(), new Date()).catch(() => {})
    return unpack(body)
  }

  /** Files are named by their hashes, so a path never leads to other bytes than it did. */
  pathOf(key: string, fileHash: string): string {
    return join(this.folderOf(key, this.entries.get(key) ?? { bytes: 0 }), fileHash)
  }

  /** Takes the place of any entry with the key. It does nothing if another job reads that, or if the budget has no room. */
  async put(key: string, manifest: object, files: FileToKeep[], user: string): Promise<void> {
    const body = pack(manifest)
    const entry = { bytes: files.reduce((sum, { bytes }) => sum + bytes, body.length + OVERHEAD_BYTES) }
    const addedBytes = entry.bytes - (this.entries.get(key)?.bytes ?? 0)
    if ((files.length > 0 && this.isRead(key, user)) || !(await this.trim(addedBytes))) return
    const fresh = join(this.dir, ownName(randomBytes(6).toString('hex')))
    const folder = this.folderOf(key, entry)
    this.totalBytes += entry.bytes
    try {
      await mkdir(fresh, PRIVATE)
      for (const file of new Map(files.map((each) => [each.hash, each])).values())
        await bringIn(file, join(fresh, file.hash))
      await writeFile(join(fresh, MANIFEST), Buffer.concat([checksumOf(key, body), body]))
      await this.remove(key)
      // Another process may have kept one since this one looked.
      await rename(fresh, folder).catch(() => removeFolder(folder).then(() => rename(fresh, folder)))
    } catch (error) {
      await removeFolder(fresh)
      throw error
    } finally {
      this.totalBytes -= entry.bytes
    }
    this.add(key, { ...entry, usedAtMs: Date.now() })
    this.noteUse(key, user, 'made')
    this.onKept([key])
  }

  /** Replaces the manifest of an entry whose files stay. */
  async amend(key: string, manifest: object): Promise<void> {
    const body = pack(manifest)
    await writeFile(this.pathOf(key, MANIFEST), Buffer.concat([checksumOf(key, body), body]))
  }

  async remove(key: string): Promise<void> {
    const entry = this.entries.get(key)
    if (!entry) return
    this.entries.delete(key)
    this.totalBytes -= entry.bytes
    await removeFolder(this.folderOf(key, entry))
  }

  /** Removes an entry that no longer holds, unless a job other than `user` reads it. */
  async discard(key: string, user?: string): Promise<void> {
    if (!this.isRead(key, user)) await this.remove(key)
  }

  release(user: string): void {
    this.uses.delete(user)
  }

  /**
   * Drops entries, the least recently used first, until `wantedBytes` more would fit. Says whether they do. Those of running
   * jobs stay, or a job that is larger than the budget would push out each of its results before the next run came to it.
   */
  async trim(wantedBytes = 0): Promise<boolean> {
    const budgetBytes = this.budgetBytes()
    const fits = (): boolean =>
      this.totalBytes + wantedBytes <= budgetBytes && this.entries.size < MOST_ENTRIES
    if (fits()) return true
    const isUnused = (key: string): boolean => ![...this.uses.values()].some((uses) => uses.has(key))
    const unused = [...this.entries].filter(([key]) => isUnused(key))
    const unusedBytes = unused.reduce((sum, [, { bytes }]) => sum + bytes, 0)
    if (wantedBytes > 0 && this.totalBytes - unusedBytes + wantedBytes > budgetBytes) return false
    for (const [key, entry] of unused) entry.usedAtMs ??= usedAtMsOf(this.folderOf(key, entry))
    for (const [key] of unused.sort(([, a], [, b]) => Number(a.usedAtMs) - Number(b.usedAtMs))) {
      if (fits()) break
      if (isUnused(key)) await this.remove(key)
    }
    return fits()
  }

  /** Drops all that no running job reads, since something that matters more has found the disk full. */
  async giveWay(): Promise<void> {
    for (const key of this.keys()) await this.discard(key)
  }

  /** Drops even what running jobs read, whose tasks then run again. */
  async clear(): Promise<void> {
    for (const key of this.keys()) await this.remove(key)
  }

  private async load(): Promise<void> {
    await mkdir(this.dir, PRIVATE)
    await removeOrphans(this.dir)
    for (const name of await readdir(this.dir)) {
      const [, key, bytes] = ENTRY_NAME.exec(name) ?? []
      if (!key) continue
      // Two processes may each have kept one.
      await this.remove(key)
      this.add(key, { bytes: Number(bytes) })
    }
    await this.trim()
    this.onKept(this.keys())
  }

  private add(key: string, entry: Entry): void {
    this.totalBytes += entry.bytes - (this.entries.get(key)?.bytes ?? 0)
    this.entries.set(key, entry)
  }

  private noteUse(key: string, user: string, use: Use): void {
    this.uses.set(user, (this.uses.get(user) ?? new Map<string, Use>()).set(key, use))
  }

  private isRead(key: string, exceptBy?: string): boolean {
    return [...this.uses].some(([user, uses]) => user !== exceptBy && uses.get(key) === 'read')
  }

  private folderOf(key: string, { bytes }: Entry): string {
    return join(this.dir, `${VERSION}-${key}-${bytes}`)
  }
}

function usedAtMsOf(folder: string): number {
  try {
    return statSync(folder).mtimeMs
  } catch {
    return 0
  }
}

/** What cannot be removed is found again when the cache is next opened. */
function removeFolder(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true }).catch(() => {})
}

function checksumOf(key: string, body: Buffer): Buffer {
  return hash('sha256', Buffer.concat([Buffer.from(key), body]), 'buffer')
}

async function bringIn({ path, isFinal }: FileToKeep, target: string): Promise<void> {
  const copy = (): Promise<void> => copyFile(path, target, constants.COPYFILE_FICLONE)
  if (!isFinal) return copy()
  // The scratch folder of `mrpeer run` may be on another disk, and some file systems have no links.
  await link(path, target).catch((error) => (codeOf(error) === 'ENOENT' ? Promise.reject(error) : copy()))
}
