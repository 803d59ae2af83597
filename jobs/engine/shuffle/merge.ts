import { rmSync } from 'node:fs'
import type { AttemptContext } from '../attempt.ts'
import { CombinedPairs, PARTIAL_FOLD_BYTES } from './combine.ts'
import type { PairSource } from './pair.ts'
import { type Run, RunReader } from './run-reader.ts'
import { FRAME_BYTES, RunWriter } from './run-writer.ts'
import { Tournament } from './tournament.ts'

/** Well within the usual limit of 1,024 open files. */
const MAX_FAN_IN = 400
const MIN_FAN_IN = 4

interface Merge {
  pairs: PairSource
  fraction(): number
  /** How many pairs have been read from the given runs, before any were combined. */
  readPairs(): number
}

/** Merges any number of runs within the attempt's memory, through files when there are too many at once. */
export function mergeSegments(all: Run[], attempt: AttemptContext): Merge {
  const affordable = Math.floor(attempt.memoryBytes / (4 * FRAME_BYTES))
  const fanIn = Math.min(Math.max(affordable, MIN_FAN_IN), MAX_FAN_IN)
  const runs = all.filter((run) => run.length > 0)
  const interim = new Set<Run>()
  const open = (some: Run[]): RunReader[] => some.map((run) => new RunReader(run, attempt))
  // The pairs of an interim run were counted on their way into it.
  const countPairs = (some: Run[], readers: RunReader[]): number =>
    readers.reduce((total, reader, at) => total + (interim.has(some[at]) ? 0 : reader.readPairs), 0)
  let earlierPairs = 0
  while (runs.length > fanIn) {
    // Merges only as many runs as it takes to leave one final merge, since their bytes are written twice.
    const taken = runs.splice(0, Math.min(fanIn, runs.length - fanIn + 1))
    const readers = open(taken)
    const merged = mergeToFile(readers, attempt)
    earlierPairs += countPairs(taken, readers)
    for (const run of taken) if (interim.delete(run)) rmSync(run.path)
    interim.add(merged)
    runs.push(merged)
  }
  const readers = open(runs)
  const totalBytes = runs.reduce((total, run) => total + run.length, 0)
  return {
    pairs: mergeAll(readers),
    fraction: () => readers.reduce((total, reader) => total + reader.readBytes, 0) / Math.max(totalBytes, 1),
    readPairs: () => earlierPairs + countPairs(runs, readers),
  }
}

export function partlyCombined(pairs: PairSource, { job }: AttemptContext): PairSource {
  return job.combine ? new CombinedPairs(pairs, job.combine, PARTIAL_FOLD_BYTES) : pairs
}

function mergeToFile(readers: RunReader[], attempt: AttemptContext): Run {
  const writer = new RunWriter(attempt)
  writer.writeRegion(partlyCombined(mergeAll(readers), attempt))
  const { path, regionBytes } = writer.finish()
  attempt.tally.spilledBytes += regionBytes[0]
  return { path, offset: 0, length: regionBytes[0] }
}

export function mergeAll(sources: PairSource[]): PairSource {
  return sources.length > 1 ? new Tournament(sources) : (sources[0] ?? { next: () => undefined })
}
