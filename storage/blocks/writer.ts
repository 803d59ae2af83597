import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { exactly, WatchedBody } from '../bytes.ts'
import { Counts } from '../collections.ts'
import { codeOf, messageOf, StorageError } from '../errors.ts'
import type { BlockService, Bytes, Member } from '../services.ts'
import type { Peers } from './peers.ts'
import { COPIES, choosePeers, isLive } from './placement.ts'

/** How long a peer that failed is avoided as a target. */
const FAILURE_MEMORY_MS = 5000
/** How long a write waits for a silent peer to answer or to be declared dead. */
const PATIENCE_MS = 10_000
/** How long a live peer that could not be reached is reached through another. */
const RELAY_MS = 60_000
const RETRY_MS = 100
/** Up to this size, round trips cost more than the bytes do. */
const SMALL_BLOCK_BYTES = 1024 * 1024

export interface BlockWrite {
  block: string
  length: number
  body: Bytes
}

type Order = (peer: BlockService, link: AbortSignal) => Promise<unknown>

interface Failure {
  code?: string
  message: string
  run: string
  atMs: number
}

/**
 * Streams a block to one peer, from whose disk the others copy it. So nothing is buffered, a slow target
 * stalls no other, and one that fails is replaced without the sender's help. A small block is held in memory
 * instead, and sent to all its holders at once.
 */
export class BlockWriter {
  private readonly failures = new Map<string, Failure>()
  private readonly unreachedAtMs = new Map<string, number>()
  private readonly placed = new Counts()

  constructor(
    private readonly self: string,
    private readonly peers: Peers,
  ) {}

  /**
   * Gives the number of copies that were synced. After `UNAVAILABLE` the block may be sent again, and the peer
   * that failed is then avoided.
   */
  async write(write: BlockWrite, signal?: AbortSignal, { keepHere = false } = {}): Promise<number> {
    const first = this.firstTarget(write.block, keepHere)
    if (write.length <= SMALL_BLOCK_BYTES) return this.writeSmall(write, first, signal)
    await this.writeFirst(write, first, signal)
    return this.spread(write.block, [first], signal)
  }

  private async writeFirst(write: BlockWrite, first: Member, signal?: AbortSignal): Promise<void> {
    const body = new WatchedBody(write.body)
    this.placed.add(first.id)
    try {
      await this.peers.call(first.id, (peer, link) => peer.write({ ...write, body }, link), signal)
    } catch (error) {
      signal?.throwIfAborted()
      body.throwIfFailed()
      throw new StorageError('UNAVAILABLE', this.recordFailure(first, error).message)
    }
  }

  /** One holder that the master knows of is enough for readers, so only the first one's report is waited for. */
  private async writeSmall(
    { block, length, body }: BlockWrite,
    first: Member,
    signal?: AbortSignal,
  ): Promise<number> {
    // A copy, which is never recycled and so can go to several readers.
    const bytes = await buffer(exactly(length, body))
    const fresh = (): BlockWrite => ({ block, length, body: Readable.from([bytes]) })
    const order: Order = (peer, link) => peer.write({ ...fresh(), reportLater: true }, link)
    const others = this.targets(block, [first]).filter(({ id }) => !this.needsRelay(id))
    const [, ...failures] = await Promise.all([
      this.writeFirst(fresh(), first, signal),
      ...others.map((target) => this.place(target, order, signal)),
    ])
    signal?.throwIfAborted()
    return this.spread(block, [first, ...others.filter((_, i) => !failures[i])], signal)
  }

  /** If this peer is to have a copy at all, it takes the first, which saves a trip over the network. */
  private firstTarget(block: string, keepHere: boolean): Member {
    const targets = this.targets(block, [])
    if (targets.length === 0) throw new StorageError('UNAVAILABLE', 'no live peer can take a block')
    const here = (keepHere ? this.peers.live() : targets).find(({ id }) => id === this.self)
    return here && !this.failureOf(here.id) ? here : targets[0]
  }

