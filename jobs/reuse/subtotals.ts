// A reduce of a combining job first combines each group of neighbouring maps' regions into a subtotal, which its worker
// keeps. The next run reads a group's subtotal in place of its regions, so a small change does not merge them all again.

import type { AttemptContext } from '../engine/attempt.ts'
import { mergeAll, partlyCombined } from '../engine/shuffle/merge.ts'
import type { Pair } from '../engine/shuffle/pair.ts'
import { type Run, RunReader } from '../engine/shuffle/run-reader.ts'
import { RunWriter } from '../engine/shuffle/run-writer.ts'
import type { ReduceTask, Subtotal } from '../task.ts'

/** Regions that are larger than this together show that keys seldom repeat, and then a subtotal would only be a copy. */
const MOST_GROUP_BYTES = 16 * 2 ** 20

export interface Subtotalled {
  /** What is left to merge. */
  runs: Run[]
  made: [group: number, Subtotal][]
  /** How much less those are than the maps' regions, which the counters are of. */
  saved: Subtotal['saved']
}

export function subtotal({ segments, groups }: ReduceTask, attempt: AttemptContext): Subtotalled {
  const given = segments.map((segment, index) => ({ ...segment, index }))
  const result: Subtotalled = { runs: [], made: [], saved: { bytes: 0, pairs: 0 } }
  if (!groups || !attempt.job.combine) return { ...result, runs: given }
  let next = 0
  for (const [at, group] of groups.entries()) {
    const runs = given.slice(next, next + group.count)
    next += group.count
    const bytes = runs.reduce((sum, { length }) => sum + length, 0)
    const made = !group.saved && bytes <= MOST_GROUP_BYTES ? combine(runs, bytes, attempt) : undefined
    if (made) result.made.push([at, made])
    result.runs.push(...(made ? [{ path: made.path, offset: 0, length: made.length }] : runs))
    const saved = made?.saved ?? group.saved
    result.saved.bytes += saved?.bytes ?? 0
    result.saved.pairs += saved?.pairs ?? 0
  }
  return result
}

function combine(runs: Run[], bytes: number, attempt: AttemptContext): Subtotal {
  const readers = runs.filter(({ length }) => length > 0).map((run) => new RunReader(run, attempt))
  const combined = partlyCombined(mergeAll(readers), attempt)
  let pairs = 0
  const next = (): Pair | undefined => {
    const pair = combined.next()
    if (pair) pairs++
    return pair
  }
  const writer = new RunWriter(attempt)
  writer.writeRegion({ next })
  const { path, regionBytes } = writer.finish()
  const readPairs = readers.reduce((sum, reader) => sum + reader.readPairs, 0)
  return { path, length: regionBytes[0], saved: { bytes: bytes - regionBytes[0], pairs: readPairs - pairs } }
}
