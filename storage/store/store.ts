import { randomUUID } from 'node:crypto'
import { rename, rm } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { BlockDisk } from '../blocks/disk.ts'
import { Inventory } from '../blocks/inventory.ts'
import { measureFiles } from '../blocks/local-files.ts'
import { Peers } from '../blocks/peers.ts'
import { BlockReader } from '../blocks/reader.ts'
import { type SendBlock, writeFiles } from '../blocks/write-files.ts'
import { BlockWriter } from '../blocks/writer.ts'
import { exactly, writeStream } from '../bytes.ts'
import { onDisk, StorageError } from '../errors.ts'
import { extentAt, type StoredFile } from '../files.ts'
import type { BlockService, Bytes, StoreGateway, StoreHost } from '../services.ts'
import { blockService } from './block-service.ts'
import { gateway } from './gateway.ts'
import { Recovery } from './recovery.ts'
import { Reporter } from './reporter.ts'
import { scrub } from './scrub.ts'
import { type Staged, Stager } from './stager.ts'

const DRAIN_POLL_MS = 100
const DRAIN_PATIENCE_MS = 60_000

/** One peer's part in the store. */
export class Store {
  readonly blocks: BlockService
  readonly gateway: StoreGateway
  private readonly disk: BlockDisk
  private readonly peers: Peers
  private readonly reader: BlockReader
  private readonly writer: BlockWriter
  private readonly reporter: Reporter
  private readonly stager: Stager
  private readonly recovery: Recovery
  private readonly stopping = new AbortController()

  /** `dir` is the store's alone. */
  static async open(dir: string, host: StoreHost): Promise<Store> {
    const store = new Store(dir, host)
    await store.disk.load()
    store.reporter.wake()
    const { signal } = store.stopping
    scrub(store.disk, (ms) => sleep(ms, undefined, { signal })).catch(() => {})
    void store.recovery.run(signal)
    return store
  }

  private constructor(
    dir: string,
    private readonly host: StoreHost,
  ) {
    const inventory = new Inventory(host.id, host.run)
    this.reporter = new Reporter(host, inventory)
    this.disk = new BlockDisk(dir, inventory, {
      changed: () => this.reporter.wake(),
      warn: (message) => host.warn(message),
      makeRoom: host.makeRoom,
    })
    this.peers = new Peers(host)
    this.reader = new BlockReader(host, this.peers, inventory)
    this.writer = new BlockWriter(host.id, this.peers)
    this.stager = new Stager(this.disk, this.reader)
    this.gateway = gateway(host, this.peers, this.reader, this.writer)
    this.recovery = new Recovery({ host, gateway: this.gateway, disk: this.disk, peers: this.peers })
    this.blocks = blockService(this.disk, this.reader, this.reporter, this.stager, this.peers, this.recovery)
  }

  /** To be called for each new term, even one with the same master. */
  masterChanged(): void {
    this.reporter.masterChanged()
    this.recovery.wake()
  }

  membersChanged(): void {
    this.peers.refresh()
    this.recovery.wake()
  }

  /** What only this peer knows to be wrong, a sentence each. */
  problems(): string[] {
    return this.recovery.problems
  }

  /** Stores local files under an open owner, with the first copy here. */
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

  /** Resolves once the other peers hold all that this one does. If it fails, the peer takes blocks again. */
  async drain(signal: AbortSignal): Promise<void> {
    this.disk.inventory.leaving = true
    try {
      await this.awaitCopies(signal)
    } catch (error) {
      this.disk.inventory.leaving = false
      this.reporter.wake()
      throw error
    }
  }

  stop(): void {
    this.stopping.abort()
    this.reporter.stop()
    this.peers.abortAll()
  }

  private async *read(file: StoredFile, signal: AbortSignal): Bytes {
    for (const extent of file.extents) yield* this.reader.read(extent, signal)
  }

  private async awaitCopies(signal: AbortSignal): Promise<void> {
    let fewest = Number.POSITIVE_INFINITY
    for (let stalledMs = 0; stalledMs < DRAIN_PATIENCE_MS; stalledMs += DRAIN_POLL_MS) {
      await this.reporter.flush()
      const { blocks } = await this.host.master().stranded({ peer: this.host.id }, signal)
      if (blocks === 0) return
      if (this.peers.live().every(({ id }) => id === this.host.id)) break
      if (blocks !== null && blocks < fewest) [fewest, stalledMs] = [blocks, 0]
      await sleep(DRAIN_POLL_MS, undefined, { signal })
    }
    throw new StorageError(
      'FAILED',
      "no other peer can take this one's blocks; add a peer or free some space",
    )
  }
}
