// A job in the task table: a planner, and the graph of steps that it has asked for.

import type { PartRef, StepId } from '../../jobs/index.ts'
import type { OutputShare } from '../files/sink.ts'
import { type AttemptId, STEP_PHASES, type TaskRef } from './names.ts'
import type { JobSpec } from './spec.ts'
import {
  createStep,
  digestResult,
  type FilesRead,
  isComplete,
  isPhaseDone,
  lastPhase,
  type PlannedStep,
  type Step,
  taskIn,
  winnersOf,
} from './step.ts'
import { newTask, setStatus, type TaskRecord, type Winner } from './task.ts'

const FILES_NAMED = 2

/** A job that has not ended, as plain data, so that a snapshot is the thing itself. */
export interface Job {
  spec: JobSpec
  submittedAt: number
  planner: TaskRecord
  /** Grows when a result that the planner may have heard is taken back. Its attempts of earlier epochs are void. */
  epoch: number
  /** Absent until the planner has asked for a step. */
  planning?: PlannerProgress
  /** What the planner returned, as JSON. */
  returned?: string
  /** Every step that it has had, at its number less one. */
  steps: Step[]
  /** The numbers of those that are not discarded, and of those that are running. */
  numbers: Record<StepId, number>
  running: number[]
  /** The latest attempt that its steps' `starts` include. */
  latestCounted?: AttemptId
  /** Of the user's own counters. */
  counterNames: string[]
  /** The winners are fixed, and a master may already have moved their files into place. */
  isPublishing: boolean
}

export interface PlannerProgress {
  /** The latest attempt that asked for a step, and where it ran. */
  attempt: AttemptId
  peer: string
  /** What the steps that this attempt asked for have handed to it. */
  noteBytes: number
  /** The cluster's size as the first attempt saw it. Later ones are told the same, so that they make the same steps. */
  slots: number
  /** The most steps that one attempt has asked for. */
  stepsReached: number
}

export function createJob(spec: JobSpec, submittedAt: number): Job {
  return {
    spec,
    submittedAt,
    planner: newTask(),
    epoch: 0,
    steps: [],
    numbers: {},
    running: [],
    counterNames: [],
    isPublishing: false,
  }
}

export function stepAt(job: Job, number: number): Step {
  return job.steps[number - 1]
}

export function findStep(job: Job, id: StepId): Step | undefined {
  return Object.hasOwn(job.numbers, id) ? stepAt(job, job.numbers[id]) : undefined
}

export function liveSteps(job: Job): Step[] {
  return job.steps.filter(({ state }) => state !== 'discarded')
}

export function taskOf(job: Job, ref: TaskRef): TaskRecord {
  return ref.phase === 'plan' ? job.planner : taskIn(stepAt(job, ref.step), ref)
}

/** Unlike `taskOf`, it takes a task that the job does not have, as after a takeover that lost its step. */
export function isWinner(job: Job, ref: TaskRef, attempt: AttemptId): boolean {
  return ref.step <= job.steps.length && taskOf(job, ref)?.winner?.attempt === attempt
}

/** The maps and reduces whose winners count. */
export function* finishedTasks(job: Job): Iterable<{ task: TaskRef; winner: Winner }> {
  for (const { number, tasks } of liveSteps(job)) {
    for (const phase of STEP_PHASES) {
      for (const [index, { status, winner }] of tasks[phase].entries())
        if (status !== 'pending' && winner) yield { task: { step: number, phase, index }, winner }
    }
  }
}

export function canPublish(job: Job): boolean {
  return job.planner.status === 'done' && job.running.length === 0
}

export function outputShares(job: Job): OutputShare[] {
  return liveSteps(job)
    .flatMap(winnersOf)
    .filter(({ files }) => files.length > 0)
}

/** Each of these parts, and each part of the broadcast steps, with the task that makes it. */
export function makersFor(
  job: Job,
  { reads, broadcasts }: { reads: PartRef[]; broadcasts: StepId[] },
): [PartRef, TaskRef][] {
  const whole = broadcasts.flatMap((step) => {
    const parent = findStep(job, step) as Step
    return parent.tasks[lastPhase(parent)].map((_, part) => ({ step, part }))
  })
  return [...reads, ...whole].map((ref) => {
    const parent = findStep(job, ref.step) as Step
    return [ref, { step: parent.number, phase: lastPhase(parent), index: ref.part }]
  })
}

