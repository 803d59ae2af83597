// A job as its user sees it: one set of figures, which add up those of its steps.

import type { BadRecord, Counters } from '../../jobs/index.ts'
import { isInPlace, type OutputTarget } from '../files/sink.ts'
import { type Job, liveSteps, stepAt } from './job.ts'
import { STEP_PHASES, type StepPhase, taskName } from './names.ts'
import type { JobId, Run } from './spec.ts'
import { durationAt, lastPhase, type RecordCounts, type Step, winnersOf } from './step.ts'

/** A summary is sent five times a second, and is kept for a thousand jobs. */
const STEPS_LISTED = 30

export type EndState = 'succeeded' | 'failed' | 'cancelled'

export interface PhaseSummary {
  total: number
  done: number
  running: number
  attempts: number
  /** From 0 to 1, with running attempts counted in part. */
  progress: number
}

export type SkippedRecord = Omit<BadRecord, 'id'> & { task: string }

/** Version 1 of the table kept no times or record counts, so the steps of its jobs have none. */
export interface StepSummary extends Partial<RecordCounts> {
  /** From 1. */
  number: number
  name: string
  /** The `file:line` of the user's code that made it. */
  source: string
  /** A step is `remaking` when it runs again for parts that were lost, and `stopped` if its job ended before it. */
  state: 'running' | 'remaking' | 'done' | 'failed' | 'stopped'
  checkpoint: boolean
  /** When the planner asked for it. */
  startedAt?: number
  /** From then until it first finished or its job ended. While it runs, until its latest task finished. */
  durationMs?: number
  maps: PhaseSummary
  reduces: PhaseSummary
}

export interface StepsSummary {
  /** The peer that last ran its function. */
  peer?: string
  /** So far. Only those at work and the latest are listed. */
  totalSteps: number
  steps: StepSummary[]
  /** What its function returned, as JSON. */
  returned?: string
}

/** What a job and each of its steps are measured by. */
export interface Figures {
  maps: PhaseSummary
  reduces: PhaseSummary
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
export function summarize(job: Job, figuresOf: (step: Step) => Figures = loggedFigures): JobSummary {
  const { spec, submittedAt } = job
  const steps = liveSteps(job)
  const all = steps.map((step) => figuresOf(step))
  const counters = new Map<string, number>()
  for (const figures of all) addCounters(counters, figures.counters)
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
    ...(spec.isPipeline && { pipeline: listSteps(job, steps, all) }),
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
  const summary = { ...summarize(job), state, endedAt, error }
  if (state === 'succeeded') for (const phase of [summary.maps, summary.reduces]) phase.progress = 1
  for (const step of summary.pipeline?.steps ?? []) {
    step.durationMs = durationAt(stepAt(job, step.number), endedAt)
    if (step.number === culprit?.number) step.state = 'failed'
    else if (step.state !== 'done') step.state = 'stopped'
  }
  return summary
}

/** It has ended, and its staging place has been cleared. */
export function isOver({ endedAt, output, cleared }: JobSummary): boolean {
  return endedAt !== undefined && (cleared || !isInPlace(output))
}

/** What the log knows of a step. */
export function loggedFigures(step: Step, counters: Counters = sumCounters(step)): Figures {
  const { starts, backupsWon } = step
  const skipped = step.skippedRecords > 0 ? skippedRecords(step) : []
  return {
    maps: summarizePhase(step, 'map', starts.maps),
    reduces: summarizePhase(step, 'reduce', starts.reduces),
    backups: { started: Math.max(starts.backups, backupsWon), won: backupsWon },
    counters: skipped.length > 0 ? [...counters, ['mrpeer.skipped.records', skipped.length]] : counters,
    skipped,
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

function listSteps(job: Job, steps: Step[], figures: Figures[]): StepsSummary {
  // Those at work come first for a place, and then the latest.
  const isAtWork = (at: number): number => Number(steps[at].state === 'running')
  const listed = [...steps.keys()].sort((a, b) => isAtWork(a) - isAtWork(b)).slice(-STEPS_LISTED)
  return {
    peer: job.planning?.peer,
    totalSteps: steps.length,
    steps: listed.sort((a, b) => a - b).map((at) => summarizeStep(steps[at], figures[at])),
    returned: job.returned,
  }
}

function summarizeStep(step: Step, { maps, reduces }: Figures): StepSummary {
  const { number, plan, state, resultDigest, tasks, startedAt, durationMs, records } = step
  return {
    number,
    name: plan.label?.name ?? '',
    source: plan.label?.source ?? '',
    state: state === 'finished' ? 'done' : resultDigest ? 'remaking' : 'running',
    checkpoint: Boolean(resultDigest && tasks[lastPhase(step)][0]?.winner?.output?.checkpoint),
    maps,
    reduces,
    startedAt,
    durationMs,
    ...records,
  }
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
