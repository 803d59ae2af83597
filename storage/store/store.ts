import { setTimeout as sleep } from 'node:timers/promises'
import { BlockDisk } from '../blocks/disk.ts'
import { Inventory } from '../blocks/inventory.ts'
import { StorageError } from '../errors.ts'
import type { BlockService, StoreGateway, StoreHost } from '../services.ts'
import { StoreAccess } from './access.ts'
import { blockService } from './block-service.ts'
import { gateway } from './gateway.ts'
import { Recovery } from './recovery.ts'
import { Reporter } from './reporter.ts'
import { scrub } from './scrub.ts'

const DRAIN_POLL_MS = 100
const DRAIN_PATIENCE_MS = 60_000

/** One member's part in the store. */
export class Store extends StoreAccess {
  readonly blocks: BlockService
  readonly gateway: StoreGateway
  private readonly disk: BlockDisk
  private readonly reporter: Reporter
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
    const reporter = new Reporter(host, inventory)
    const disk = new BlockDisk(dir, inventory, {
      changed: () => reporter.wake(),
      warn: (message) => host.warn(message),
      makeRoom: host.makeRoom,
    })
    super(host, disk)
    this.reporter = reporter
    this.disk = disk
    this.gateway = gateway(host, this.peers, this.reader, this.writer)
    this.recovery = new Recovery({ host, gateway: this.gateway, disk: this.disk, peers: this.peers })
    this.blocks = blockService(this.disk, this.reader, this.reporter, this.stager, this.peers, this.recovery)
  }

  /** To be called for each new term, even one with the same master. */
  masterChanged(): void {
    this.reporter.masterChanged()
    this.recovery.wake()
  }

  override membersChanged(): void {
    super.membersChanged()
    this.recovery.wake()
  }

  /** What only this peer knows to be wrong, a sentence each. */
  problems(): string[] {
    return this.recovery.problems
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
