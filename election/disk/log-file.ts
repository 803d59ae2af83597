import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { type FileHandle, link, mkdir, open, readFile, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { ElectionError } from '../errors.ts'
import { afterWrite, blank, type Saved, type Write } from '../log/saved.ts'
import type { Logger } from '../types.ts'
import { decodeWrite, encodeWrite, frame, newHeader, scan, VERSION } from './records.ts'
import { syncFolder, writeSynced } from './synced.ts'

/**
 * One file holds a peer's id, term, vote, snapshot and entries, so none can be lost without the
 * others: a peer that kept its id but forgot a vote could elect a second master.
 */
export class LogFile {
  readonly path: string
  private current: { handle: FileHandle; mark: Buffer } | undefined

  private constructor(path: string) {
    this.path = path
  }

  static async open(dir: string, log: Logger): Promise<{ file: LogFile; saved: Saved }> {
    await mkdir(dir, { recursive: true })
    const file = new LogFile(join(dir, 'election.log'))
    const saved = existsSync(file.path) ? await file.recover(log) : await file.startAfresh()
    return { file, saved }
  }

  async write(write: Write): Promise<void> {
    const record = frame(encodeWrite(write))
    if (write.type === 'replace') return this.replace(record, write.setAside)
    if (!this.current) throw new Error('the file is closed')
    const { handle, mark } = this.current
    await handle.appendFile(record)
    await handle.datasync()
    await handle.appendFile(mark)
  }

  /** Moves the file aside, so that the next start on this folder makes a peer with a new id. */
  async retire(): Promise<void> {
    await this.close()
    await rename(this.path, this.asidePath())
    await syncFolder(dirname(this.path))
  }

  async close(): Promise<void> {
    await this.current?.handle.close()
    this.current = undefined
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
    const handle = await open(this.path, 'a')
    this.current = { handle, mark: found.mark }
    await handle.truncate(found.endBytes)
    // The last record may have been written and never synced, and from now on it is relied on.
    await handle.sync()
    await syncFolder(dirname(this.path))
    await handle.appendFile(found.mark)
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
    const draft = `${this.path}.new`
    await writeSynced(draft, Buffer.concat([header, record, mark]))
    await this.close()
    if (setAside) await link(this.path, this.asidePath())
    await rename(draft, this.path)
    await syncFolder(dirname(this.path))
    this.current = { handle: await open(this.path, 'a'), mark }
  }

  private asidePath(): string {
    return `${this.path}.aside-${Date.now()}`
  }
}
