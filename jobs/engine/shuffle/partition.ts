import { decodeKey, type Key, show } from '../../codec/index.ts'
import type { CheckedJob } from '../definition.ts'
import { JobError } from '../faults.ts'
import { Ranges } from '../range/boundaries.ts'
import { groupEnd, hashBytes, type Pair } from './pair.ts'

export type Partitioner = (pair: Pair) => number

export function partitionerFor(
  { partition, groupBy }: CheckedJob,
  count: number,
  boundaries: Uint8Array[],
): Partitioner {
  const endOf = ({ bytes, keyStart, keyEnd }: Pair): number => groupEnd(bytes, keyStart, keyEnd, groupBy)
  if (count === 1) return () => 0
  if (partition === undefined)
    return (pair) => partitionOf(hashBytes(pair.view, pair.keyStart, endOf(pair)), count)
  if (partition === 'range') {
    const ranges = new Ranges(boundaries)
    return (pair) => ranges.indexOf(pair.view, pair.keyStart, endOf(pair))
  }
  return (pair) => {
    const key = decodeKey(pair.bytes, pair.keyStart, endOf(pair))
    try {
      return checkPartition(partition(key, count), count)
    } catch (error) {
      throw partitionFailed(key, error)
    }
  }
}

export function partitionOf(hash: number, count: number): number {
  return (hash >>> 1) % count
}

export function checkPartition(index: unknown, count: number): number {
  if (typeof index === 'number' && Number.isInteger(index) && index >= 0 && index < count) return index
  const advice = index instanceof Promise ? '; to return a promise, declare it async' : ''
  throw new RangeError(`it gave ${show(index)}, not a whole number from 0 to ${count - 1}${advice}`)
}

export function partitionFailed(key: Key, error: unknown): JobError {
  return new JobError(`partition failed on the key ${show(key)}`, error)
}
