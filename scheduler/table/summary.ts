// A job as its user sees it: one set of figures, which add up those of its steps.

import type { BadRecord, Counters } from '../../jobs/index.ts'
import { isInPlace, type OutputTarget } from '../files/sink.ts'
import { type Job, liveSteps, stepAt } from './job.ts'
import { STEP_PHASES, type StepPhase, taskName } from './names.ts'
import { type PartitionLoad, skewOf } from './skew.ts'
import type { JobId, Run } from './spec.ts'
import { type Step, winnersOf } from './step.ts'
import {
  asEnded,
  listSteps,
  type PhaseSummary,
  type StepSummary,
  type StepsSummary,
  summarizeStep,
  type TaskFigures,
} from './step-summary.ts'

export type EndState = 'succeeded' | 'failed' | 'cancelled'

export type SkippedRecord = Omit<BadRecord, 'id'> & { task: string }

/** What a job and each of its steps are measured by. */
export interface Figures extends TaskFigures {
  backups: { started: number; won: number }
  counters: Counters
  skipped: SkippedRecord[]
}

/** It is also all that the table keeps of a job that has ended. */
export interface JobSummary extends Figures {
  id: JobId
  name: string
  state: 'queued' | 'running' | EndState
  error?: string
  /** The attempt whose end made the job fail, if one did. */
  failedAttempt?: string
  /** What some of its running Streaming scripts last said of themselves with `reporter:status:`. */
  statuses?: { task: string; text: string }[]
  /** Why a job that has not ended cannot go on for now. */
  waitingFor?: string
  output: OutputTarget
  /** An ended job has left nothing in its staging place, and nothing to fetch. */
  cleared: boolean
  submittedAt: number
  endedAt?: number
  /** How many copies of task outputs have been made for a second holder, if any have. */
  outputCopies?: number
  pipeline?: StepsSummary
  /** Set for a watch or a schedule. */
  standing?: StandingSummary
  /** Set for one of their runs. `time` is that of a schedule, in epoch milliseconds. */
  run?: Pick<Run, 'of' | 'number' | 'time'>
}

export interface StandingSummary {
  /** A watch has none of these three. */
  schedule?: string
  timeZone?: string
  nextRunAt?: number
  /** How many have begun. */
  runs: number
  currentRun?: JobId
  /** The latest that has ended. */
  lastRun?: JobId
  /** When the output was last replaced. */
  succeededAt?: number
  /** How often a schedule has been so far behind that it passed over some times. */
  gaps?: number
}

/** The master passes a `figuresOf` that counts in what is running. */
export function summarize(
  job: Job,
  figuresOf: (step: Step) => Figures = loggedFigures,
  culprit?: Step,
): JobSummary {
  const { spec, submittedAt } = job
  const steps = liveSteps(job)
  const all = steps.map((step) => figuresOf(step))
  const counters = new Map<string, number>()
  for (const figures of all) addCounters(counters, figures.counters)
  const skew = spec.isPipeline ? undefined : all[0]?.skew
  const outputCopies = total(steps, ({ copies }) => copies)
  return {
    id: spec.id,
    name: spec.name,
    state: job.steps.length > 0 ? 'running' : 'queued',
    output: spec.output,
    cleared: false,
    submittedAt,
    maps: addPhases(all.map(({ maps }) => maps)),
    reduces: addPhases(all.map(({ reduces }) => reduces)),
    backups: {
      started: total(all, ({ backups }) => backups.started),
      won: total(all, ({ backups }) => backups.won),
    },
    counters: [...counters],
    skipped: all.flatMap(({ skipped }) => skipped),
    ...(spec.run && { run: { of: spec.run.of, number: spec.run.number, time: spec.run.time } }),
    ...(outputCopies > 0 && { outputCopies }),
    ...(skew && { skew }),
    ...(spec.isPipeline && { pipeline: listSteps(job, steps, all, culprit) }),
  }
}

