// A standing job is a watch or a schedule. It has no tasks of its own: the master starts its runs, which are ordinary
// jobs. The log numbers them, so whichever masters die, no two overlap and no time of a schedule gets two.

import type { OutputTarget } from '../files/sink.ts'
import { isWithin } from '../files/sink.ts'
import type { JobFile } from '../files/source.ts'
import { createJob } from './job.ts'
import type { JobId, JobSpec, Run } from './spec.ts'
import { type JobSummary, summarize } from './summary.ts'

/** A folder or a file that a watch looks at. */
export type Place = Pick<OutputTarget, 'kind' | 'path'>

export interface Cron {
  cron: string
  timeZone: string
}

export interface StandingSpec extends Omit<JobSpec, 'files' | 'run'> {
  /** What the client uploaded, and the patterns that each run resolves. */
  sources: (JobFile | string)[]
  /** A watch has none. */
  schedule?: Cron
  watched: Place[]
}

export interface StandingJob {
  spec: StandingSpec
  submittedAt: number
  /** The latest run that has begun, and its id until it ends. */
  run?: Run
  current?: JobId
  /** The latest run that has ended. */
  latest?: JobSummary
  lastSuccess?: { number: number; endedAt: number }
  /** How many times a schedule has given up some of its times, for being too far behind. */
  gaps: number
}

export function nextRunOf({ spec, run, lastSuccess }: StandingJob): Run {
  return { of: spec.id, number: (run?.number ?? 0) + 1, lastSuccess: lastSuccess?.number ?? 0 }
}

/** The time after which a schedule's next one is to be found. */
export function timeReached({ run, submittedAt }: StandingJob): number {
  return run?.time ?? submittedAt
}

export function mayBegin(standing: StandingJob, { number, time }: Run): boolean {
  const isNext = number === nextRunOf(standing).number && (time === undefined || time > timeReached(standing))
  return isNext && standing.current === undefined
}

export function noteEnded(standing: StandingJob, summary: JobSummary): void {
  const { state, endedAt = 0, run } = summary
  standing.current = undefined
  standing.latest = summary
  if (state === 'succeeded' && run) standing.lastSuccess = { number: run.number, endedAt }
}

/** The watch that would be set off by this one's output and, itself or through others, would set this one off in turn. */
export function findCircle(spec: StandingSpec, others: StandingSpec[]): StandingSpec | undefined {
  const triggers = ({ output }: StandingSpec, { watched }: StandingSpec): boolean =>
    watched.some((place) => overlap(place, output))
  const reached = new Set([spec])
  for (const writer of reached) {
    if (writer !== spec && triggers(writer, spec)) return writer
    for (const other of others) if (triggers(writer, other)) reached.add(other)
  }
  return undefined
}

export function overlap(a: Place, b: Place): boolean {
  return a.kind === b.kind && (isWithin(a.path, b.path) || isWithin(b.path, a.path))
}

/** Its figures and its error are those of the latest run that has ended. */
export function summarizeStanding(standing: StandingJob): JobSummary {
  const { spec, submittedAt, run, current, latest, lastSuccess, gaps } = standing
  return {
    ...(latest ?? summarize(createJob({ ...spec, files: [] }, submittedAt))),
    id: spec.id,
    state: 'running',
    output: spec.output,
    cleared: false,
    submittedAt,
    endedAt: undefined,
    run: undefined,
    standing: {
      schedule: spec.schedule?.cron,
      timeZone: spec.schedule?.timeZone,
      runs: run?.number ?? 0,
      currentRun: current,
      lastRun: latest?.id,
      succeededAt: lastSuccess?.endedAt,
      ...(gaps > 0 && { gaps }),
    },
  }
}
