import { codec } from '../codec.ts'
import type { Context } from '../context.ts'
import { ElectionError, notMaster } from '../errors.ts'
import { payloadsOf } from '../log/applier.ts'
import type { Entry } from '../log/entries.ts'
import { MAX_UNCOMMITTED_BYTES } from '../settings.ts'
import type { Reign } from './reign.ts'

/** The proposals and confirmations that callers await from one reign. */
export class Requests<Command, Result> {
  readonly reign: Reign
  private readonly context: Context<Result>
  /** By the index of the command's last entry. */
  private readonly proposals = new Map<number, { ticket: number; bytes: number }>()
  /** The round of heartbeats that each ticket awaits, in ascending order. */
  private readonly confirmations = new Map<number, number>()
  private uncommittedBytes = 0

  constructor(context: Context<Result>, reign: Reign) {
    this.context = context
    this.reign = reign
  }

  propose(ticket: number, command: Command): void {
    const encoded = codec.pack(command)
    const bytes = encoded.length
    if (this.uncommittedBytes + bytes > MAX_UNCOMMITTED_BYTES) {
      const text = `The log takes ${MAX_UNCOMMITTED_BYTES >> 20} MiB of changes at a time: send less, or try again.`
      this.context.emit({ type: 'rejected', ticket, error: new ElectionError('FAILED', text) })
      return
    }
    this.uncommittedBytes += bytes
    this.proposals.set(this.reign.append(payloadsOf(encoded, this.context.sizes.messageBytes)), {
      ticket,
      bytes,
    })
  }

  /** Only heartbeats sent from now on count: an earlier answer may predate another master. */
  confirm(ticket: number): void {
    this.confirmations.set(ticket, this.reign.requestRound())
  }

  applied({ index, term }: Entry, result: Result): void {
    const proposal = this.proposals.get(index)
    // A later master may have put another command in its place.
    if (!proposal || term !== this.reign.term) return
    this.proposals.delete(index)
    this.uncommittedBytes -= proposal.bytes
    this.context.emit({ type: 'resolved', ticket: proposal.ticket, value: result })
  }

  settleConfirmations(): void {
    for (const [ticket, round] of this.confirmations) {
      if (round > this.reign.confirmedRound) return
      this.confirmations.delete(ticket)
      this.context.emit({ type: 'resolved', ticket })
    }
  }

  abandon(): void {
    const proposed = Array.from(this.proposals.values(), ({ ticket }) => ticket)
    for (const ticket of [...proposed, ...this.confirmations.keys()]) {
      this.context.emit({ type: 'rejected', ticket, error: notMaster() })
    }
  }
}
