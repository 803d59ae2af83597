import { COPIES, mostDispensable } from '../blocks/placement.ts'
import { Cooldowns } from '../collections.ts'
import { blocksOf, type StoredFile } from '../files.ts'
import type { Namespace } from '../namespace/namespace.ts'
import type { BlockReport, Member } from '../services.ts'
import { Balancer } from './balancer.ts'
import { Copier } from './copier.ts'
import { UploadExpiry } from './expiry.ts'
import { Locations } from './locations.ts'
import type { CollectOrder, Order, OrderOutcome, TrimOrder } from './orders.ts'

/** The master's event loop also holds the lease, so a sweep of all blocks is spread over ticks. */
const BLOCKS_PER_TICK = 5000
const BLOCKS_PER_TRIM = 8
/** How long repair waits for a live peer's first report. */
const REPORT_WAIT_MS = 5000
/** A new block that nothing refers to yet is left to its writer, which is still making the copies. */
const WRITER_GRACE_MS = 15_000
const TRIM_RETRY_MS = 30_000
const COLLECT_RETRY_MS = 1000
const IDLE_AFTER_MS = 5000
/** Copies move only once no peer has come or gone for this long, since peers tend to do so in groups. */
export const STEADY_MS = 5000

/** Decides which blocks to copy, move, trim and collect during one term: reports and ticks in, orders out. Pure. */
export class Repair {
  readonly locations = new Locations()
  readonly expiry = new UploadExpiry()
  private readonly copier: Copier
  private readonly balancer: Balancer
  private readonly young = new Cooldowns()
  /** Blocks whose surplus stayed, and peers that failed to collect, lately. */
  private readonly cooldowns = new Cooldowns()
  private readonly collecting = new Set<string>()
  private trimming = false
  private sweep?: { blocks: Iterator<string>; peersRevision: number }
  private sweptRevision = -1
  private sweptAtMs = Number.POSITIVE_INFINITY
  /** The peers as they are, since when, and whether every block has been inspected since. */
  private steady = { peersRevision: -1, sinceMs: 0, isSwept: false }
  private unsettledSinceMs?: number
  private census = { revision: -1, copyCounts: new Set<number>() }

  constructor(private readonly namespace: Namespace) {
    this.copier = new Copier(namespace, this.locations)
    this.balancer = new Balancer(namespace, this.locations)
  }

  report(report: BlockReport, nowMs: number): boolean {
    if (!report.complete) {
      for (const [block, state] of report.copies) {
        if (state === 'sound') this.young.start(block, nowMs + WRITER_GRACE_MS)
      }
    }
    const isAccepted = this.locations.accept(report)
    this.balancer.noteArrivals()
    return isAccepted
  }

  tick(nowMs: number): Order[] {
    const expired = this.expiry.expired(this.namespace.uploads(), nowMs)
    const orders = expired.map((owner): Order => ({ type: 'expire', owner }))
    for (const cooldowns of [this.young, this.cooldowns, this.copier.cooldowns]) {
      if (cooldowns.advance(nowMs)) this.sweptRevision = -1
    }
    const { peersRevision } = this.locations
    if (peersRevision !== this.steady.peersRevision)
      this.steady = { peersRevision, sinceMs: nowMs, isSwept: false }
    // Repair that began before the reports were in would remake copies that are not missing.
    this.unsettledSinceMs = this.locations.isSettled() ? undefined : (this.unsettledSinceMs ?? nowMs)
    if (this.unsettledSinceMs !== undefined && nowMs - this.unsettledSinceMs < REPORT_WAIT_MS) return orders
    return [...orders, ...this.continueSweep(nowMs), ...this.copier.orders(), ...this.moves(nowMs)]
  }

  /** Whether no block has needed a look for a while. */
  isIdle(nowMs: number): boolean {
    return nowMs - this.sweptAtMs > IDLE_AFTER_MS
  }

  /** Every order must be answered, and the answer may free more. */
  finished(order: Order, outcome: OrderOutcome, nowMs: number): Order[] {
    this.sweptRevision = -1
    if (order.type === 'copy' && order.isMove) {
      this.balancer.finished(order, outcome, nowMs)
    } else if (order.type === 'copy') {
      this.copier.finished(order, outcome, nowMs)
      return this.copier.orders()
    }
    if (order.type === 'collect') {
      this.collecting.delete(order.peer)
      if (outcome !== 'done') this.cooldowns.start(order.peer, nowMs + COLLECT_RETRY_MS)
    }
    if (order.type === 'trim') {
      this.trimming = false
      for (const { block } of order.trims) {
        if (this.locations.holders(block).length > COPIES) this.cooldowns.start(block, nowMs + TRIM_RETRY_MS)
      }
    }
    return []
  }

  /**
   * Where tasks should read the block. A surplus copy is left out, since it cannot be trimmed while tasks keep
   * reading it.
   */
  preferredHolders(block: string): Member[] {
    const keepers = this.locations.keepers(block)
    return keepers.length >= COPIES ? keepers : this.locations.holders(block)
  }

  /** The fewest live copies of any block that is referred to, or Infinity if there is none. */
  fewestCopies(): number {
    return Math.min(...this.copyCounts())
  }

