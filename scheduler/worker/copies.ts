import type { CopyEnding, CopyOrder, CopyReport, Eviction } from '../protocol.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import type { KeptOutputs } from './kept-outputs.ts'

export type CopyInstruction =
  | { type: 'copy'; order: CopyOrder }
  /** Stop making it, and delete what there is of it. */
  | { type: 'drop-copy'; job: JobId; attempt: AttemptId }

const FAILED: CopyEnding = { status: 'failed' }

/**
 * The copies of other workers' outputs that this one has been told to take. Like an attempt, each is reported until
 * orders omit it. Once made, it is one of the kept outputs.
 */
export class IncomingCopies {
  private readonly copies = new Map<string, CopyReport>()

  constructor(private readonly kept: KeptOutputs) {}

  get size(): number {
    return this.copies.size
  }

  has(id: string): boolean {
    return this.copies.has(id)
  }

  reports(): CopyReport[] {
    return Array.from(this.copies.values(), (copy) => ({ ...copy }))
  }

  /**
   * Says whether the copy is to be made; if not, it is reported as failed. An output that is here already is refused,
   * since the master has given that copy up, perhaps for being damaged.
   */
  admit(order: CopyOrder): boolean {
    let dueBytes = order.bytes
    for (const { ending, bytes } of this.copies.values()) if (!ending) dueBytes += bytes
    const isAdmitted = this.kept.hasRoomFor(dueBytes) && !this.kept.has(order, order.isPart)
    this.copies.set(order.id, { ...order, ending: isAdmitted ? undefined : FAILED })
    return isAdmitted
  }

  end(id: string, ending: CopyEnding): void {
    const copy = this.copies.get(id)
    if (!copy || copy.ending) return
    copy.ending = ending
    const { job, task, attempt, isPart } = copy
    if (ending.status === 'held')
      this.kept.add({ job, task, attempt }, { bytes: ending.bytes, isPart, isCopy: true })
  }

  /** A later master must not be told that they are here. */
  noteEvicted(evicted: Eviction[]): void {
    if (evicted.length === 0) return
    const attempts = new Set(evicted.map(({ attempt }) => attempt))
    for (const copy of this.copies.values()) if (attempts.has(copy.attempt)) copy.ending = FAILED
  }

  keepOnly(orders: CopyOrder[]): CopyInstruction[] {
    const wanted = new Set(orders.map(({ id }) => id))
    const instructions: CopyInstruction[] = []
    for (const { id, job, attempt, ending } of this.copies.values()) {
      if (wanted.has(id)) continue
      this.copies.delete(id)
      if (!ending) instructions.push({ type: 'drop-copy', job, attempt })
    }
    return instructions
  }
}
