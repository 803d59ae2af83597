// Version 1's rules for the tasks of one job or step. Those that can fail the job give its error, if any.
// The limits and messages are its own copies, since a log has to replay as it ran even if today's change.

import type { Counters, Failure } from '../../jobs/index.ts'
import { type AttemptId, type Phase, taskName } from '../table/names.ts'
import { addStamp, stampOf } from '../table/step.ts'
import type { Trouble } from '../table/task.ts'
import type { Job, Loss, Plan, Spec, Task, TaskRef, Winner } from './format.ts'

const MAX_LOSSES = 30
const MAX_COUNTERS = 1000
const STAMP_MODULUS = 2 ** 48

export function createJob(spec: Spec, submittedAt: number): Job {
  const { id, owner, output, name, maxAttempts, options } = spec
  return {
    spec: { id, owner, output, name, maxAttempts, options },
    submittedAt,
    stage: 'planning',
    tasks: { plan: [{ done: false }], map: [], reduce: [] },
    done: { plan: 0, map: 0, reduce: 0 },
    starts: { maps: 0, reduces: 0, backups: 0 },
    backupsWon: 0,
    skippedRecords: 0,
    counterNames: [],
    mapVersion: 0,
  }
}

export function taskOf(job: Job, { phase, index }: TaskRef): Task {
  return job.tasks[phase][index]
}

export function isPhaseDone(job: Job, phase: Phase): boolean {
  return job.done[phase] === job.tasks[phase].length
}

export function lastPhase(job: Job): Phase {
  return job.tasks.reduce.length > 0 ? 'reduce' : 'map'
}

/** Of a pipeline, only those that have a share in its output. */
export function winnersOf({ pipeline, tasks }: Job): Winner[] {
  if (pipeline) return pipeline.steps.flatMap(({ step }) => step.record?.writers ?? [])
  return [...tasks.map, ...tasks.reduce].flatMap(({ winner }) => winner ?? [])
}

export function canPublish(job: Job): boolean {
  return (
    job.stage === 'running' &&
    isPhaseDone(job, lastPhase(job)) &&
    job.tasks.map.every(({ done, winner }) => done || winner?.files.length === 0) &&
    job.tasks.reduce.every(({ winner }) => winner?.mapVersion === job.mapVersion)
  )
}

export function acceptPlan(job: Job, { splits, reducers }: Plan): void {
  const newTasks = (length: number): Task[] => Array.from({ length }, () => ({ done: false }))
  job.stage = 'running'
  job.tasks.map = newTasks(splits.length)
  job.tasks.reduce = newTasks(reducers)
  job.tasks.plan[0].done = true
}

export function isAcceptable(job: Job, ref: TaskRef, winner: Winner): boolean {
  const isStale = ref.phase === 'reduce' && winner.mapVersion !== job.mapVersion
  return awaits(taskOf(job, ref), winner.attempt) && !isStale
}

/** Says whether finished reduces have to run again, since the map came back with other output. */
export function acceptWinner(job: Job, ref: TaskRef, winner: Winner): boolean {
  const task = taskOf(job, ref)
  const replaced = task.winner?.digest
  task.winner = winner
  task.done = true
  job.done[ref.phase]++
  if (winner.digest === undefined || winner.digest === replaced) return false

  job.mapVersion = addStamp(job.mapVersion, stampOf(ref.index, winner.digest))
  if (replaced === undefined) return false
  job.mapVersion = addStamp(job.mapVersion, STAMP_MODULUS - stampOf(ref.index, replaced))
  const stale = job.tasks.reduce.flatMap(({ done }, index) => (done ? [index] : []))
  for (const index of stale) reopen(job, { phase: 'reduce', index })
  return stale.length > 0
}

export function reopen(job: Job, ref: TaskRef): void {
  const task = taskOf(job, ref)
  task.done = false
  job.done[ref.phase]--
  if (task.winner) troubleOf(task).ended.push(task.winner.attempt)
}

/** True once for each attempt of a task that is not done: only then does its ending count. */
export function endAttempt(task: Task, attempt: AttemptId): boolean {
  if (!awaits(task, attempt)) return false
  troubleOf(task).ended.push(attempt)
  return true
}

export function admitCounters(job: Job, counters: Counters): string | undefined {
  const names = counters.map(([name]) => name).filter((name) => !name.startsWith('mrpeer.'))
  job.counterNames = [...new Set([...job.counterNames, ...names])]
  if (job.counterNames.length <= MAX_COUNTERS) return undefined
  return `The job has more than the ${MAX_COUNTERS} counters that it may; to count by key, emit and combine`
}

export function chargeLoss(job: Job, { task, reason }: Loss): string | undefined {
  const losses = ++troubleOf(taskOf(job, task)).losses
  return losses < MAX_LOSSES
    ? undefined
    : `${taskName(task)} was lost ${losses} times. The last time: ${reason}`
}

export function chargeFailure(job: Job, ref: TaskRef, failure: Failure): string | undefined {
  if (failure.permanent) return failure.message
  const trouble = troubleOf(taskOf(job, ref))
  const { skipBadRecords } = job.spec.options
  if (skipBadRecords > 0 && ref.phase !== 'plan' && narrowsDown(job, trouble, failure)) {
    if (job.skippedRecords <= skipBadRecords) return undefined
    return `More records are bad than --skip-bad-records ${skipBadRecords} allows. In ${taskName(ref)}: ${failure.message}`
  }
  if (++trouble.failures < job.spec.maxAttempts) return undefined
  const attempts = trouble.failures === 1 ? 'one attempt' : `${trouble.failures} attempts`
  return `Gave up on ${taskName(ref)} after ${attempts}: ${failure.message}`
}

/** A record is skipped once it has failed twice. A failure that brings one nearer to that is not charged. */
function narrowsDown(job: Job, trouble: Trouble, { records }: Failure): boolean {
  const skipped = new Set(trouble.skipped.map(({ id }) => id))
  const suspects = new Set(trouble.suspects)
  const news = records.filter(({ id }) => !skipped.has(id))
  for (const record of news) {
    if (suspects.delete(record.id)) {
      trouble.skipped.push(record)
      job.skippedRecords++
    } else {
      suspects.add(record.id)
    }
  }
  trouble.suspects = [...suspects]
  return news.length > 0 && suspects.size <= job.spec.options.skipBadRecords + job.spec.maxAttempts
}

function awaits({ done, trouble }: Task, attempt: AttemptId): boolean {
  return !done && !trouble?.ended.includes(attempt)
}

function troubleOf(task: Task): Trouble {
  task.trouble ??= { failures: 0, losses: 0, ended: [], suspects: [], skipped: [] }
  return task.trouble
}
