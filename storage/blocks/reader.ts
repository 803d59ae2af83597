import { setTimeout as sleep } from 'node:timers/promises'
import { exactly } from '../bytes.ts'
import { RecentMap } from '../collections.ts'
import { messageOf, StorageError } from '../errors.ts'
import type { Extent } from '../files.ts'
import type { AccessHost, Bytes } from '../services.ts'
import type { Inventory } from './inventory.ts'
import type { Peers } from './peers.ts'

const REMEMBERED_BLOCKS = 4096
const RETRY_MS = 100
/** Rounds without progress before a read gives up: few once the master knows every holder. */
const SETTLED_ROUNDS = 3
const UNSETTLED_ROUNDS = 100

/** What is left of a read, and why the last holder could not give it. */
interface UnreadExtent extends Extent {
  failure?: string
}

/** Reads verified bytes from wherever a copy is, and goes on from another copy where one fails. */
export class BlockReader {
  private readonly knownHolders = new RecentMap<string[]>(REMEMBERED_BLOCKS)

  constructor(
    private readonly host: AccessHost,
    private readonly peers: Peers,
    /** A guest has none. */
    private readonly inventory?: Inventory,
  ) {}

  /** The extent's bytes as far as the block goes. */
  async *read(extent: Extent, signal?: AbortSignal): Bytes {
    const { block } = extent
    const rest: UnreadExtent = { ...extent }
    const here = this.inventory?.stateOf(block) === 'sound' ? [this.host.id] : []
    if (yield* this.tryEach([...here, ...(this.knownHolders.get(block) ?? [])], rest, signal)) return
    for (let rounds = 1; ; rounds++) {
      const { holders, damaged, settled } = await this.host.master().locate({ block }, signal)
      this.knownHolders.set(block, holders)
      const before = rest.offset
      if (yield* this.tryEach(holders, rest, signal)) return
      if (yield* this.tryEach(damaged, rest, signal)) return
      if (rest.offset > before) rounds = 0
      else if (rounds >= (settled ? SETTLED_ROUNDS : UNSETTLED_ROUNDS)) throw unavailable(rest)
      else await sleep(RETRY_MS, undefined, { signal })
    }
  }

  /** Like `read`, but only from the given holders, and without asking the master or waiting. */
  async *readFrom(holders: string[], extent: Extent, signal?: AbortSignal): Bytes {
    const rest: UnreadExtent = { ...extent }
    // Copies that are damaged in different places make a whole one between them.
    for (let before = -1; rest.offset > before; ) {
      before = rest.offset
      if (yield* this.tryEach(holders, rest, signal)) return
    }
    throw unavailable(rest)
  }

  private async *tryEach(
    holders: string[],
    rest: UnreadExtent,
    signal?: AbortSignal,
  ): AsyncGenerator<Uint8Array, boolean> {
    for (const holder of this.nearestFirst(holders)) {
      try {
        yield* this.readOne(holder, rest, signal)
        return true
      } catch (error) {
        signal?.throwIfAborted()
        rest.failure = `${this.peers.describe(holder)}: ${messageOf(error)}`
        this.knownHolders.delete(rest.block)
      }
    }
    return false
  }

  private async *readOne(holder: string, rest: UnreadExtent, signal?: AbortSignal): Bytes {
    const link = this.peers.link(holder, signal)
    try {
      const { block, offset, length } = rest
      const reply = await link.service.read({ block, offset, length }, link.signal)
      for await (const bytes of exactly(reply.length, reply.body)) {
        link.signal.throwIfAborted()
        rest.offset += bytes.length
        rest.length -= bytes.length
        yield bytes
      }
    } finally {
      link.close()
    }
  }

  /** Equally near holders come in a random order, which spreads the readers of a popular block. */
  private nearestFirst(holders: string[]): string[] {
    const self = this.peers.get(this.host.id)
    const distanceTo = (id: string): number => {
      const member = this.peers.get(id)
      if (id === this.host.id) return 0
      if (member?.state !== 'alive') return 4
      if (member.host === self?.host) return 1
      return member.zone === self?.zone ? 2 : 3
    }
    return [...new Set(holders)]
      .filter((id) => this.peers.get(id)?.state !== 'dead')
      .map((id) => ({ id, rank: distanceTo(id) + Math.random() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ id }) => id)
  }
}

function unavailable({ block, failure = 'no live peer has one' }: UnreadExtent): StorageError {
  return new StorageError('UNAVAILABLE', `no copy of block ${block} can be read (${failure})`)
}
