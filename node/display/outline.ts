// Which of a job's steps are shown, and what is said of them. The command and the page both go by this.

import type { StepReport } from '../client/types.ts'
import { foldLoops, type Loop, placeOf } from './loops.ts'

export type OutlineRow = StepRow | LoopRow | LaterRow

interface Row {
  /** How many loops it is within. */
  depth: number
  /** The steps that it stands for. */
  steps: StepReport[]
}

export interface StepRow extends Row {
  kind: 'step'
  step: StepReport
  isSlowest: boolean
  /** Within a loop: how many steps its line has made in all, and how long they took. */
  inAll?: { count: number; ms: number }
}

/** It stands for the rounds before the one that is shown below it. */
export interface LoopRow extends Row {
  kind: 'loop'
  loop: Loop
  round: number
}

/** The rounds after the one that is shown. */
export interface LaterRow extends Row {
  kind: 'later'
  rounds: number
}

/** Of each loop it shows one round: the one with the first of the `wanted` steps that it has, or else with its notable step. */
export function outlineOf(steps: StepReport[], nowMs: number, wanted: number[] = []): OutlineRow[] {
  const slowest = steps.length > 1 ? slowestOf(steps, nowMs) : undefined
  const totals = new Map<string, { count: number; ms: number }>()
  for (const step of steps) {
    const { count, ms } = totals.get(placeOf(step)) ?? { count: 0, ms: 0 }
    totals.set(placeOf(step), { count: count + 1, ms: ms + stepMs(step, nowMs) })
  }

  function stepRow(step: StepReport, depth: number): StepRow {
    const total = totals.get(placeOf(step))
    const inAll = depth > 0 && total && total.count > 1 ? total : undefined
    const isSlowest = step === slowest && stepMs(step, nowMs) > 0
    return { kind: 'step', depth, steps: [step], step, isSlowest, inAll }
  }

  function loopRows(loop: Loop, depth: number): OutlineRow[] {
    const has = (some: StepReport[], number: number): boolean => some.some((step) => step.number === number)
    const shown = wanted.find((number) => has(loop.steps, number)) ?? notableOf(loop.steps, nowMs).number
    const round = loop.rounds.findIndex((own) => has(own, shown))
    const later = loop.rounds.slice(round + 1)
    const rows: OutlineRow[] = [
      { kind: 'loop', depth, steps: loop.rounds.slice(0, round).flat(), loop, round },
      ...rowsOf(loop.rounds[round], depth + 1),
    ]
    if (later.length > 0) rows.push({ kind: 'later', depth, steps: later.flat(), rounds: later.length })
    return rows
  }

  function rowsOf(some: StepReport[], depth: number): OutlineRow[] {
    return foldLoops(some).flatMap((item) =>
      'rounds' in item ? loopRows(item, depth) : stepRow(item, depth),
    )
  }
  return rowsOf(steps, 0)
}

/** The one that failed, or else the first that has not finished, or else the slowest. */
export function notableOf(steps: StepReport[], nowMs: number): StepReport {
  return (
    steps.find(({ state }) => state === 'failed') ??
    steps.find(({ state }) => state !== 'done') ??
    slowestOf(steps, nowMs)
  )
}

function slowestOf(steps: StepReport[], nowMs: number): StepReport {
  return steps.reduce((a, b) => (stepMs(b, nowMs) > stepMs(a, nowMs) ? b : a))
}

/** A step's own duration grows only as its tasks finish, so one that runs is timed by the clock. */
export function stepMs({ state, startedAt, durationMs = 0 }: StepReport, nowMs: number): number {
  return state === 'running' ? Math.max(durationMs, nowMs - (startedAt ?? nowMs)) : durationMs
}

/** A task's records are counted when it finishes. Until one has, a count of 0 would say that the step read nothing. */
export function hasCounts({ state, recordsIn, maps }: StepReport): boolean {
  return recordsIn !== undefined && (recordsIn > 0 || maps.done > 0 || state === 'done')
}

/** From the first one's start to the last one's end, since they may have run side by side. */
export function spanMs(steps: StepReport[], nowMs: number): number {
  const ends = steps.map((step) => (step.startedAt ?? 0) + stepMs(step, nowMs))
  return Math.max(...ends) - (steps[0].startedAt ?? 0)
}
