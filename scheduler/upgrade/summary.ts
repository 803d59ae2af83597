// A version 1 job's figures, counted as that version counted them, in today's summary.

import { STEP_PHASES, type StepPhase, taskName } from '../table/names.ts'
import type { PhaseSummary, StepSummary } from '../table/step-summary.ts'
import {
  addCounters,
  type EndState,
  type Figures,
  type JobSummary,
  type SkippedRecord,
} from '../table/summary.ts'
import type { Job, Pipeline, StepJob, Summary } from './format.ts'
import { winnersOf } from './tasks.ts'

const STEPS_LISTED = 30

export function summarize(job: Job): JobSummary {
  const { spec, stage, submittedAt, pipeline } = job
  return {
    id: spec.id,
    name: spec.name,
    state: stage === 'planning' && !pipeline?.steps.length ? 'queued' : 'running',
    output: spec.output,
    cleared: false,
    submittedAt,
    ...(pipeline ? summarizePipeline(pipeline) : figuresOf(job)),
  }
}

export function summarizeEnded(job: Job, state: EndState, endedAt: number, error?: string): JobSummary {
  const summary = { ...summarize(job), state, endedAt, error }
  if (state === 'succeeded') {
    // Maps lost after the last reduce had read them were done as far as the output goes.
    summary.maps.done = summary.maps.total
    for (const phase of [summary.maps, summary.reduces]) phase.progress = 1
  }
  return upgradeEnded(summary)
}

/** Version 1 left an ended pipeline's steps "running", and only its error tells which of them failed. */
export function upgradeEnded({ pipeline, ...summary }: Summary): JobSummary {
  if (!pipeline) return summary
  const steps = pipeline.steps.map((step): StepSummary => {
    const isCulprit = summary.error?.startsWith(inStep(step.number, step.name, ''))
    return { ...step, source: '', state: isCulprit ? 'failed' : step.state === 'done' ? 'done' : 'stopped' }
  })
  return { ...summary, pipeline: { ...pipeline, steps } }
}

export function inStep(number: number, name: string, error: string): string {
  return `Step ${number} (${name}): ${error}`
}

/** Of a plain job or of one step, from the winners that it has now. */
export function figuresOf(job: Job): Figures {
  const { starts, backupsWon } = job
  const skipped = skippedRecords(job)
  const counters = sumCounters(winnersOf(job))
  if (skipped.length > 0) counters.push(['mrpeer.skipped.records', skipped.length])
  return {
    maps: summarizePhase(job, 'map', starts.maps),
    reduces: summarizePhase(job, 'reduce', starts.reduces),
    backups: { started: Math.max(starts.backups, backupsWon), won: backupsWon },
    counters,
    skipped,
  }
}

function summarizePhase(job: Job, phase: StepPhase, started: number): PhaseSummary {
  const total = job.tasks[phase].length
  const isFinished = job.step !== undefined && job.stage !== 'running'
  const done = isFinished ? total : job.done[phase]
  const progress = isFinished ? 1 : total && done / total
  return { total, done, running: 0, attempts: Math.max(started, done), progress }
}

function skippedRecords({ tasks }: Job): SkippedRecord[] {
  return STEP_PHASES.flatMap((phase) =>
    tasks[phase].flatMap(({ trouble, winner }, index) =>
      (trouble?.skipped.slice(0, winner?.skipped) ?? []).map(({ id: _, ...record }) => ({
        task: taskName({ phase, index }),
        ...record,
      })),
    ),
  )
}

function summarizePipeline({ steps, peer, returned }: Pipeline): Figures & Pick<JobSummary, 'pipeline'> {
  const all = steps.map((job): Figures => {
    const figures = figuresOf(job)
    const { counters, skipped } = job.step.record ?? figures
    return { ...figures, counters, skipped }
  })
  const listed = steps
    .map((job, at) => summarizeStep(job, all[at]))
    // Those at work come first for a place, and then the latest.
    .sort((a, b) => Number(a.state !== 'done') - Number(b.state !== 'done'))
    .slice(-STEPS_LISTED)
    .sort((a, b) => a.number - b.number)
  return {
    maps: addPhases(all.map(({ maps }) => maps)),
    reduces: addPhases(all.map(({ reduces }) => reduces)),
    backups: {
      started: sum(all.map(({ backups }) => backups.started)),
      won: sum(all.map(({ backups }) => backups.won)),
    },
    counters: sumCounters(all),
    skipped: all.flatMap(({ skipped }, at) =>
      skipped.map((record) => ({ ...record, task: `step ${at + 1} ${record.task}` })),
    ),
    pipeline: { peer, totalSteps: steps.length, steps: listed, returned: returned?.json },
  }
}

function summarizeStep({ stage, step }: StepJob, { maps, reduces }: Figures): StepSummary {
  return {
    number: step.outline.step + 1,
    name: step.outline.name,
    source: '',
    state: stage !== 'running' ? 'done' : step.record ? 'remaking' : 'running',
    checkpoint: Boolean(step.record?.stored),
    maps,
    reduces,
  }
}

function sumCounters(counted: Pick<Figures, 'counters'>[]): Figures['counters'] {
  const totals = new Map<string, number>()
  for (const { counters } of counted) addCounters(totals, counters)
  return [...totals]
}

function addPhases(phases: PhaseSummary[]): PhaseSummary {
  const total = sum(phases.map((phase) => phase.total))
  return {
    total,
    done: sum(phases.map(({ done }) => done)),
    running: 0,
    attempts: sum(phases.map(({ attempts }) => attempts)),
    progress: total && sum(phases.map((phase) => phase.progress * phase.total)) / total,
  }
}

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0)
}
