// How much may go wrong with a task before its job fails. Each rule returns the job's error, if any.

import type { Failure } from '../../jobs/index.ts'
import type { Loss } from './commands.ts'
import { type Job, taskOf } from './job.ts'
import { type TaskRef, type Trouble, taskName, troubleOf } from './task.ts'

/** Far above what deaths and partitions cost one task, yet it stops one that takes its peers down. */
export const MAX_LOSSES = 30

export function chargeLoss(job: Job, { task, reason }: Loss): string | undefined {
  const trouble = troubleOf(taskOf(job, task))
  trouble.losses++
  if (trouble.losses < MAX_LOSSES) return undefined
  return `${taskName(task)} was lost ${trouble.losses} times. The last time: ${reason}`
}

export function chargeFailure(job: Job, ref: TaskRef, failure: Failure): string | undefined {
  if (failure.permanent) return failure.message
  const trouble = troubleOf(taskOf(job, ref))
  const { skipBadRecords } = job.spec.options

  if (skipBadRecords > 0 && ref.phase !== 'plan' && narrowsDown(job, trouble, failure)) {
    if (job.skippedRecords <= skipBadRecords) return undefined
    return `More records are bad than --skip-bad-records ${skipBadRecords} allows. In ${taskName(ref)}: ${failure.message}`
  }

  trouble.failures++
  if (trouble.failures < job.spec.maxAttempts) return undefined
  const attempts = trouble.failures === 1 ? 'one attempt' : `${trouble.failures} attempts`
  return `Gave up on ${taskName(ref)} after ${attempts}: ${failure.message}`
}

/** Notes the bad records. A failure that brings one nearer to being skipped is not charged. */
function narrowsDown(job: Job, trouble: Trouble, failure: Failure): boolean {
  const skipped = new Set(trouble.skipped.map((record) => record.id))
  const suspects = new Set(trouble.suspects)
  const news = failure.records.filter((record) => !skipped.has(record.id))
  for (const record of news) {
    if (suspects.delete(record.id)) {
      trouble.skipped.push(record)
      job.skippedRecords++
    } else {
      suspects.add(record.id)
    }
  }
  trouble.suspects = [...suspects]
  // Code that fails on a new record each time would otherwise be tried for ever.
  const isWandering = suspects.size > job.spec.options.skipBadRecords + job.spec.maxAttempts
  return news.length > 0 && !isWandering
}

/** Tracing slows a task, so it waits for a first failure, or for the last chance to name the record. */
export function needsTrace(job: Job, ref: TaskRef): boolean {
  const trouble = taskOf(job, ref).trouble
  if (job.spec.maxAttempts === 1) return true
  return trouble !== undefined && trouble.failures + trouble.suspects.length + trouble.skipped.length > 0
}
