import { codec } from '../codec.ts'
import type { Context } from '../context.ts'
import { ElectionError, notMaster } from '../errors.ts'
import { splitCommand } from '../log/applier.ts'
import type { Entry } from '../log/entries.ts'
import { MAX_UNCOMMITTED_BYTES } from '../settings.ts'
import type { Leader } from './leader.ts'

/** The proposals and confirmations that callers are waiting for, during one term as the master. */
export class Requests<Command, Result> {
  readonly leader: Leader
  private readonly context: Context<Result>
  /** By the index of the command's last entry. */
  private readonly proposals = new Map<number, { requestId: number; bytes: number }>()
  /** By request id: the round of heartbeats that a majority must answer. The rounds are in ascending order. */
  private readonly confirmations = new Map<number, number>()
  private uncommittedBytes = 0

  constructor(context: Context<Result>, leader: Leader) {
    this.context = context
    this.leader = leader
  }

  propose(requestId: number, command: Command): void {
    const encoded = codec.pack(command)
    const bytes = encoded.length
    const error = this.refusalOf(bytes)
    if (error) {
      this.context.emit({ type: 'rejected', requestId, error })
      return
    }
    this.uncommittedBytes += bytes
    this.proposals.set(this.leader.append(splitCommand(encoded, this.context.sizes.messageBytes)), {
      requestId,
      bytes,
    })
  }

  /** Only heartbeats sent from now on count: an earlier answer may predate another master. */
  confirm(requestId: number): void {
    this.confirmations.set(requestId, this.leader.requestRound())
  }

  applied({ index, term }: Entry, result: Result): void {
    const proposal = this.proposals.get(index)
    // A later master may have put another command in its place.
    if (!proposal || term !== this.leader.term) return
    this.proposals.delete(index)
    this.uncommittedBytes -= proposal.bytes
    this.context.emit({ type: 'resolved', requestId: proposal.requestId, value: result })
  }

  settleConfirmations(): void {
    for (const [requestId, round] of this.confirmations) {
      if (round > this.leader.confirmedRound) return
      this.confirmations.delete(requestId)
      this.context.emit({ type: 'resolved', requestId })
    }
  }

  abandon(): void {
    const proposed = Array.from(this.proposals.values(), ({ requestId }) => requestId)
    for (const requestId of [...proposed, ...this.confirmations.keys()]) {
      this.context.emit({ type: 'rejected', requestId, error: notMaster() })
    }
  }

  private refusalOf(bytes: number): ElectionError | undefined {
    const totalBytes = this.uncommittedBytes + bytes
    if (totalBytes > MAX_UNCOMMITTED_BYTES) {
      const text = `The log takes ${MAX_UNCOMMITTED_BYTES >> 20} MiB of changes at a time: send less, or try again.`
      return new ElectionError('FAILED', text)
    }
    // Small commands always pass, since ending a job or removing a file is how a full disk gets room.
    return bytes > this.context.sizes.messageBytes ? this.context.checkRoom?.(totalBytes) : undefined
  }
}
