// Version 1's rules for a pipeline: a turn of its function adds steps, and a finished step calls for a turn.
// Which steps run, rest or are dropped matters to a replay, because that decides which entries count.

import type { JobId } from '../table/spec.ts'
import type { CommandOf, Pipeline, PipelineJob, StepJob, Task, Turn, Winner } from './format.ts'
import { figuresOf } from './summary.ts'
import { acceptPlan, createJob, isPhaseDone, lastPhase, winnersOf } from './tasks.ts'

const MAX_REWINDS = 30
const MAX_NOTE_MIB = 16
/** A released step is dropped once this many steps have finished without reading it. */
const UNREAD_STEPS = 4

export function newPipeline(): Pipeline {
  return { era: 0, results: [], seen: -1, steps: [], jobsMade: 0 }
}

/** A turn that was repeated, overtaken or based on results since taken back is passed over. */
export function acceptTurn(root: PipelineJob, { basis, turn, peer }: CommandOf<'turned'>): void {
  const { pipeline } = root
  if (basis.era !== pipeline.era || basis.seen <= pipeline.seen || basis.asked !== pipeline.steps.length)
    return
  Object.assign(pipeline, { seen: basis.seen, returned: turn.returned, peer })
  for (const plan of turn.steps) pipeline.steps.push(newStep(root, plan))
  for (const step of turn.released) pipeline.steps[step].step.isReleased = true
  delete root.tasks.plan[0].trouble
  wakeSources(pipeline)
  dropUnread(root)
  callForTurn(root)
}

export function admitNote(
  { steps }: Pipeline,
  { step }: StepJob,
  winner: Winner,
  replaced?: Winner,
): string | undefined {
  if (step.record || !(winner.note ?? replaced?.note)) return undefined
  step.noteBytes += (winner.note?.length ?? 0) - (replaced?.note?.length ?? 0)
  if (steps.reduce((total, each) => total + each.step.noteBytes, 0) <= MAX_NOTE_MIB * 2 ** 20)
    return undefined
  return `The pipeline collects more than ${MAX_NOTE_MIB} MiB in all; write or join what is large, and collect only summaries`
}

export function finishStep(root: PipelineJob, job: StepJob): string | undefined {
  const { pipeline } = root
  const { step } = job
  const parts = job.tasks[lastPhase(job)].flatMap(({ winner }) => winner?.part ?? [])
  const digests = parts.map(({ digest }) => digest)
  if (step.record && String(step.record.digests) !== String(digests)) {
    const error = rewind(pipeline, job, 'it gives other items each time that it is made')
    if (error) return error
  }
  job.stage = 'resting'
  if (!step.record) {
    const { counters, skipped } = figuresOf(job)
    const stored = parts.flatMap((part) => part.stored ?? [])
    step.record = {
      digests,
      counters,
      skipped,
      writers: winnersOf(job).filter(({ files }) => files.length > 0),
    }
    if (stored.length > 0 && stored.length === parts.length) step.record.stored = stored
    pipeline.results.push({ step: step.outline.step })
  }
  for (const source of step.sources) pipeline.steps[source].step.readAt = pipeline.results.length
  dropUnread(root)
  callForTurn(root)
  return undefined
}

/** Runs a finished step again, because the store has lost its share of the output. */
export function redoStep(root: PipelineJob, job: StepJob, reason: string): string | undefined {
  const { pipeline } = root
  const error = rewind(pipeline, job, reason)
  job.step.noteBytes = 0
  pipeline.steps[job.step.outline.step] = { ...dropped(root, job), stage: 'running' }
  wakeSources(pipeline)
  callForTurn(root)
  return error
}

/** Sets running every step that lacks a part which a running step has yet to read. */
export function wakeSources({ steps }: Pipeline): void {
  // From the last, since a step reads only earlier ones.
  for (const reader of steps.toReversed()) {
    if (reader.stage !== 'running') continue
    for (const source of reader.step.sources)
      if (isMissed(steps[source], reader)) steps[source].stage = 'running'
  }
}

function isMissed(source: StepJob, reader: StepJob): boolean {
  if (source.step.record?.stored || isPhaseDone(source, lastPhase(source)) || isPhaseDone(reader, 'map'))
    return false
  const { step } = source.step.outline
  if (reader.step.broadcasts.includes(step)) return true
  const makers = source.tasks[lastPhase(source)]
  return reader.step.reads.some(
    (parts, map) =>
      !reader.tasks.map[map].done && parts.some((ref) => ref.step === step && !makers[ref.part].done),
  )
}

/** Takes back a step's result, and every step that the function asked for once it had seen it. */
function rewind(pipeline: Pipeline, { step }: StepJob, reason: string): string | undefined {
  const number = step.outline.step
  const position = pipeline.results.findIndex((result) => result.step === number)
  pipeline.steps = pipeline.steps.filter((other) => other.step.askedAfter <= position)
  pipeline.results = pipeline.results.filter(
    (result) => result.step !== number && result.step < pipeline.steps.length,
  )
  pipeline.seen = Math.min(pipeline.seen, position)
  pipeline.returned = undefined
  for (const other of pipeline.steps) delete other.step.isReleased
  step.record = undefined
  return ++pipeline.era > MAX_REWINDS ? `it had to be done over ${MAX_REWINDS} times; ${reason}` : undefined
}

function dropUnread(root: PipelineJob): void {
  const { steps, results } = root.pipeline
  const inUse = new Set(steps.flatMap(({ stage, step }) => (stage === 'running' ? step.sources : [])))
  for (const [at, job] of steps.entries()) {
    const { sink, readAt = 0, isReleased } = job.step
    if (job.stage !== 'resting' || inUse.has(at)) continue
    if (sink !== 'keep' || (isReleased && results.length - readAt >= UNREAD_STEPS))
      steps[at] = dropped(root, job)
  }
}

/** The same step with nothing done, under a new id. */
function dropped(root: PipelineJob, job: StepJob): StepJob {
  const undone = ({ trouble }: Task): Task => ({ done: false, trouble })
  return {
    ...job,
    spec: { ...job.spec, id: nextId(root, job.step.outline.step) },
    stage: 'dropped',
    tasks: { plan: [{ done: true }], map: job.tasks.map.map(undone), reduce: job.tasks.reduce.map(undone) },
    done: { plan: 0, map: 0, reduce: 0 },
    starts: { ...job.starts },
    mapVersion: 0,
  }
}

function callForTurn(root: PipelineJob): void {
  const { seen, results, returned } = root.pipeline
  root.tasks.plan[0].done = seen === results.length
  root.stage = returned ? 'running' : 'planning'
}

function newStep(root: PipelineJob, { plan, ...step }: Turn['steps'][number]): StepJob {
  const job = createJob({ ...root.spec, id: nextId(root, step.outline.step) }, root.submittedAt)
  acceptPlan(job, plan)
  const sources = [...new Set([...step.reads.flat().map((ref) => ref.step), ...step.broadcasts])]
  return { ...job, step: { ...step, sources, noteBytes: 0 } }
}

function nextId({ spec, pipeline }: PipelineJob, step: number): JobId {
  return `${spec.id}.${step + 1}.${pipeline.jobsMade++}`
}
