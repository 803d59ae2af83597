// A guest cannot be dialled and may vanish, so it deposits each task output with a member before it reports the task as
// done. The member is then the output's holder, as if it had run the task.

import type { Eviction, JobInUse, Orders } from '../protocol.ts'
import type { JobId } from '../table/spec.ts'
import type { KeptOutputs } from './kept-outputs.ts'

/** Places orders among all that any worker has been sent. */
export type OrdersId = Pick<Orders, 'term' | 'serial'>

export interface Deposit extends Eviction {
  bytes: number
  /** It is a part of its step, and not a map's output for the reduces. */
  isPart: boolean
  /** The orders that gave the guest its attempt. */
  assignedIn: OrdersId
}

/** A member's side. It must keep each deposit until the job ends, though it may not have heard that the job began. */
export class IncomingDeposits {
  private latest?: OrdersId & { jobs: JobInUse[] }
  /** The jobs that guests have heard of in later orders than this worker has had. */
  private readonly ahead = new Map<JobId, OrdersId>()

  constructor(private readonly kept: KeptOutputs) {}

  /** Why the deposit cannot be taken, if it cannot. */
  refusalOf(deposit: Deposit): string | undefined {
    const { latest, kept } = this
    const isListed = latest?.jobs.some(({ id }) => id === deposit.job)
    if (latest && !isListed && isBefore(deposit.assignedIn, latest)) return 'the job has ended'
    return kept.has(deposit, deposit.isPart) || kept.hasRoomFor(deposit.bytes) ? undefined : 'it has no room'
  }

  expect({ job, assignedIn }: Deposit): void {
    const known = this.ahead.get(job) ?? this.latest
    if (!known || isBefore(known, assignedIn)) this.ahead.set(job, assignedIn)
  }

  /** A guest that did not hear the answer sends its deposit again. */
  add({ job, task, attempt, bytes, isPart }: Deposit): void {
    const output = { job, task, attempt }
    if (!this.kept.has(output, isPart)) this.kept.add(output, { bytes, isPart, isCopy: false })
  }

  noteOrders({ term, serial, jobs }: Orders): void {
    this.latest = { term, serial, jobs }
    for (const [job, assignedIn] of this.ahead) if (isBefore(assignedIn, this.latest)) this.ahead.delete(job)
  }

  /** The latest orders may leave the job out only because they are older than it is. */
  isAhead(job: JobId): boolean {
    return this.ahead.has(job)
  }

  /** They may then leave out a step that runs, too. */
  get isAnyAhead(): boolean {
    return this.ahead.size > 0
  }

  /** Another cluster numbers its orders apart. */
  forgetOrders(): void {
    this.latest = undefined
    this.ahead.clear()
  }
}

function isBefore(a: OrdersId, b: OrdersId): boolean {
  return (a.term - b.term || a.serial - b.serial) < 0
}
