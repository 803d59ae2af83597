import { setTimeout as sleep } from 'node:timers/promises'
import { WatchedBody } from '../bytes.ts'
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

export interface BlockWrite {
  block: string
  length: number
  body: Bytes
}

interface Failure {
  code?: string
  message: string
  run: string
  atMs: number
}

/**
 * Streams a block to one peer, from whose disk the others copy it. So nothing is buffered, a slow target
 * stalls no other, and one that fails is replaced without the sender's help.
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
  async write(
    { block, length, body }: BlockWrite,
    signal?: AbortSignal,
    { keepHere = false } = {},
  ): Promise<number> {
    const first = this.firstTarget(block, keepHere)
    const source = new WatchedBody(body)
    this.placed.add(first.id)
    try {
      await this.peers.call(
        first.id,
        (peer, link) => peer.write({ block, length, body: source }, link),
        signal,
      )
    } catch (error) {
      signal?.throwIfAborted()
      source.throwIfFailed()
      throw new StorageError('UNAVAILABLE', this.recordFailure(first, error).message)
    }
    return this.spread(block, first, signal)
  }

  /** If this peer is to have a copy at all, it takes the first, which saves a trip over the network. */
  private firstTarget(block: string, keepHere: boolean): Member {
    const targets = this.targets(block, [])
    if (targets.length === 0) throw new StorageError('UNAVAILABLE', 'no live peer can take a block')
    const here = (keepHere ? this.peers.live() : targets).find(({ id }) => id === this.self)
    return here && !this.failureOf(here.id) ? here : targets[0]
  }

  private async spread(block: string, first: Member, signal?: AbortSignal): Promise<number> {
    const deadlineMs = performance.now() + PATIENCE_MS
    let holders = [first]
    for (;;) {
      holders = holders.filter(({ id }) => isLive(this.peers.get(id)))
      if (holders.length === 0)
        throw new StorageError('UNAVAILABLE', `peer ${first.id} died with the only copy`)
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

  private async copy(
    block: string,
    holders: Member[],
    target: Member,
    signal?: AbortSignal,
  ): Promise<Failure | undefined> {
    const ids = holders.map(({ id }) => id)
    const via = this.needsRelay(target.id) ? ids.find((id) => id !== this.self) : undefined
    const order = (peer: BlockService, link: AbortSignal): Promise<unknown> =>
      via
        ? peer.relay({ block, holder: via, target: target.id }, link)
        : peer.copy({ block, holders: ids }, link)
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
