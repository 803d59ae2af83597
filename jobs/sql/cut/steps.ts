// Turns a flow into the step that computes it.

import { Refusal } from '../../engine/faults.ts'
import { phaseLine, shortStepName, stepIdOf } from '../../engine/front-end.ts'
import { MAX_SPLITS } from '../../limits.ts'
import type { PartRef, Split, StepId, StepPlan, StepResult, StepSite } from '../../plan.ts'
import { packOperators, type Sink, type Stage, type View } from '../step.ts'
import { type Flow, type Fragment, isReduce, type ReadFeed, type ShuffleFeed } from './flow.ts'

export interface QueryStep extends Omit<StepPlan, 'id' | 'label'> {
  name: string
  /** For `mrpeer explain`. */
  lines: string[]
}

export interface FinishedStep extends StepResult {
  id: StepId
  /** What people know it by. */
  number: number
}

/** Has a step run. One that only explains gives no notes. */
export type RunStep = (step: QueryStep) => Promise<FinishedStep>

export function stepOf(flow: Flow, sink: Sink, timeZone: string): QueryStep {
  const [reduce] = isReduce(flow) ? flow.fragments : []
  const sending = (feed: ShuffleFeed): [Fragment, Sink][] =>
    feed.senders.map((sender) => [sender, { kind: 'send', routing: feed.routing }])
  const maps = reduce
    ? (reduce.feeds as ShuffleFeed[]).flatMap(sending)
    : flow.fragments.map((fragment): [Fragment, Sink] => [fragment, sink])
  const fragments = maps.map(([fragment]) => fragment)
  const feeds = fragments.flatMap((fragment) => fragment.feeds as ReadFeed[])
  const tasks = fragments.flatMap((fragment) =>
    Array.from({ length: fragment.tasks }, (_, at) => taskOf(fragment, at)),
  )
  if (tasks.length > MAX_SPLITS)
    throw new Refusal(`The query makes over ${MAX_SPLITS} splits; pass a larger --split-size`)
  const name = (reduce ? [...fragments[0].words, ...reduce.words.slice(1)] : fragments[0].words).join(' → ')
  const count = ({ tasks: number }: Fragment): string => (number === 1 ? '1 task:' : `${number} tasks:`)
  const lineOf = (phase: 'map' | 'reduce', fragment: Fragment): string =>
    phaseLine(phase, [`${count(fragment)} ${fragment.words.join(' → ')}`])
  return {
    operators: packOperators({
      timeZone,
      maps: maps.map(([fragment, own]) => stageOf(fragment, own)),
      reduce: reduce && stageOf(reduce, sink),
    }),
    splits: tasks.map(({ split }) => split),
    reads: feeds.some(({ step }) => step) ? tasks.map(({ reads }) => reads) : [],
    broadcasts: [],
    reducers: reduce?.tasks ?? 0,
    boundaries: [],
    name: shortStepName(name),
    lines: [
      ...fragments.map((fragment) => lineOf('map', fragment)),
      ...(reduce ? [lineOf('reduce', reduce)] : []),
    ],
  }
}

/** `site` is where the query stands in the user's code. */
export function planOf({ name, lines: _, ...step }: QueryStep, id: StepId, site: StepSite): StepPlan {
  return { ...step, id, label: { name, ...site } }
}

/** A hash of all that the step computes from. */
export function contentOf({ operators, splits }: QueryStep): string {
  return stepIdOf(operators, JSON.stringify(splits))
}

function stageOf({ tasks, feeds, sql, setup }: Fragment, sink: Sink): Stage {
  const views = feeds.map((feed): View => {
    const { name, input } = feed
    if ('senders' in feed)
      return { name, input, maps: feed.senders.reduce((total, sender) => total + sender.tasks, 0) }
    return {
      name,
      input,
      parts: feed.step ? { step: feed.step, byTask: feed.shares.map(({ parts }) => parts) } : undefined,
    }
  })
  return { tasks, views, setup, sql, sink }
}

function taskOf({ feeds }: Fragment, index: number): { split: Split; reads: PartRef[] } {
  const shares = (feeds as ReadFeed[]).map((feed) => ({ ...feed, ...(feed.shares[index] ?? feed.shares[0]) }))
  const refs = shares.flatMap(({ step, parts }) => parts.map((part) => ({ step: step as StepId, part })))
  return {
    split: {
      pieces: shares.flatMap(({ name, pieces }) => pieces.map((piece) => ({ ...piece, view: name }))),
      // A footer, several pieces of one file, or the lines before a bad one.
      readsAnywhere: true,
    },
    reads: [...new Map(refs.map((ref) => [`${ref.step} ${ref.part}`, ref])).values()],
  }
}
