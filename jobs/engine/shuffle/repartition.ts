// An async `partition` cannot be called from `emit`, which does not wait. So the map's output is first
// sorted as one partition, and then shared out here, with one call for each key.

import { rmSync } from 'node:fs'
import type { Key } from '../../codec/index.ts'
import type { MapOutputFile } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import { Collector } from './collector.ts'
import { Groups } from './groups.ts'
import { checkPartition, partitionFailed } from './partition.ts'
import { RunReader } from './run-reader.ts'

export async function repartition(
  sorted: MapOutputFile,
  count: number,
  attempt: AttemptContext,
): Promise<MapOutputFile> {
  const partition = attempt.job.partition as (key: Key, count: number) => Promise<number>
  const segment = { path: sorted.path, offset: 0, length: sorted.regionBytes[0] }
  const groups = new Groups(new RunReader(segment, attempt), attempt)
  let index = 0
  const collector = new Collector(attempt, count, () => index)
  while (groups.advance()) {
    try {
      index = checkPartition(await partition(groups.key(), count), count)
    } catch (error) {
      throw partitionFailed(groups.key(), error)
    }
    for (let pair = groups.next(); pair; pair = groups.next()) collector.add(pair)
  }
  rmSync(sorted.path)
  return collector.finish()
}
