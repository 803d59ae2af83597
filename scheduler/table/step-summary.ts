// The steps of a pipeline or a query, as their user sees them.

import type { StepLabel } from '../../jobs/index.ts'
import type { Job } from './job.ts'
import type { Skew } from './skew.ts'
import { durationAt, type FilesRead, lastPhase, type RecordCounts, type Step } from './step.ts'

/** A summary is sent five times a second, and is kept for a thousand jobs. The whole list is given when asked for. */
const STEPS_LISTED = 30

export interface PhaseSummary {
  total: number
  done: number
  running: number
  attempts: number
  /** From 0 to 1, with running attempts counted in part. */
  progress: number
}

export interface TaskFigures {
  maps: PhaseSummary
  reduces: PhaseSummary
  /** A pipeline or a query has it for each step, and not as a whole. */
  skew?: Skew
}

/** Version 1 of the table kept no inputs, times or record counts, so the steps of its jobs have none. */
export interface StepSummary extends StepLabel, Partial<RecordCounts>, TaskFigures {
  /** From 1. */
  number: number
  /** A step is `remaking` when it runs again for parts that were lost, and `stopped` if its job ended before it. */
  state: 'running' | 'remaking' | 'done' | 'failed' | 'stopped'
  /** The numbers of the steps that it reads. */
  parents?: number[]
  files?: FilesRead
  checkpoint: boolean
  /** When the planner asked for it. */
  startedAt?: number
  /** From then until it first finished or its job ended. While it runs, until its latest task finished. */
  durationMs?: number
}

export interface StepsSummary {
  /** The peer that last ran its function. */
  peer?: string
  /** So far. It is more than `steps` has if only those at work and the latest are listed. */
  totalSteps: number
  steps: StepSummary[]
  /** What its function returned, as JSON. */
  returned?: string
}

/** `figures` are those of `steps`. `culprit` is the step that made the job fail. */
export function listSteps(job: Job, steps: Step[], figures: TaskFigures[], culprit?: Step): StepsSummary {
  // The culprit comes first for a place, then those at work, and then the latest.
  const rank = (at: number): number => (steps[at] === culprit ? 2 : Number(steps[at].state === 'running'))
  const listed = [...steps.keys()].sort((a, b) => rank(a) - rank(b)).slice(-STEPS_LISTED)
  return {
    peer: job.planning?.peer,
    totalSteps: steps.length,
    steps: listed.sort((a, b) => a - b).map((at) => summarizeStep(steps[at], figures[at])),
    returned: job.returned,
  }
}

export function summarizeStep(step: Step, { maps, reduces, skew }: TaskFigures): StepSummary {
  const { number, plan, state, parents, files, resultDigest, tasks, startedAt, durationMs, records } = step
  return {
    number,
    ...(plan.label ?? { name: '', source: '' }),
    state: state === 'finished' ? 'done' : resultDigest ? 'remaking' : 'running',
    parents: parents.toSorted((a, b) => a - b),
    ...(files && { files }),
    checkpoint: Boolean(resultDigest && tasks[lastPhase(step)][0]?.winner?.output?.checkpoint),
    maps,
    reduces,
    startedAt,
    durationMs,
    ...records,
    ...(skew && { skew }),
  }
}

/** What a step's summary becomes when its job ends. */
export function asEnded(summary: StepSummary, step: Step, endedAt: number, culprit?: Step): StepSummary {
  const state = step === culprit ? 'failed' : summary.state === 'done' ? 'done' : 'stopped'
  return { ...summary, state, durationMs: durationAt(step, endedAt) }
}
