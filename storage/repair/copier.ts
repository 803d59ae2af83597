import { choosePeers } from '../blocks/placement.ts'
import { Cooldowns, Counts } from '../collections.ts'
import type { Namespace } from '../namespace/namespace.ts'
import type { Member } from '../services.ts'
import type { Locations } from './locations.ts'
import type { CopyOrder, OrderOutcome } from './orders.ts'

/** Repair shares disks and the network with running jobs. */
const COPIES_PER_TARGET = 2
const BLOCKS_PER_CALL = 256
const RETRY_MS = 1000
const TARGET_COOLDOWN_MS = 3000
/** With only damaged copies left, another try will most likely fail too. */
const SALVAGE_RETRY_MS = 60_000

/** Remakes missing copies, first those of the blocks closest to being lost. Pure. */
export class Copier {
  /** Blocks that are short of copies, by how many they have. */
  private readonly queues = [new Set<string>(), new Set<string>(), new Set<string>()]
  private readonly copying = new Set<string>()
  private readonly incoming = new Counts()
  /** Blocks and targets that failed lately. */
  readonly cooldowns = new Cooldowns()

  constructor(
    private readonly namespace: Namespace,
    private readonly locations: Locations,
  ) {}

  get isIdle(): boolean {
    return this.copying.size === 0 && this.queues.every(({ size }) => size === 0)
  }

  /** Lost blocks stay out of the queue, where they would starve those that can be saved. */
  enqueue(block: string, copies: number): void {
    if (this.sources(block).length > 0) this.queues[copies].add(block)
  }

  orders(): CopyOrder[] {
    const orders: CopyOrder[] = []
    let examined = 0
    for (const queue of this.queues) {
      for (const block of queue) {
        const order = this.plan(block)
        if (++examined > BLOCKS_PER_CALL) return orders
        if (order && this.incoming.of(order.target) >= COPIES_PER_TARGET) return orders
        queue.delete(block)
        if (!order) continue
        this.copying.add(block)
        this.incoming.add(order.target)
        orders.push(order)
      }
    }
    return orders
  }

  finished({ block, target }: CopyOrder, outcome: OrderOutcome, nowMs: number): void {
    this.copying.delete(block)
    this.incoming.add(target, -1)
    if (outcome === 'failed') this.cooldowns.start(target, nowMs + TARGET_COOLDOWN_MS)
    if (outcome !== 'no source') return
    const salvaging = this.locations.holders(block).length === 0
    this.cooldowns.start(block, nowMs + RETRY_MS)
    // A cooldown separate from the block's own, so that a sound copy that comes back is used at once.
    if (salvaging) this.cooldowns.start(`salvage ${block}`, nowMs + SALVAGE_RETRY_MS)
  }

  private plan(block: string): CopyOrder | undefined {
    const { locations } = this
    const sources = this.sources(block)
    const holders = locations.lastingHolders(block)
    if (sources.length === 0 || holders.length >= locations.wantedCopies()) return undefined
    const [target] = choosePeers({
      block,
      count: 1,
      holders,
      candidates: locations
        .lastingPeers()
        .filter((peer) => locations.hasReported(peer) && !this.cooldowns.has(peer.id)),
      loadOf: (peer) => locations.loadOf(peer) + this.incoming.of(peer) * locations.weightOf(block),
    })
    return target && { type: 'copy', block, holders: sources.map(({ id }) => id), target: target.id }
  }

  /** Where the block can be copied from now. Two damaged copies may make a whole one between them. */
  private sources(block: string): Member[] {
    if (this.copying.has(block) || this.cooldowns.has(block) || !this.namespace.isWanted(block)) return []
    const sound = this.locations.holders(block)
    const damaged = this.locations.holders(block, 'damaged')
    return sound.length === 0 && damaged.length > 1 && !this.cooldowns.has(`salvage ${block}`)
      ? damaged
      : sound
  }
}