  /** Makes the copies that are still owed. */
  private async spread(block: string, written: Member[], signal?: AbortSignal): Promise<number> {
    const deadlineMs = performance.now() + PATIENCE_MS
    let holders = written
    for (;;) {
      holders = holders.filter(({ id }) => isLive(this.peers.get(id)))
      if (holders.length === 0)
        throw new StorageError('UNAVAILABLE', `peer ${written[0].id} died with the only copy`)
      const owed = this.targets(block, holders)
      if (owed.length === 0) return holders.length
      // Targets that can be reached directly go first, since a relay needs another holder to go through.
      const direct = owed.filter(({ id }) => !this.needsRelay(id))
      const targets = direct.length > 0 ? direct : owed
      if (targets.some(({ id }) => this.failureOf(id))) await sleep(RETRY_MS, undefined, { signal })
      const failures = await Promise.all(targets.map((target) => this.copy(block, holders, target, signal)))
      signal?.throwIfAborted()
      holders.push(...targets.filter((_, i) => !failures[i]))
      const failure = failures.find((failed) => failed !== undefined)
      if (!failure) continue
      const sourceIsGone = holders.length === 1 && failures.every((failed) => failed?.code === 'UNAVAILABLE')
      if (sourceIsGone) {
        for (const { id } of targets) this.failures.delete(id)
        this.recordFailure(holders[0], new Error(failure.message))
      }
      if (sourceIsGone || performance.now() > deadlineMs)
        throw new StorageError('UNAVAILABLE', failure.message)
    }
  }

  private copy(
    block: string,
    holders: Member[],
    target: Member,
    signal?: AbortSignal,
  ): Promise<Failure | undefined> {
    const ids = holders.map(({ id }) => id)
    const via = this.needsRelay(target.id) ? ids.find((id) => id !== this.self) : undefined
    const order: Order = (peer, link) =>
      via
        ? peer.relay({ block, holder: via, target: target.id }, link)
        : peer.copy({ block, holders: ids }, link)
    return this.place(target, order, signal, via)
  }

  /** Gives `target`, or the peer `via` which it is reached, the order that puts a copy on it. */
  private async place(
    target: Member,
    order: Order,
    signal?: AbortSignal,
    via?: string,
  ): Promise<Failure | undefined> {
    this.placed.add(target.id)
    try {
      await this.peers.call(via ?? target.id, order, signal)
      return undefined
    } catch (error) {
      if (signal?.aborted) return undefined
      if (via) this.unreachedAtMs.delete(target.id)
      else if (codeOf(error) === 'UNREACHABLE') this.unreachedAtMs.set(target.id, performance.now())
      return this.recordFailure(target, error)
    }
  }

  private needsRelay(id: string): boolean {
    return performance.now() - (this.unreachedAtMs.get(id) ?? Number.NEGATIVE_INFINITY) < RELAY_MS
  }

  /** The peers that must still take the block. A full disk does not lower the number of copies owed. */
  private targets(block: string, holders: Member[]): Member[] {
    const staying = this.peers.live().filter(({ id }) => this.failureOf(id)?.code !== 'LEAVING')
    const full = staying.filter(({ id }) => this.failureOf(id)?.code === 'DISK')
    const wanted = Math.min(COPIES, staying.length)
    const count = wanted - holders.length
    const targets = choosePeers({
      block,
      count,
      holders,
      candidates: staying.filter((member) => !full.includes(member)),
      loadOf: (id) => this.placed.of(id),
      isTroubled: (id) => this.failureOf(id) !== undefined,
    })
    if (targets.length >= count) return targets
    const cause = this.failures.get(full[0].id)?.message
    throw new StorageError('DISK', `no room for ${wanted} copies (${cause}); free some space or add a peer`)
  }

  private recordFailure({ id, run }: Member, error: unknown): Failure {
    const message = `${this.peers.describe(id)}: ${messageOf(error)}`
    const failure = { code: codeOf(error), message, run, atMs: performance.now() }
    this.failures.set(id, failure)
    this.placed.add(id, -1)
    return failure
  }

  private failureOf(id: string): Failure | undefined {
    const failure = this.failures.get(id)
    if (!failure || failure.run !== this.peers.get(id)?.run) return undefined
    return performance.now() - failure.atMs < FAILURE_MEMORY_MS ? failure : undefined
  }
}
