import { isOver, type JobSummary, type WatchedJob } from '../../scheduler/index.ts'
import type { JobReport, Watchers } from './types.ts'

export function reportOf({ output, cleared: _, files: _files, counters, ...summary }: WatchedJob): JobReport {
  const sorted = counters.toSorted(([a], [b]) => (a < b ? -1 : 1))
  return { ...summary, output: output.name, counters: Object.fromEntries(sorted) }
}

/** Watches a job until it is over. */
export async function follow<Summary extends JobSummary>(
  watch: () => Promise<Summary>,
  { signal, onProgress, onNotice }: Watchers,
): Promise<Summary> {
  let waitingFor: string | undefined
  for (;;) {
    signal?.throwIfAborted()
    const summary = await watch()
    onProgress?.(reportOf(summary))
    if (isOver(summary)) return summary
    if (summary.waitingFor && summary.waitingFor !== waitingFor) onNotice?.(`Waiting: ${summary.waitingFor}`)
    waitingFor = summary.waitingFor
  }
}
