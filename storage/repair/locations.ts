import { COPIES, isLive } from '../blocks/placement.ts'
import type { BlockReport, CopyState, Member } from '../services.ts'

/** However small a block is, it costs a file, its syncs and the master's attention. */
const LEAST_WEIGHT = 2 ** 20

interface Holdings {
  run: string
  sequence: number
  leaving: boolean
  copies: Map<string, CopyState>
  /** The copies that this master means to trim. */
  surplus: Set<string>
  /** The weight of the other copies. */
  load: number
}

interface Block {
  /** Its bytes, or `LEAST_WEIGHT`. */
  weight: number
  peers: Set<string>
}

/** Where the blocks are, as the peers have told this master. Pure, and never in the log. */
export class Locations {
  /** Rises with every change to the answers below. */
  revision = 0
  /** Rises when a peer comes, goes, begins to leave, or reports afresh all that it holds. */
  peersRevision = 0
  private members = new Map<string, Member>()
  private readonly holdings = new Map<string, Holdings>()
  private readonly known = new Map<string, Block>()

  setMembers(members: Member[]): void {
    const before = this.liveRuns()
    this.members = new Map(members.map((member) => [member.id, { ...member }]))
    if (this.liveRuns() !== before) this.peersRevision++
    this.revision++
  }

  /** False if the report builds on one that this master has not seen. */
  accept({ peer, run, sequence, complete, copies, leaving }: BlockReport): boolean {
    let holdings = this.holdings.get(peer)
    if (holdings?.run === run && sequence <= holdings.sequence) return true
    if (complete) holdings = this.startAfresh(peer, run)
    else if (holdings?.run !== run || sequence !== holdings.sequence + 1) return false
    if (complete || copies.length > 0 || leaving !== holdings.leaving) this.revision++
    if (complete || leaving !== holdings.leaving) this.peersRevision++
    holdings.sequence = sequence
    holdings.leaving = leaving
    for (const [block, state, bytes] of copies) this.record(peer, holdings, block, state, bytes)
    return true
  }

  /** Until every live peer has reported, a block with no known copy may still have three. */
  isSettled(): boolean {
    return [...this.members.values()].every((member) => !isLive(member) || this.hasReported(member))
  }

  blocks(): IterableIterator<string> {
    return this.known.keys()
  }

  blocksOn(peer: string): Iterable<string> {
    return this.holdings.get(peer)?.copies.keys() ?? []
  }

  /** The weight of the copies that the peer is to keep. */
  loadOf(peer: string): number {
    return this.holdings.get(peer)?.load ?? 0
  }

  weightOf(block: string): number {
    return this.known.get(block)?.weight ?? 0
  }

  /** The live peers whose copy is in the given state. */
  holders(block: string, state: CopyState = 'sound'): Member[] {
    const holders: Member[] = []
    for (const peer of this.known.get(block)?.peers ?? []) {
      const member = this.members.get(peer)
      if (!isLive(member) || !this.hasReported(member)) continue
      if (this.holdings.get(peer)?.copies.get(block) === state) holders.push(member)
    }
    return holders
  }

  /** The holders that are not leaving. */
  lastingHolders(block: string): Member[] {
    return this.holders(block).filter((member) => !this.isLeaving(member.id))
  }

  /** The lasting holders whose copies are not surplus. */
  keepers(block: string): Member[] {
    return this.lastingHolders(block).filter(({ id }) => !this.holdings.get(id)?.surplus.has(block))
  }

  markSurplus(block: string, peer: string): void {
    const holdings = this.holdings.get(peer)
    if (!holdings?.copies.has(block) || holdings.surplus.has(block)) return
    holdings.surplus.add(block)
    holdings.load -= this.weightOf(block)
  }

  unmarkSurplus(block: string): void {
    for (const peer of this.known.get(block)?.peers ?? []) {
      const holdings = this.holdings.get(peer)
      if (holdings?.surplus.delete(block)) holdings.load += this.weightOf(block)
    }
  }

  /** The live peers that are not leaving. */
  lastingPeers(): Member[] {
    return [...this.members.values()].filter((member) => isLive(member) && !this.isLeaving(member.id))
  }

  wantedCopies(): number {
    return Math.max(1, Math.min(COPIES, this.lastingPeers().length))
  }

  /** What a peer said before its restart may no longer be true. */
  hasReported({ id, run }: Member): boolean {
    return this.holdings.get(id)?.run === run
  }

  isLeaving(peer: string): boolean {
    const member = this.members.get(peer)
    return isLive(member) && this.hasReported(member) && this.holdings.get(peer)?.leaving === true
  }

  private liveRuns(): string {
    return [...this.members.values()]
      .flatMap((member) => (isLive(member) ? `${member.id} ${member.run}` : []))
      .join()
  }

  private startAfresh(peer: string, run: string): Holdings {
    const old = this.holdings.get(peer)
    if (old) for (const block of old.copies.keys()) this.record(peer, old, block, 'gone')
    const holdings: Holdings = {
      run,
      sequence: 0,
      leaving: false,
      copies: new Map(),
      surplus: new Set(),
      load: 0,
    }
    this.holdings.set(peer, holdings)
    return holdings
  }

  private record(peer: string, holdings: Holdings, block: string, state: CopyState, bytes = 0): void {
    const { copies, surplus } = holdings
    const known = this.known.get(block) ?? { weight: Math.max(bytes, LEAST_WEIGHT), peers: new Set() }
    const wasSurplus = surplus.delete(block)
    if (copies.has(block) && !wasSurplus) holdings.load -= known.weight
    if (state === 'gone') {
      copies.delete(block)
      known.peers.delete(peer)
    } else {
      copies.set(block, state)
      known.peers.add(peer)
      holdings.load += known.weight
    }
    if (known.peers.size > 0) this.known.set(block, known)
    else this.known.delete(block)
  }
}
