// Which jobs a list shows. The command, the library and the status page all choose by this.

import { SchedulerError } from '../errors.ts'
import type { JobSummary } from './summary.ts'

export type JobState = JobSummary['state']

export const JOB_STATES: readonly JobState[] = ['queued', 'running', 'succeeded', 'failed', 'cancelled']

/** A job must meet all that is given. */
export interface JobFilter {
  /** A watch or a schedule is `running` until it is cancelled. */
  state?: JobState
  /** Its whole name. */
  name?: string
  /** Its id, or the start of it. */
  id?: string
  /** Any part of its name, in either case, or the start of its id. The id of a watch or a schedule finds its runs too. */
  search?: string
  /** Leaves out the jobs that had ended before this time, in epoch milliseconds. */
  since?: number
}

export function selectJobs(jobs: JobSummary[], filter: JobFilter): JobSummary[] {
  const { state, name, id = '', search = '', since = 0 } = filter
  if (state !== undefined && !JOB_STATES.includes(state))
    throw new SchedulerError('USAGE', `a job's state is one of ${JOB_STATES.join(', ')}, and not ${state}`)
  if (!Number.isFinite(since))
    throw new SchedulerError('USAGE', `since takes a Date or epoch milliseconds, and not ${since}`)
  const sought = search.trim().toLowerCase()
  return jobs.filter(
    (job) =>
      job.state === (state ?? job.state) &&
      job.name === (name ?? job.name) &&
      job.id.startsWith(id) &&
      (job.name.toLowerCase().includes(sought) || job.id.startsWith(sought) || job.run?.of === sought) &&
      (job.endedAt ?? Number.POSITIVE_INFINITY) >= since,
  )
}
