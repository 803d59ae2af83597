// The order in which a phase's queued tasks are handed out: a map goes to a peer that has its input, if one comes soon.

import { sourceOf } from '../files/source.ts'
import { type Job, makersFor, taskOf } from '../table/job.ts'
import type { Step } from '../table/step.ts'
import type { Fleet } from './ports.ts'
import type { TaskSet } from './task-set.ts'

/** How long a free worker leaves a map to the peers that have its input: in its zone, then anywhere. */
const ZONE_WAIT_MS = 1000
const ANYWHERE_WAIT_MS = 1500
/** A smaller part is fetched sooner than its holder comes free. */
const LEAST_PLACED_BYTES = 4 * 2 ** 20

type Accepts = (index: number) => boolean

/** The peers that have a task's input. `undefined` says that some peer should, and none is known to. */
export type Whereabouts = (index: number) => string[] | undefined

export class Locality {
  /** Some block had no known holder, as just after an election, so the index is worth making again. */
  isIncomplete = false
  private readonly byPeer = new Map<string, TaskQueue>()
  private readonly byZone = new Map<string | undefined, TaskQueue>()
  /** Tasks whose input is as near to one peer as to another, and all the others. */
  private readonly unplaced: TaskQueue
  private readonly placed: TaskQueue
  private readonly passedOverSinceMs = new Map<string, number>()
  private arrivalsSeen: number

  constructor(
    private readonly tasks: TaskSet,
    private readonly fleet: Fleet,
    private readonly whereabouts: Whereabouts,
  ) {
    this.unplaced = new TaskQueue(tasks.queued)
    this.placed = new TaskQueue(tasks.queued)
    this.arrivalsSeen = tasks.arrivals.length
    for (const index of tasks.queued) this.add(index)
  }

  pick(peer: string, accepts: Accepts, nowMs: number): number | undefined {
    const near = this.near(peer, accepts)
    if (near !== undefined) {
      this.passedOverSinceMs.delete(peer)
      return near
    }
    const sinceMs = this.passedOverSinceMs.get(peer) ?? nowMs
    this.passedOverSinceMs.set(peer, sinceMs)
    if (nowMs - sinceMs < ZONE_WAIT_MS) return undefined
    const inZone = this.byZone.get(this.fleet.zoneOf(peer))?.first(accepts)
    return inZone ?? (nowMs - sinceMs < ANYWHERE_WAIT_MS ? undefined : this.placed.first(accepts))
  }

  /** A guest holds no input, and is offered work only after the members that are free, so it has nothing to wait for. */
  pickForGuest(peer: string, accepts: Accepts): number | undefined {
    return (
      this.near(peer, accepts) ??
      this.byZone.get(this.fleet.zoneOf(peer))?.first(accepts) ??
      this.placed.first(accepts)
    )
  }

  private near(peer: string, accepts: Accepts): number | undefined {
    const { arrivals } = this.tasks
    while (this.arrivalsSeen < arrivals.length) this.add(arrivals[this.arrivalsSeen++])
    return this.byPeer.get(peer)?.first(accepts) ?? this.unplaced.first(accepts)
  }

  private add(index: number): void {
    const holders = this.whereabouts(index)
    this.isIncomplete ||= holders === undefined
    if (!holders?.length) {
      this.unplaced.push(index)
      return
    }
    this.placed.push(index)
    for (const peer of holders) this.queueOf(this.byPeer, peer).push(index)
    for (const zone of new Set(holders.map((peer) => this.fleet.zoneOf(peer))))
      this.queueOf(this.byZone, zone).push(index)
  }

  private queueOf<Key>(queues: Map<Key, TaskQueue>, key: Key): TaskQueue {
    const queue = queues.get(key) ?? new TaskQueue(this.tasks.queued)
    queues.set(key, queue)
    return queue
  }
}

/** The holders of the block that has most of a map's split, or else of the largest part that it alone reads. */
export function whereaboutsOfMaps(job: Job, step: Step, fleet: Fleet): Whereabouts {
  return (index) => {
    const block = mainBlock(job, step, index)
    if (block !== undefined) {
      const holders = fleet.holders(block)
      return holders.length > 0 ? holders : undefined
    }
    const [main] = makersFor(job, { reads: step.plan.reads[index] ?? [], broadcasts: [] })
      .flatMap(([, maker]) => taskOf(job, maker).winner?.output ?? [])
      .sort((a, b) => b.bytes - a.bytes)
    return main && main.bytes >= LEAST_PLACED_BYTES ? main.holders.map(({ peer }) => peer) : []
  }
}

function mainBlock({ spec }: Job, { plan }: Step, index: number): string | undefined {
  const split = plan.splits[index]
  const totals = new Map<string, number>()
  let main: { block?: string; bytes: number } = { bytes: -1 }
  for (const piece of 'pieces' in split ? split.pieces : []) {
    const file = spec.files[piece.file]
    for (const [block, pieceBytes] of sourceOf(file).blocks?.(file, piece) ?? []) {
      const bytes = (totals.get(block) ?? 0) + pieceBytes
      totals.set(block, bytes)
      if (bytes > main.bytes) main = { block, bytes }
    }
  }
  return main.block
}

/**
 * Task indexes in the order they came. One task may stand in several queues, so nothing is removed
 * when it is taken: whoever next meets an entry that is no longer queued drops it.
 */
class TaskQueue {
  private readonly items: number[] = []
  private head = 0

  constructor(private readonly queued: ReadonlySet<number>) {}

  push(index: number): void {
    this.items.push(index)
  }

  first(accepts: Accepts): number | undefined {
    while (this.head < this.items.length && !this.queued.has(this.items[this.head])) this.head++
    for (let at = this.head; at < this.items.length; at++) {
      const index = this.items[at]
      if (this.queued.has(index) && accepts(index)) return index
    }
    return undefined
  }
}
