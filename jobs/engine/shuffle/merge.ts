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

/** Merges any number of runs within the attempt's memory, through files when there are too many at once. */
export function mergeSegments(
  all: Run[],
  attempt: AttemptContext,
): { pairs: PairSource; fraction(): number } {
  const affordable = Math.floor(attempt.memoryBytes / (4 * FRAME_BYTES))
  const fanIn = Math.min(Math.max(affordable, MIN_FAN_IN), MAX_FAN_IN)
  const runs = all.filter((run) => run.length > 0)
  const interim = new Set<Run>()
  while (runs.length > fanIn) {
    // Merges only as many runs as it takes to leave one final merge, since their bytes are written twice.
    const taken = runs.splice(0, Math.min(fanIn, runs.length - fanIn + 1))
    const merged = mergeToFile(taken, attempt)
    for (const run of taken) if (interim.delete(run)) rmSync(run.path)
    interim.add(merged)
    runs.push(merged)
  }
  const readers = runs.map((run) => new RunReader(run, attempt))
  const totalBytes = runs.reduce((total, run) => total + run.length, 0)
  return {
    pairs: mergeAll(readers),
    fraction: () => readers.reduce((total, reader) => total + reader.readBytes, 0) / Math.max(totalBytes, 1),
  }
}

export function partlyCombined(pairs: PairSource, { job }: AttemptContext): PairSource {
  return job.combine ? new CombinedPairs(pairs, job.combine, PARTIAL_FOLD_BYTES) : pairs
}

function mergeToFile(runs: Run[], attempt: AttemptContext): Run {
  const writer = new RunWriter(attempt)
  writer.writeRegion(partlyCombined(mergeAll(runs.map((run) => new RunReader(run, attempt))), attempt))
  const { path, regionBytes } = writer.finish()
  attempt.tally.spilledBytes += regionBytes[0]
  return { path, offset: 0, length: regionBytes[0] }
}

function mergeAll(sources: PairSource[]): PairSource {
  return sources.length > 1 ? new Tournament(sources) : (sources[0] ?? { next: () => undefined })
}
