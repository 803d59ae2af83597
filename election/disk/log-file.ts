import { randomBytes } from 'node:crypto'
import { existsSync, statfsSync } from 'node:fs'
import { link, mkdir, readFile, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { ElectionError, NoRoomError } from '../errors.ts'
import { afterWrite, blank, type Saved, type Write } from '../log/saved.ts'
import { SIZES } from '../settings.ts'
import type { Logger } from '../types.ts'
import { decodeWrite, encodeWrite, frame, newHeader, scan, VERSION } from './records.ts'
import { ReservedFile } from './reserved-file.ts'
import { syncFolder } from './synced.ts'

/** Framing makes entries larger in the file than the count of their bytes by which compaction falls due. */
const FRAMING_FACTOR = 1.5

/**
 * One file holds a peer's id, term, vote, snapshot and entries, so none can be lost without the
 * others: a peer that kept its id but forgot a vote could elect a second master.
 *
 * Tasks share the disk and may fill it. So the file holds the space that it needs until its next
 * compaction, and a spare file holds as much for that compaction to write into. The two then change places.
 */
export class LogFile {
  readonly path: string
  private readonly sparePath: string
  /** Names the old log for a moment, on its way to becoming the spare. */
  private readonly oldPath: string
  private current: { file: ReservedFile; mark: Buffer } | undefined
  private spare: ReservedFile | undefined
  private reservedBytes = 0

  private constructor(path: string) {
    this.path = path
    this.sparePath = `${path}.new`
    this.oldPath = `${path}.old`
  }

  static async open(dir: string, log: Logger): Promise<{ file: LogFile; saved: Saved }> {
    await mkdir(dir, { recursive: true })
    const file = new LogFile(join(dir, 'election.log'))
    try {
      await rm(file.oldPath, { force: true })
      const saved = existsSync(file.path) ? await file.recover(log) : await file.startAfresh()
      return { file, saved }
    } catch (error) {
      await file.close()
      throw error
    }
  }

  /** After a `NoRoomError` the log is as it was. After any other error it must not be written again. */
  async write(write: Write): Promise<void> {
    const record = frame(encodeWrite(write))
    if (write.type === 'replace') return this.replace(record, write.setAside)
    if (!this.current) throw new Error('the file is closed')
    const { file, mark } = this.current
    await this.makeRoom(file, file.contentBytes + record.length + mark.length)
    await file.append(record)
    await file.datasync()
    await file.append(mark)
    await this.reserve()
  }

  /** Whether `bytes` more would fit now, both in the log and in a snapshot as large as the log. */
  hasRoomFor(bytes: number): boolean {
    if (!this.current) return false
    const { file } = this.current
    const total = file.contentBytes + bytes
    const shortfall = file.shortfall(total) + (this.spare?.shortfall(total) ?? 0)
    if (shortfall === 0) return true
    const { bavail, bsize } = statfsSync(dirname(this.path))
    return shortfall <= bavail * bsize
  }

  /** Moves the file aside, so that the next start on this folder makes a peer with a new id. */
  async retire(): Promise<void> {
    await this.close()
    await rm(this.sparePath, { force: true })
    await rename(this.path, this.asidePath())
    await syncFolder(dirname(this.path))
  }

  async close(): Promise<void> {
    const { current, spare } = this
    this.current = this.spare = undefined
    await current?.file.close()
    await spare?.close()
  }

  private async recover(log: Logger): Promise<Saved> {
    const found = scan(await readFile(this.path))
    if (found.state === 'unknown-version') {
      const text = `${this.path} has format ${found.version}, and this mrpeer reads up to ${VERSION}: upgrade mrpeer, or use another --dir.`
      throw new ElectionError('USAGE', text)
    }
    const saved = found.records.reduce((state, data) => afterWrite(state, decodeWrite(data)), blank(''))
    if (found.state === 'damaged') {
      log.error(`${this.path} is damaged. It is set aside, and this peer joins its cluster as a new one.`)
      return this.startAfresh(saved)
    }
    if (found.version !== VERSION) {
      // Before anything is appended, so that an older mrpeer refuses the file and never meets a newer entry.
      await this.write({ type: 'replace', saved, setAside: false })
      return saved
    }
    const file = await ReservedFile.open(this.path, found.endBytes)
    this.current = { file, mark: found.mark }
    // The last record may have been written and never synced, and from now on it is relied on.
    await file.sync()
    await syncFolder(dirname(this.path))
    await file.append(found.mark)
    this.reservedBytes = spaceFor(found.records[0].length)
    await this.reserve()
    return saved
  }

  /**
   * Starts a log under a new id. From a damaged log it keeps only the cluster's id and addresses, to rejoin
   * by.
   */
  private async startAfresh(damaged?: Saved): Promise<Saved> {
    const known = damaged && { cluster: damaged.hardState.cluster, addresses: damaged.hardState.addresses }
    const saved = blank(randomBytes(6).toString('hex'), known)
    await this.write({ type: 'replace', saved, setAside: damaged !== undefined })
    return saved
  }

  private async replace(record: Buffer, setAside: boolean): Promise<void> {
    const { header, mark } = newHeader()
    const dir = dirname(this.path)
    const file = await this.openSpare()
    const content = Buffer.concat([header, record, mark])
    await this.makeRoom(file, content.length)
    await file.clear()
    await file.append(content)
    await file.sync()

    const old = this.current?.file
    // Without a second name, the rename would free the old log's space.
    if (setAside || old) await link(this.path, setAside ? this.asidePath() : this.oldPath)
    await rename(this.sparePath, this.path)
    this.current = { file, mark }
    this.spare = setAside ? undefined : old
    if (setAside) await old?.close()
    await syncFolder(dir)
    if (this.spare) await rename(this.oldPath, this.sparePath)

    this.reservedBytes = spaceFor(record.length)
    await file.shrink(this.reservedBytes)
    await this.spare?.shrink(this.reservedBytes)
    await this.reserve()
  }

  /** The file keeps what space it got, so each try comes closer even while tasks compete for the disk. */
  private async makeRoom(file: ReservedFile, bytes: number): Promise<void> {
    await file.reserve(bytes)
    const shortfall = file.shortfall(bytes)
    if (shortfall === 0) return
    const mebibytes = Math.ceil(shortfall / 2 ** 20)
    throw new NoRoomError(`No space is left on the disk of ${this.path}, which needs ${mebibytes} MiB more`)
  }

  /** It does nothing once both files have their space. What a full disk refuses is asked for again after each write. */
  private async reserve(): Promise<void> {
    await this.current?.file.reserve(this.reservedBytes)
    await (await this.openSpare()).reserve(this.reservedBytes)
  }

  private async openSpare(): Promise<ReservedFile> {
    this.spare ??= await ReservedFile.open(this.sparePath)
    return this.spare
  }

  private asidePath(): string {
    return `${this.path}.aside-${Date.now()}`
  }
}

export function isAsideName(name: string): boolean {
  return /^election\.log\.aside-\d+$/.test(name)
}

/** How large a log that starts with this snapshot grows before it is compacted. */
function spaceFor(snapshotBytes: number): number {
  return snapshotBytes + Math.ceil(FRAMING_FACTOR * Math.max(SIZES.compactionBytes, snapshotBytes))
}
