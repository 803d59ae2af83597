// Whether one of a step's partitions is so much larger than the rest that its user should hear of it.

import type { HotKey } from '../../jobs/index.ts'
import type { Step } from './step.ts'

const SKEW_FACTOR = 2
/** A smaller partition is soon done however it compares with the others, unless it has a hot key. */
const LEAST_SKEWED_BYTES = 2 ** 20

export interface PartitionLoad {
  bytes: number
  hotKey?: HotKey
}

export interface Skew extends PartitionLoad {
  partition: number
  /** The mean size of the other partitions, as far as they are known. */
  othersBytes: number
}

/** `running` has the partitions whose reduces have all their input, and no winner yet. */
export function skewOf({ tasks }: Step, running?: Map<number, PartitionLoad>): Skew | undefined {
  let largest: Omit<Skew, 'othersBytes'> | undefined
  let [known, totalBytes] = [0, 0]
  for (const [partition, { winner }] of tasks.reduce.entries()) {
    const load = winner
      ? { bytes: winner.inputBytes, hotKey: winner.records?.hotKey }
      : running?.get(partition)
    if (!load) continue
    known++
    totalBytes += load.bytes
    if (!largest || load.bytes > largest.bytes) largest = { partition, ...load }
  }
  if (!largest || known < 2) return undefined
  const othersBytes = Math.round((totalBytes - largest.bytes) / (known - 1))
  const matters = largest.bytes >= LEAST_SKEWED_BYTES || largest.hotKey !== undefined
  return matters && largest.bytes > SKEW_FACTOR * othersBytes ? { ...largest, othersBytes } : undefined
}
