import { randomUUID } from 'node:crypto'
import { rename, rm } from 'node:fs/promises'
import type { BlockDisk } from '../blocks/disk.ts'
import { measureFiles } from '../blocks/local-files.ts'
import { Peers } from '../blocks/peers.ts'
import { BlockReader } from '../blocks/reader.ts'
import { type SendBlock, writeFiles } from '../blocks/write-files.ts'
import { BlockWriter } from '../blocks/writer.ts'
import { exactly, writeStream } from '../bytes.ts'
import { onDisk, StorageError } from '../errors.ts'
import { extentAt, type StoredFile } from '../files.ts'
import type { AccessHost, Bytes } from '../services.ts'
import { type Staged, Stager } from './stager.ts'

/** How a peer's tasks read and write the store. It is all that a guest has of it, which has no `disk`. */
export class StoreAccess {
  protected readonly peers: Peers
  protected readonly reader: BlockReader
  protected readonly writer: BlockWriter
  protected readonly stager: Stager

  constructor(host: AccessHost, disk?: BlockDisk) {
    this.peers = new Peers(host)
    this.reader = new BlockReader(host, this.peers, disk?.inventory)
    this.writer = new BlockWriter(host.id, this.peers)
    this.stager = new Stager(this.reader, disk)
  }

  membersChanged(): void {
    this.peers.refresh()
  }

  /** Stores local files under an open owner, with the first copy here if this peer is a member. */
  async write(owner: string, localPaths: string[], signal: AbortSignal): Promise<StoredFile[]> {
    const send: SendBlock = async (fresh, blockSignal) => {
      const write = fresh()
      await this.writer.write(write, blockSignal, { keepHere: true })
      return write.block
    }
    return writeFiles(owner, await measureFiles(localPaths), send, { signal })
  }

  /** The file appears whole or not at all, in a folder that must exist. */
  async download(file: StoredFile, localPath: string, signal: AbortSignal): Promise<void> {
    const unfinished = `${localPath}.${randomUUID()}`
    try {
      await writeStream(unfinished, exactly(file.size, this.read(file, signal)))
      await onDisk(localPath, rename(unfinished, localPath))
    } catch (error) {
      await rm(unfinished, { force: true })
      throw error
    }
  }

  /**
   * Verified bytes from `position`, at most to the end of its extent. `scratchDir` must be new for each
   * attempt, since what was fetched into it is remembered by its name.
   */
  async stage(
    file: StoredFile,
    position: number,
    length: number,
    scratchDir: string,
    signal: AbortSignal,
  ): Promise<Staged> {
    const extent = extentAt(file, position)
    if (!extent) throw new StorageError('USAGE', `byte ${position} is past the end of a file of ${file.size}`)
    return this.stager.stage({ ...extent, length: Math.min(length, extent.length) }, scratchDir, signal)
  }

  private async *read(file: StoredFile, signal: AbortSignal): Bytes {
    for (const extent of file.extents) yield* this.reader.read(extent, signal)
  }
}
