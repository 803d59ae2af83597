// The entries that the log holds about jobs.

import type { Failure, StepId } from '../../jobs/index.ts'
import type { Extent, Rejection } from '../../storage/index.ts'
import type { Timings } from '../history/span.ts'
import type { AttemptId, TaskRef } from './names.ts'
import type { JobId, JobSpec, Run } from './spec.ts'
import type { StandingSpec } from './standing.ts'
import type { PlannedStep, Starts } from './step.ts'
import type { Winner, WorkerId } from './task.ts'

interface AboutAttempt {
  task: TaskRef
  attempt: AttemptId
}

/** An attempt that was running, one holder of a finished attempt's output, or else all that it made. */
export interface Loss extends AboutAttempt {
  reason: string
  /** The peer that no longer serves the output. */
  holder?: string
  /** The holder dropped it to stay within its budget, which is not counted against the task. */
  isEviction?: true
}

/** A worker that has taken a copy of a finished attempt's output. */
export interface NewHolder extends AboutAttempt {
  holder: WorkerId
}

interface FromPlanner {
  attempt: AttemptId
  epoch: number
  /** Those that the table has already are passed over. */
  steps: PlannedStep[]
}

export type JobEvent =
  | { type: 'submitted'; spec: JobSpec }
  | { type: 'submitted-standing'; spec: StandingSpec }
  /**
   * A run of a standing job, whose owner is opened in this `era`. With an `error`, it fails at once. `followsGap` says that
   * its schedule has passed over some times.
   */
  | {
      type: 'run'
      spec: Omit<JobSpec, 'owner'> & { run: Run }
      era: string
      error?: string
      followsGap?: boolean
    }
  /** Only for the figures: dispatch does not wait for it. */
  | { type: 'started'; starts: [step: number, Starts][]; latest?: AttemptId }
  /** The planner waits for these steps. `stepsAsked` counts all that its attempt has asked for. */
  | ({ type: 'asked'; peer: string; slots: number; stepsAsked: number } & FromPlanner)
  /** The planner has ended, and the job consists of the `used` steps. */
  | ({ type: 'planned'; used: StepId[]; returned?: string } & FromPlanner)
  | { type: 'completed'; task: TaskRef; winner: Winner; backup: boolean }
  | ({ type: 'failed'; failure: Failure } & AboutAttempt)
  | { type: 'copied'; copies: NewHolder[] }
  | { type: 'lost'; losses: Loss[] }
  /** Fixes the winners. Output bound for the store appears with this very entry. */
  | { type: 'publishing' }
  | { type: 'published' }
  | { type: 'aborted'; error: string }
  | { type: 'cancelled' }
  /** Nothing of an ended job is left, in its staging folder or waiting to be fetched. */
  | { type: 'cleared' }
  /** These two are about no job. An upload takes hold of kept chunks, so that they stay until its job is submitted. */
  | { type: 'uploads-held'; owner: string; extents: Extent[] }
  | { type: 'uploads-dropped'; blocks: string[] }

/** It carries its time, because the table has no clock. */
export type TableCommand = JobEvent & {
  job: JobId
  atMs: number
  timings?: Timings
}

export type CommandOf<Type extends JobEvent['type']> = TableCommand & { type: Type }

/** What came of an entry. */
export interface Effects {
  refusal?: Rejection
  /** Tasks that were done, and are not any more. */
  reopened?: TaskRef[]
  /** The run that was cancelled with its standing job. */
  endedRun?: JobId
}
