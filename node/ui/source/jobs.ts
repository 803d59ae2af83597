// The master's views of jobs. They are made from summaries, which hold no parameters.

import { shortened } from '../../../jobs/index.ts'
import {
  type JobSummary,
  type MasterDriver,
  publicInputs,
  type ReplicatedState,
  refuseUnknownJob,
  selectJobs,
} from '../../../scheduler/index.ts'
import type { JobRow, JobView, Overview, ViewService } from '../views.ts'
import { throttled } from './throttle.ts'

const JOBS_LISTED = 20
const SKIPPED_RECORDS_LISTED = 100
const ERROR_LENGTH_LISTED = 200

/** `scheduler` throws unless this peer is the master. */
export function jobViews(
  scheduler: () => MasterDriver,
  { table }: ReplicatedState,
): Pick<ViewService, 'job' | 'jobs'> {
  const viewOf = throttled(async (id: string): Promise<JobView> => {
    const master = scheduler()
    const job = master.withAllSteps(master.summary(id) ?? refuseUnknownJob(id))
    return {
      nowMs: master.clock.now(),
      job: { ...job, skipped: job.skipped.slice(0, SKIPPED_RECORDS_LISTED) },
      inputs: publicInputs(table.argumentsOf(id)),
      story: master.story(job),
    }
  })

  return {
    async job({ id }, signal) {
      await scheduler().confirm()
      return viewOf(id, signal)
    },

    jobs: throttled(async ({ state, search, page }) => {
      const filter = { state: state || undefined, search }
      const jobs = selectJobs(scheduler().summaries(), filter).sort(unendedThenLatest)
      // An address may name a page that the list no longer has.
      const pages = Math.ceil(jobs.length / JOBS_LISTED)
      const shown = Math.max(1, Math.min(page, pages))
      const offset = (shown - 1) * JOBS_LISTED
      return {
        items: jobs.slice(offset, offset + JOBS_LISTED).map(rowOf),
        total: jobs.length,
        offset,
        page: shown,
      }
    }),
  }
}

export function countJobs(scheduler: MasterDriver): Overview['jobs'] {
  const counts = { queued: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0 }
  for (const { state } of scheduler.summaries()) counts[state]++
  return { counts }
}

function unendedThenLatest(a: JobSummary, b: JobSummary): number {
  return Number(a.endedAt !== undefined) - Number(b.endedAt !== undefined) || b.submittedAt - a.submittedAt
}

function rowOf(job: JobSummary): JobRow {
  const { id, name, state, submittedAt, endedAt, waitingFor, maps, reduces, run, standing } = job
  const error = job.error && shortened(job.error.split('\n', 1)[0], ERROR_LENGTH_LISTED)
  return { id, name, state, submittedAt, endedAt, waitingFor, maps, reduces, run, standing, error }
}