/** `culprit` is the step that made the job fail, if one did. */
export function summarizeEnded(
  job: Job,
  state: EndState,
  endedAt: number,
  error?: string,
  culprit?: Step,
): JobSummary {
  const summary = { ...summarize(job, loggedFigures, culprit), state, endedAt, error }
  if (state === 'succeeded') for (const phase of [summary.maps, summary.reduces]) phase.progress = 1
  const { pipeline } = summary
  if (pipeline)
    pipeline.steps = pipeline.steps.map((step) => asEnded(step, stepAt(job, step.number), endedAt, culprit))
  return summary
}

/** Those that a summary leaves out too. */
export function allSteps(job: Job, figuresOf: (step: Step) => Figures = loggedFigures): StepSummary[] {
  return liveSteps(job).map((step) => summarizeStep(step, figuresOf(step)))
}

export function allEndedSteps(job: Job, endedAt: number, culprit?: Step): StepSummary[] {
  return allSteps(job).map((step) => asEnded(step, stepAt(job, step.number), endedAt, culprit))
}

/** Whether its job has steps that it does not list. */
export function omitsSteps({ pipeline }: JobSummary): boolean {
  return pipeline !== undefined && pipeline.steps.length < pipeline.totalSteps
}

/** It has ended, and its staging place has been cleared. */
export function isOver({ endedAt, output, cleared }: JobSummary): boolean {
  return endedAt !== undefined && (cleared || !isInPlace(output))
}

/** What the log knows of a step. */
export function loggedFigures(
  step: Step,
  counters: Counters = sumCounters(step),
  running?: Map<number, PartitionLoad>,
): Figures {
  const { starts, backupsWon } = step
  const skipped = step.skippedRecords > 0 ? skippedRecords(step) : []
  return {
    maps: summarizePhase(step, 'map', starts.maps),
    reduces: summarizePhase(step, 'reduce', starts.reduces),
    backups: { started: Math.max(starts.backups, backupsWon), won: backupsWon },
    counters: skipped.length > 0 ? [...counters, ['mrpeer.skipped.records', skipped.length]] : counters,
    skipped,
    skew: skewOf(step, running),
  }
}

export function addCounters(
  totals: Map<string, number>,
  counters: Iterable<Counters[number]>,
  sign: 1 | -1 = 1,
): void {
  for (const [name, value] of counters) totals.set(name, (totals.get(name) ?? 0) + sign * value)
}

/** Summed in task order, so that even fractions come out the same however the tasks ran. */
function sumCounters(step: Step): Counters {
  const totals = new Map<string, number>()
  for (const winner of winnersOf(step)) addCounters(totals, winner.counters)
  return [...totals]
}

function summarizePhase(step: Step, phase: StepPhase, started: number): PhaseSummary {
  const { length } = step.tasks[phase]
  // What a finished step has lost since then matters only once something needs it.
  const done = step.state === 'finished' ? length : step.done[phase]
  // A master may die between starting an attempt and logging that it did.
  return {
    total: length,
    done,
    running: 0,
    attempts: Math.max(started, done),
    progress: length && done / length,
  }
}

function skippedRecords({ number, plan, tasks }: Step): SkippedRecord[] {
  return STEP_PHASES.flatMap((phase) =>
    tasks[phase].flatMap(({ trouble, winner }, index) =>
      (trouble?.skipped.slice(0, winner?.skipped) ?? []).map(({ id: _, ...record }) => ({
        task: (plan.label ? `step ${number} ` : '') + taskName({ phase, index }),
        ...record,
      })),
    ),
  )
}

function addPhases(phases: PhaseSummary[]): PhaseSummary {
  const tasks = total(phases, (phase) => phase.total)
  return {
    total: tasks,
    done: total(phases, ({ done }) => done),
    running: total(phases, ({ running }) => running),
    attempts: total(phases, ({ attempts }) => attempts),
    progress: tasks && total(phases, (phase) => phase.progress * phase.total) / tasks,
  }
}

function total<Item>(items: Item[], amountOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0)
}
