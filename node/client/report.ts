import { isOver, type JobRecord, type WatchedJob } from '../../scheduler/index.ts'
import type { JobReport, Watchers } from './types.ts'

export function reportOf(job: WatchedJob): JobReport {
  const { output, cleared: _, files: _files, hasPublicInputs: _public, counters, params, ...summary } = job
  const sorted = counters.toSorted(([a], [b]) => (a < b ? -1 : 1))
  return {
    ...summary,
    params: Object.fromEntries(params),
    output: output.name,
    counters: Object.fromEntries(sorted),
  }
}

/** Watches a job until it is over. */
export async function follow<Summary extends JobRecord>(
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
