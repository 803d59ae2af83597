import { createHash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { Peers } from '../blocks/peers.ts'
import { codeOf, messageOf } from '../errors.ts'
import { RECOVERED_FOLDER, type StoredFile } from '../files.ts'
import { type NamespaceCommand, wellFormed } from '../namespace/commands.ts'
import type { Page, PageQuery } from '../namespace/name-index.ts'
import type { PathEntry } from '../namespace/namespace.ts'
import { unwrap } from '../namespace/result.ts'
import type {
  BlockStatus,
  FolderEntry,
  ListEntry,
  Member,
  StoreMasterHost,
  StoreMasterService,
} from '../services.ts'
import type { Order, OrderOutcome } from './orders.ts'
import { carryOut } from './orders.ts'
import { Repair } from './repair.ts'

const TICK_MS = 200
/**
 * The tick once nothing has changed for a while. It is slower, since waking is most of what an idle master
 * costs.
 */
const IDLE_TICK_MS = 1000
/** A listing waits this long for the peers' reports to a new master, rather than show too few copies. */
const SETTLE_WAIT_MS = 2000
const SETTLE_POLL_MS = 20

/** The store's part of the master: make one on winning the lease, and stop it on losing it. */
export class StoreMaster {
  readonly service: StoreMasterService
  /** In which owners are opened. */
  readonly era: string
  private readonly repair: Repair
  private readonly peers: Peers
  private timer: NodeJS.Timeout
  private stopped = false
  private lastWarning = ''

  constructor(private readonly host: StoreMasterHost) {
    this.era = createHash('sha256').update(host.clusterId).digest('hex').slice(0, 12)
    this.repair = new Repair(host.namespace)
    this.peers = new Peers(host)
    this.service = this.makeService()
    this.membersChanged()
    this.timer = setTimeout(() => this.tick(), TICK_MS)
  }

  membersChanged(): void {
    this.peers.refresh()
    this.repair.locations.setMembers(this.host.members())
  }

  /** The live peers with a sound copy that is not about to be trimmed. */
  holders(block: string): string[] {
    return this.repair.preferredHolders(block).map(({ id }) => id)
  }

  /** Infinity while nothing is stored. Too low, never too high, until the peers have reported. */
  fewestCopies(): number {
    return this.repair.fewestCopies()
  }

  isShortOfCopies(): boolean {
    return this.repair.isShortOfCopies()
  }

  hasReported(member: Member): boolean {
    return this.repair.locations.hasReported(member)
  }

  haveAllReported(): boolean {
    return this.repair.locations.isSettled()
  }

  hasRecoveredFiles(): boolean {
    return this.host.namespace.list(RECOVERED_FOLDER).ok
  }

  /** Whether a block of the file has no live copy. False until every live peer has reported. */
  isLost(file: StoredFile): boolean {
    return this.repair.isLost(file)
  }

  /** False until every live peer has reported. */
  hasLostData(): boolean {
    return this.fewestCopies() === 0 && this.haveAllReported()
  }

  /** A page of a folder. The files below its folders are looked at only while some data is lost. */
  async page(path: string, query: PageQuery): Promise<Page<FolderEntry>> {
    await this.settle()
    await this.host.confirm()
    const { namespace } = this.host
    const page = unwrap(namespace.page(path, query))
    const lost = this.hasLostData() ? this.lostBlocks() : undefined
    const items = page.items.map((entry) => ({
      ...this.describe(entry),
      lostFiles: lost
        ? unwrap(namespace.count(entry.path, ({ extents }) => extents.some(({ block }) => lost.has(block))))
        : 0,
    }))
    return { ...page, items }
  }

  stop(): void {
    this.stopped = true
    clearTimeout(this.timer)
    this.peers.abortAll()
  }

  private tick(): void {
    const nowMs = performance.now()
    this.start(this.repair.tick(nowMs))
    this.timer = setTimeout(() => this.tick(), this.repair.isIdle(nowMs) ? IDLE_TICK_MS : TICK_MS)
  }

  private start(orders: Order[]): void {
    for (const order of orders) void this.follow(order)
  }

  private async follow(order: Order): Promise<void> {
    let outcome: OrderOutcome = 'done'
    try {
      await carryOut(order, this.host, this.peers)
    } catch (error) {
      outcome = codeOf(error) === 'UNAVAILABLE' ? 'no source' : 'failed'
      // A peer may decline a move for want of room, and nothing is wrong then.
      const isDeclined = order.type === 'copy' && order.isMove && codeOf(error) === 'DISK'
      if (!isDeclined) this.warn(`the store will retry a ${order.type}: ${messageOf(error)}`)
    }
    if (!this.stopped) this.start(this.repair.finished(order, outcome, performance.now()))
  }

  /** Leaves out repeats, since a full disk fails in the same way every few seconds. */
  private warn(message: string): void {
    if (!this.stopped && message !== this.lastWarning) this.host.warn(message)
    this.lastWarning = message
  }

  private makeService(): StoreMasterService {
    const { host, repair, era } = this
    const { namespace } = host
    const commit = async (command: NamespaceCommand): Promise<Record<string, never>> => {
      unwrap(await host.propose(wellFormed(command)))
      return {}
    }
    return {
      open: async ({ request, put }) => {
        if (put) {
          await host.confirm()
          unwrap(namespace.canPut(put.path, put.overwrite))
        }
        return { owner: unwrap(await host.propose(wellFormed({ type: 'open', request, era }))) as string }
      },
      renew: async ({ owner }) => {
        await host.confirm()
        repair.expiry.renew(owner, performance.now())
        return { open: namespace.uploads().includes(owner) }
      },
      abandon: ({ owner }) => commit({ type: 'abandon', owner }),
      // `type` comes last, so that a client cannot name a command of its own.
      put: (request) => commit({ ...request, type: 'put' }),
      remove: (request) => commit({ ...request, type: 'remove' }),
      move: (request) => commit({ ...request, type: 'move' }),
      list: async ({ path, deep }) => {
        await this.settle()
        await host.confirm()
        return { entries: unwrap(namespace.list(path, deep)).map((entry) => this.describe(entry)) }
      },
      files: async ({ path }) => {
        await host.confirm()
        return { files: unwrap(namespace.files(path)) }
      },
      report: async (report) => ({ accepted: repair.report(report, performance.now()) }),
      locate: async ({ block }) => ({
        holders: repair.locations.holders(block).map(({ id }) => id),
        damaged: repair.locations.holders(block, 'damaged').map(({ id }) => id),
        settled: repair.locations.isSettled(),
        status: this.statusOf(block),
      }),
      stranded: async ({ peer }) => {
        await host.confirm()
        return { blocks: repair.stranded(peer) }
      },
    }
  }

  private async settle(): Promise<void> {
    for (let waitedMs = 0; waitedMs < SETTLE_WAIT_MS; waitedMs += SETTLE_POLL_MS) {
      if (this.repair.locations.isSettled()) return
      await sleep(SETTLE_POLL_MS)
    }
  }

  private lostBlocks(): Set<string> {
    const blocks = [...this.host.namespace.referencedBlocks()]
    return new Set(blocks.filter((block) => this.repair.locations.holders(block).length === 0))
  }

  private statusOf(block: string): BlockStatus {
    if (this.host.namespace.isWanted(block)) return 'wanted'
    return this.host.namespace.isGarbage(block) ? 'garbage' : 'unknown'
  }

  private describe({ path, size, file }: PathEntry): ListEntry {
    const copies = file && size > 0 ? this.repair.copiesOf(file) : null
    return { path, kind: file ? 'file' : 'folder', size, copies }
  }
}
