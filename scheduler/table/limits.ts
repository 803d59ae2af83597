// How much a job may use, and how much may go wrong, before it fails. Each rule gives the job's error, if any.

import {
  BUILT_IN_COUNTER_PREFIX,
  type Counters,
  type Failure,
  MAX_COUNTERS,
  MAX_NOTE_BYTES,
  TOO_MUCH_COLLECTED,
} from '../../jobs/index.ts'
import { MAX_FILES } from '../../storage/index.ts'
import type { Loss } from './commands.ts'
import { type Job, stepAt, taskOf } from './job.ts'
import { type TaskRef, taskName } from './names.ts'
import type { Step } from './step.ts'
import { type Trouble, troubleOf, type Winner } from './task.ts'

/** Far above what deaths and partitions cost one task, yet it stops one that takes its peers down. */
export const MAX_LOSSES = 30
const MAX_EPOCHS = 30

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

  if (skipBadRecords > 0 && ref.phase !== 'plan') {
    const step = stepAt(job, ref.step)
    const isNearer = narrowsDown(job, step, trouble, failure)
    if (isNearer && step.skippedRecords <= skipBadRecords) return undefined
    if (isNearer)
      return `More records are bad than --skip-bad-records ${skipBadRecords} allows. In ${taskName(ref)}: ${failure.message}`
  }

  trouble.failures++
  if (trouble.failures < job.spec.maxAttempts) return undefined
  const attempts = trouble.failures === 1 ? 'one attempt' : `${trouble.failures} attempts`
  return `Gave up on ${taskName(ref)} after ${attempts}: ${failure.message}`
}

/** Notes the bad records. A failure that brings one nearer to being skipped is not charged. */
function narrowsDown({ spec }: Job, step: Step, trouble: Trouble, failure: Failure): boolean {
  const skipped = new Set(trouble.skipped.map((record) => record.id))
  const suspects = new Set(trouble.suspects)
  const news = failure.records.filter((record) => !skipped.has(record.id))
  for (const record of news) {
    if (suspects.delete(record.id)) {
      trouble.skipped.push(record)
      step.skippedRecords++
    } else {
      suspects.add(record.id)
    }
  }
  trouble.suspects = [...suspects]
  // Code that fails on a new record each time would otherwise be tried for ever.
  const isWandering = suspects.size > spec.options.skipBadRecords + spec.maxAttempts
  return news.length > 0 && !isWandering
}

/** Tracing slows a task, so it waits for a first failure, or for the last chance to name the record. */
export function needsTrace(job: Job, ref: TaskRef): boolean {
  const { trouble } = taskOf(job, ref)
  if (job.spec.maxAttempts === 1) return true
  return trouble !== undefined && trouble.failures + trouble.suspects.length + trouble.skipped.length > 0
}

/** A planner may run for days, so it starts afresh whenever it gets further than any of its attempts has. */
export function forgivePlanner({ planner }: Job): void {
  if (planner.trouble) Object.assign(planner.trouble, { failures: 0, losses: 0 })
}

/** Each attempt keeps to the limit, but together they might not. */
export function admitCounters(job: Job, counters: Counters): string | undefined {
  const names = counters.map(([name]) => name).filter((name) => !name.startsWith(BUILT_IN_COUNTER_PREFIX))
  if (names.length > 0) job.counterNames = [...new Set([...job.counterNames, ...names])]
  if (job.counterNames.length <= MAX_COUNTERS) return undefined
  return `The job has more than the ${MAX_COUNTERS} counters that it may; to count by key, emit and combine`
}

/**
 * Notes are counted as they come, so that a step of many tasks cannot fill the log before the planner sees it.
 * Those for the planner's earlier attempts are not, since the present one may have no use for them.
 */
export function admitNote(
  { planning }: Job,
  step: Step,
  winner: Winner,
  replaced?: Winner,
): string | undefined {
  if (!planning) return undefined
  const addedBytes = (winner.note?.length ?? 0) - (replaced?.note?.length ?? 0)
  step.noteBytes += addedBytes
  if (step.askedBy === planning.attempt) planning.noteBytes += addedBytes
  return Math.max(step.noteBytes, planning.noteBytes) > MAX_NOTE_BYTES ? TOO_MUCH_COLLECTED : undefined
}

export function admitOutputFiles(count: number): string | undefined {
  if (count <= MAX_FILES) return undefined
  return `The job wrote ${count} files, and an output may have ${MAX_FILES}; partition by columns with fewer values, or use fewer tasks`
}

export function admitEpoch({ epoch }: Job): string | undefined {
  if (epoch <= MAX_EPOCHS) return undefined
  return `it had to be done over ${MAX_EPOCHS} times; it gives other items each time that it is made`
}