/** Its maps wait while a step that they read is running. */
export function awaitsParents(job: Job, { parents }: Step): boolean {
  return parents.some((parent) => stepAt(job, parent).state === 'running')
}

/** Gives nothing if the plan reads a file or a part that the job does not have. */
export function addStep(job: Job, plan: PlannedStep, askedBy: AttemptId, atMs: number): Step | undefined {
  const parents = new Set<Step>()
  for (const { step, part } of [
    ...plan.reads.flat(),
    ...plan.broadcasts.map((step) => ({ step, part: -1 })),
  ]) {
    const parent = findStep(job, step)
    if (!parent || part >= parent.tasks[lastPhase(parent)].length) return undefined
    parents.add(parent)
  }
  const pieces = plan.splits.flatMap((split) => ('pieces' in split ? split.pieces : []))
  const files = [...new Set(pieces.map(({ file }) => job.spec.files[file]))]
  if (!files.every(Boolean)) return undefined
  const step = createStep(job.steps.length + 1, plan, [...parents], askedBy, atMs)
  if (plan.label && files.length > 0) step.files = describeFiles(files, job.spec)
  job.steps.push(step)
  job.numbers[plan.id] = step.number
  job.running.push(step.number)
  finishIfComplete(job, step)
  return step
}

function describeFiles(read: JobSpec['files'], { hasPublicInputs }: JobSpec): FilesRead {
  return {
    count: read.length,
    bytes: read.reduce((total, { size }) => total + size, 0),
    names: hasPublicInputs ? read.slice(0, FILES_NAMED).map(({ name }) => name) : [],
  }
}

/**
 * A step that was made again may come back different, as random data would. Then nothing that was made from
 * the old result or decided on it may stay: the steps that read it go, and the planner starts over.
 */
export function finishIfComplete(job: Job, step: Step): void {
  if (!isComplete(step)) return
  const before = step.resultDigest
  step.resultDigest = digestResult(step)
  setState(job, step, 'finished')
  if (before === undefined || before === step.resultDigest) return

  const tainted = new Set([step.number])
  for (const later of liveSteps(job)) {
    if (!later.parents.some((parent) => tainted.has(parent))) continue
    tainted.add(later.number)
    setState(job, later, 'discarded')
  }
  job.epoch++
  job.returned = undefined
  if (job.planner.status === 'done') setStatus(job.planner, 'pending')
}

/** Keeps the steps that the planner's last attempt used, and discards those that only earlier ones asked for. */
export function finishPlanning(job: Job, used: StepId[], returned: string | undefined): void {
  const kept = new Set(used.map((id) => job.numbers[id]))
  // From the last, since a step reads only earlier ones.
  for (const step of liveSteps(job).reverse()) {
    if (kept.has(step.number)) for (const parent of step.parents) kept.add(parent)
    else setState(job, step, 'discarded')
  }
  job.returned = returned
  setStatus(job.planner, 'done')
}

/**
 * The one way in which lost data comes back: every step that lacks a part which a running step has yet to
 * read runs again, and so on up the lineage.
 */
export function wakeParents(job: Job): void {
  // The list grows as it is walked.
  for (const number of job.running) {
    const reader = stepAt(job, number)
    for (const parent of reader.parents.map((each) => stepAt(job, each)))
      if (parent.state === 'finished' && isMissed(parent, reader)) setState(job, parent, 'running')
  }
}

export function isMissed(parent: Step, reader: Step): boolean {
  if (isPhaseDone(parent, lastPhase(parent)) || isPhaseDone(reader, 'map')) return false
  const { id } = parent.plan
  if (reader.plan.broadcasts.includes(id)) return true
  const makers = parent.tasks[lastPhase(parent)]
  return reader.plan.reads.some(
    (parts, map) =>
      reader.tasks.map[map].status !== 'done' &&
      parts.some(({ step, part }) => step === id && makers[part].status !== 'done'),
  )
}

export function setState(job: Job, step: Step, state: Step['state']): void {
  if (step.state === state) return
  if (step.state === 'running') job.running.splice(job.running.indexOf(step.number), 1)
  if (state === 'running') job.running.push(step.number)
  if (state === 'discarded') delete job.numbers[step.plan.id]
  step.state = state
}
