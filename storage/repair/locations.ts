import { COPIES, isLive } from '../blocks/placement.ts'
import type { BlockReport, CopyState, Member } from '../services.ts'

interface Holdings {
  run: string
  sequence: number
  leaving: boolean
  copies: Map<string, CopyState>
}

/** Where the blocks are, as the peers have told this master. Pure, and never in the log. */
export class Locations {
  /** Rises with every change to the answers below. */
  revision = 0
  private members = new Map<string, Member>()
  private readonly holdings = new Map<string, Holdings>()
  private readonly peersByBlock = new Map<string, Set<string>>()

  setMembers(members: Member[]): void {
    this.members = new Map(members.map((member) => [member.id, { ...member }]))
    this.revision++
  }

  /** False if the report builds on one that this master has not seen. */
  accept({ peer, run, sequence, complete, copies, leaving }: BlockReport): boolean {
    let holdings = this.holdings.get(peer)
    if (holdings?.run === run && sequence <= holdings.sequence) return true
    if (complete) holdings = this.startAfresh(peer, run)
    else if (holdings?.run !== run || sequence !== holdings.sequence + 1) return false
    if (complete || copies.length > 0 || leaving !== holdings.leaving) this.revision++
    holdings.sequence = sequence
    holdings.leaving = leaving
    for (const [block, state] of copies) this.record(peer, holdings, block, state)
    return true
  }

  /** Until every live peer has reported, a block with no known copy may still have three. */
  isSettled(): boolean {
    return [...this.members.values()].every((member) => !isLive(member) || this.hasReported(member))
  }

  blocks(): IterableIterator<string> {
    return this.peersByBlock.keys()
  }

  blocksOn(peer: string): Iterable<string> {
    return this.holdings.get(peer)?.copies.keys() ?? []
  }

  loadOf(peer: string): number {
    return this.holdings.get(peer)?.copies.size ?? 0
  }

  /** The live peers whose copy is in the given state. */
  holders(block: string, state: CopyState = 'sound'): Member[] {
    const holders: Member[] = []
    for (const peer of this.peersByBlock.get(block) ?? []) {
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

  private startAfresh(peer: string, run: string): Holdings {
    const old = this.holdings.get(peer)
    if (old) for (const block of old.copies.keys()) this.record(peer, old, block, 'gone')
    const holdings: Holdings = { run, sequence: 0, leaving: false, copies: new Map() }
    this.holdings.set(peer, holdings)
    return holdings
  }

  private record(peer: string, { copies }: Holdings, block: string, state: CopyState): void {
    const peers = this.peersByBlock.get(block) ?? new Set()
    if (state === 'gone') {
      copies.delete(block)
      peers.delete(peer)
    } else {
      copies.set(block, state)
      peers.add(peer)
    }
    if (peers.size > 0) this.peersByBlock.set(block, peers)
    else this.peersByBlock.delete(block)
  }
}
