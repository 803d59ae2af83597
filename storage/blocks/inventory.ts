import { RecentMap } from '../collections.ts'
import type { BlockReport, CopyState } from '../services.ts'

const REMEMBERED_TRIMS = 1024

type Copy = BlockReport['copies'][number]

/** One peer's copies, and what the master has yet to hear of them. Pure. */
export class Inventory {
  /** A leaving peer takes no new blocks, and the master does not count its copies. */
  leaving = false
  private readonly copies = new Map<string, Copy>()
  private readonly changes = new Map<string, Copy>()
  private readonly trimmed = new RecentMap<true>(REMEMBERED_TRIMS)
  private sequence = 0
  private lastTicketKept = 0

  constructor(
    private readonly peer: string,
    private readonly run: string,
  ) {}

  stateOf(block: string): CopyState {
    return this.copies.get(block)?.[1] ?? 'gone'
  }

  blocks(): string[] {
    return [...this.copies.keys()]
  }

  set(block: string, state: CopyState, bytes = this.copies.get(block)?.[2] ?? 0): void {
    const copy: Copy = [block, state, bytes]
    this.changes.set(block, copy)
    if (state === 'gone') {
      this.copies.delete(block)
    } else {
      this.copies.set(block, copy)
      this.trimmed.delete(block)
    }
  }

  noteTrimmed(block: string): void {
    this.trimmed.set(block, true)
  }

  /** Whether the copy went lately as surplus, so that its absence is no damage. */
  wasTrimmed(block: string): boolean {
    return this.trimmed.has(block)
  }

  /** If a report is lost, the master sees the gap in the sequence and asks for a complete one. */
  nextReport(complete: boolean): BlockReport {
    const copies = [...(complete ? this.copies : this.changes).values()]
    this.changes.clear()
    const { peer, run, leaving } = this
    return { peer, run, sequence: ++this.sequence, complete, copies, leaving }
  }

  keepFor(ticket: number): void {
    this.lastTicketKept = Math.max(this.lastTicketKept, ticket)
  }

  /**
   * A ticket is a fencing token from the log. An order with an older one is refused, since it could delete a
   * copy that a later trim counted on. A restart forgets the tickets, so an order for an earlier run is
   * refused too.
   */
  mayTrim(ticket: number, run: string): boolean {
    return run === this.run && ticket >= this.lastTicketKept
  }
}
