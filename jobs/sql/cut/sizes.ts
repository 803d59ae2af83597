// How large a query's tasks are, and what is small enough to copy to all of them. Bytes are estimates of rows in memory, from their encoded size.

import { MAX_REDUCERS } from '../../limits.ts'
import type { Choices } from '../../reuse/choices.ts'
import type { PlanTask } from '../../task.ts'
import { broadcastBytesOf, bytesOf, type Flow, isReduce, tasksOf } from './flow.ts'

const MIB = 2 ** 20
/** Below this, starting a task costs more than sharing the work saves. */
const LEAST_TASK_BYTES = 4 * MIB
/** A scan streams, so its split is bounded by how much work a death may undo, and not by memory. */
const MOST_SPLIT_BYTES = 512 * MIB
/** Hash tables and sorts take a few times the room of their rows. */
const PARTITIONS_IN_MEMORY = 3
/** A side of this size is broadcast whatever else its tasks hold. A larger one needs the room of a partition. */
const BROADCASTS_IN_MEMORY = 8
/** What a group takes in an aggregate's hash table, with a few states. */
const GROUP_BYTES = 128
/** What a join's hash table adds to each row: its hash, its flags, and two places in the index. */
const JOIN_ROW_BYTES = 32
/** Writing a byte to an exchange and reading it back costs about as much as reading it this often. */
export const EXCHANGE_COST = 3

export class Sizes {
  /** What one task handles sooner than two. */
  readonly smallBytes: number
  /** What one task can aggregate without spilling. */
  readonly mostGroups: number
  /** A task that gets more of a step's rows than this is still at work when the other slots have done the rest. */
  readonly hotShare: number

  constructor(
    private readonly task: Pick<PlanTask, 'options' | 'slots' | 'blockBytes'>,
    /** In an incremental job. */
    readonly choices?: Choices,
  ) {
    this.smallBytes = Math.min(task.options.splitBytes ?? Infinity, LEAST_TASK_BYTES)
    this.mostGroups = task.options.memoryBytes / GROUP_BYTES
    this.hotShare = 1 / (2 * task.slots)
  }

  splitBytes(totalBytes: number, cost = 1): number {
    const { options, blockBytes } = this.task
    // A block of Parquet unpacks to a few times its size.
    const mostBytes = blockBytes ? 4 * blockBytes : MOST_SPLIT_BYTES
    return (
      options.splitBytes ??
      this.choices?.splitBytes(totalBytes) ??
      totalBytes / this.tasksFor(totalBytes * cost, mostBytes)
    )
  }

  partitions(totalBytes: number): number {
    const { reducers, memoryBytes } = this.task.options
    const wanted = Math.min(this.tasksFor(totalBytes, memoryBytes / PARTITIONS_IN_MEMORY), MAX_REDUCERS)
    return reducers || (this.choices?.steady('partitions', wanted) ?? wanted)
  }

  /** Whether to give each task of `other` all of this side of their join, instead of exchanging both. */
  isWorthBroadcasting(side: Flow, other: Flow): boolean {
    const bytes = bytesOf(side)
    if (bytes <= this.smallBytes) return true
    const { splitBytes = Infinity, memoryBytes } = this.task.options
    // With a table that does not fit, each task would spill the other side too.
    if (bytes + side.rows * JOIN_ROW_BYTES > memoryBytes) return false
    // A reduce's partition has taken the room already.
    const heldBytes = isReduce(other) ? Infinity : broadcastBytesOf(other)
    const roomBytes = Math.max(
      memoryBytes / BROADCASTS_IN_MEMORY,
      memoryBytes / PARTITIONS_IN_MEMORY - heldBytes,
    )
    return (
      bytes <= Math.min(splitBytes, roomBytes) &&
      bytes * tasksOf(other) <= EXCHANGE_COST * (bytes + bytesOf(other))
    )
  }

  /** Whole rounds of the slots, unless there is too little to be worth sharing. */
  private tasksFor(totalBytes: number, mostBytes: number): number {
    const { slots } = this.task
    const rounds = Math.ceil(totalBytes / Math.max(mostBytes, LEAST_TASK_BYTES) / slots)
    return Math.max(Math.min(rounds * slots, Math.ceil(totalBytes / this.smallBytes)), 1)
  }
}
