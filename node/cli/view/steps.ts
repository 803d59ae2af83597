// A job's steps as lines of text.

import { basename } from 'node:path'
import type { JobReport, StepReport } from '../../client/types.ts'
import {
  hasCounts,
  type LoopRow,
  type OutlineRow,
  outlineOf,
  type StepRow,
  spanMs,
  stepMs,
} from '../../display/outline.ts'
import { describeSkew } from '../../display/skew.ts'
import { describeInputs, type Phrase } from '../../display/step-inputs.ts'
import { safeLine } from '../terminal.ts'
import { formatDuration, plural, table } from './format.ts'

export function stepLines({ steps, totalSteps }: NonNullable<JobReport['pipeline']>, now: number): string[] {
  const rows = outlineOf(steps, now)
  const figures = table(rows.flatMap((row) => (row.kind === 'step' ? [cellsOf(row, now)] : [])))
  const linesOf = (row: OutlineRow): string[] => {
    if (row.kind === 'loop') return [loopLine(row, now)]
    if (row.kind === 'later') return [`${plural(row.rounds, 'later round')}, which --json lists`]
    return [figures.shift() as string, ...detailsOf(row).map((line) => `   ${safeLine(line)}`)]
  }
  return [
    ...(totalSteps > steps.length ? [`  ${plural(totalSteps - steps.length, 'other step')} not listed`] : []),
    ...rows.flatMap((row) => linesOf(row).map((line) => `  ${'| '.repeat(row.depth)}${line}`)),
  ]
}

function loopLine({ loop: { steps, rounds }, round }: LoopRow, now: number): string {
  const time = (some: StepReport[]): string => formatDuration(spanMs(some, now))
  const numbers = `steps ${steps[0].number} to ${steps[steps.length - 1].number}`
  return `Loop of ${rounds.length} rounds, ${numbers}, ${time(steps)}. Round ${round + 1}, ${time(rounds[round])}:`
}

function cellsOf({ step, isSlowest }: StepRow, now: number): (string | number)[] {
  const { number, name, source, state, checkpoint, startedAt, maps, reduces } = step
  const counted = (count: number | undefined, label: string): string =>
    count === undefined || !hasCounts(step) ? '' : `${count} ${label}`
  return [
    number,
    checkpoint && state === 'done' ? 'checkpoint' : state,
    startedAt === undefined ? '' : formatDuration(stepMs(step, now)),
    `${maps.done}/${maps.total} maps`,
    reduces.total > 0 ? `${reduces.done}/${reduces.total} reduces` : '',
    counted(step.recordsIn, 'in'),
    counted(step.recordsOut, 'out'),
    counted(step.largestTaskRecordsIn, 'in largest task'),
    basename(source),
    isSlowest ? `${name} (slowest)` : name,
  ]
}

function detailsOf({ step, inAll }: StepRow): string[] {
  const facts = [
    describeInputs(step).map(textOf).join(''),
    inAll && `${formatDuration(inAll.ms)} in all ${inAll.count} runs`,
    step.code && `code: ${step.code}`,
  ]
  return [facts.filter(Boolean).join('; '), step.skew ? describeSkew(step.skew, step) : ''].filter(Boolean)
}

function textOf(phrase: Phrase): string {
  if (typeof phrase === 'string') return phrase
  return 'file' in phrase ? phrase.file : `step ${phrase.step}`
}
