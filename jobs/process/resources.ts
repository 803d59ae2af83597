// How many tasks run at once, and how much memory each may have, within the limits of a container.

import { availableParallelism, totalmem } from 'node:os'
import { ownCpuQuota } from './linux.ts'

const MB = 2 ** 20
const DEFAULT_HEAP_MB = 2048
/** For what is neither heap nor `--memory`: Node itself, and the job's Buffers. */
const OFF_HEAP_MB = 512
/** Left for the process that runs the pool. */
const PEER_MB = 256
/** By default there are no more slots than can have this much each. */
const SLOT_MB = 512
/** With less, even a task that holds nothing of its own could fail. */
const LEAST_SHARE_MB = 256

export function defaultSlots(cores = usableCores(), containerMb = containerMemoryMb()): number {
  return Math.max(1, Math.min(Math.ceil(cores), Math.floor((containerMb - PEER_MB) / SLOT_MB)))
}

/** The memory of one of a pool's processes. */
export class MemoryBudget {
  readonly heapMb: number
  private readonly shareMb: number

  constructor(slots: number, containerMb = containerMemoryMb()) {
    const shareMb = Math.max(LEAST_SHARE_MB, Math.floor((containerMb - PEER_MB) / slots))
    const chosenHeapMb = Number(process.env.MRPEER_TASK_HEAP_MB)
    this.heapMb = chosenHeapMb || Math.min(DEFAULT_HEAP_MB, Math.floor((shareMb * 2) / 3))
    // Whoever sets the heap must get all of it, even beyond a slot's share.
    this.shareMb = chosenHeapMb ? Number.POSITIVE_INFINITY : shareMb
  }

  /** The bound on all that it holds, for a task with this `--memory`. */
  totalMb(bufferBytes: number): number {
    const neededMb = this.heapMb + Math.ceil(bufferBytes / MB) + OFF_HEAP_MB
    return Number(process.env.MRPEER_TASK_MEMORY_MB) || Math.min(neededMb, this.shareMb)
  }
}

/** Where there is no limit, Node gives 0, nothing or a huge number, depending on its version. */
function containerMemoryMb(): number {
  const bytes = process.constrainedMemory()
  return bytes > 0 && bytes < totalmem() ? bytes / MB : Number.POSITIVE_INFINITY
}

/** Node 20 counts the cores that a process may run on, but ignores its quota. */
function usableCores(): number {
  return Math.min(availableParallelism(), ownCpuQuota())
}