  /** Whether some block awaits a copy. A lost block does not, since none can be made. */
  isShortOfCopies(): boolean {
    const wanted = this.locations.wantedCopies()
    return [...this.copyCounts()].some((copies) => copies > 0 && copies < wanted)
  }

  copiesOf(file: StoredFile): number {
    const counts = blocksOf([file]).map((block) => this.locations.holders(block).length)
    return counts.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY)
  }

  isLost(file: StoredFile): boolean {
    return this.copiesOf(file) === 0 && this.locations.isSettled()
  }

  /** How many wanted blocks would be short of copies if `peer` went now. Null until it says it is leaving. */
  stranded(peer: string): number | null {
    if (!this.locations.isLeaving(peer)) return null
    const wanted = this.locations.wantedCopies()
    const isStranded = (block: string): boolean =>
      this.namespace.isWanted(block) &&
      this.locations.holders(block).some(({ id }) => id === peer) &&
      this.locations.lastingHolders(block).length < wanted
    return [...this.locations.blocksOn(peer)].filter(isStranded).length
  }

  /** The different numbers of live copies among the blocks that are referred to. */
  private copyCounts(): Set<number> {
    if (this.census.revision !== this.revision()) {
      const copyCounts = new Set<number>()
      for (const block of this.namespace.referencedBlocks())
        copyCounts.add(this.locations.holders(block).length)
      this.census = { revision: this.revision(), copyCounts }
    }
    return this.census.copyCounts
  }

  private revision(): number {
    return this.namespace.revision + this.locations.revision
  }

  /** Moves wait for repair, and for a whole sweep, before which the loads still count surplus copies. */
  private moves(nowMs: number): Order[] {
    const { sinceMs, isSwept } = this.steady
    if (!isSwept || nowMs - sinceMs < STEADY_MS || !this.copier.isIdle) return []
    return this.balancer.orders(this.revision(), nowMs)
  }

  private continueSweep(nowMs: number): Order[] {
    if (!this.sweep && this.sweptRevision === this.revision()) return []
    this.sweptAtMs = nowMs
    if (!this.sweep) this.sweptRevision = this.revision()
    this.sweep ??= { blocks: this.locations.blocks(), peersRevision: this.steady.peersRevision }
    const findings: Findings = { wanted: this.locations.wantedCopies(), collects: new Map(), trims: [] }
    for (let count = 0; count < BLOCKS_PER_TICK && this.sweep; count++) {
      const next = this.sweep.blocks.next()
      if (next.done) this.endSweep()
      else this.inspect(next.value, findings)
    }
    const { collects, trims } = findings
    for (const peer of collects.keys()) this.collecting.add(peer)
    if (trims.length === 0) return [...collects.values()]
    this.trimming = true
    return [...collects.values(), { type: 'trim', trims }]
  }

  private endSweep(): void {
    this.steady.isSwept = this.sweep?.peersRevision === this.steady.peersRevision
    this.sweep = undefined
  }

  private inspect(block: string, findings: Findings): void {
    const { namespace, locations } = this
    const damaged = locations.holders(block, 'damaged')
    if (namespace.isGarbage(block)) {
      this.collect(block, 'garbage', [...locations.holders(block), ...damaged], findings)
      return
    }
    if (!namespace.isWanted(block) || (this.young.has(block) && !namespace.isReferenced(block))) return
    const holders = locations.lastingHolders(block)
    if (holders.length < findings.wanted) this.copier.enqueue(block, holders.length)
    else this.collect(block, 'damaged', damaged, findings)
    if (holders.length > COPIES) this.trim(block, holders, findings)
    else locations.unmarkSurplus(block)
  }

  private collect(block: string, kind: 'garbage' | 'damaged', peers: Member[], { collects }: Findings): void {
    for (const { id: peer } of peers) {
      if (this.collecting.has(peer) || this.cooldowns.has(peer)) continue
      const order = collects.get(peer) ?? { type: 'collect', peer, garbage: [], damaged: [] }
      order[kind].push(block)
      collects.set(peer, order)
    }
  }

  /** One trim runs at a time, since its keepers refuse the orders of earlier ones. */
  private trim(block: string, holders: Member[], { trims }: Findings): void {
    const keepers = this.chooseKeepers(block)
    if (this.trimming || trims.length === BLOCKS_PER_TRIM || this.cooldowns.has(block)) return
    if (holders.some(({ state }) => state !== 'alive')) return
    trims.push({
      block,
      keepers: keepers.map(({ id }) => id),
      surplus: holders.filter((holder) => !keepers.includes(holder)).map(({ id, run }) => ({ id, run })),
    })
  }

  /** The choice stands while the keepers do, so that the peers' loads are right long before the trims are done. */
  private chooseKeepers(block: string): Member[] {
    const { locations } = this
    if (locations.keepers(block).length < COPIES) locations.unmarkSurplus(block)
    for (;;) {
      const keepers = locations.keepers(block)
      if (keepers.length <= COPIES) return keepers
      locations.markSurplus(block, mostDispensable(keepers, keepers, (peer) => locations.loadOf(peer)).id)
    }
  }
}

/** What one tick's share of a sweep has come up with. */
interface Findings {
  wanted: number
  collects: Map<string, CollectOrder>
  trims: TrimOrder['trims']
}
