// The engine's one entry point: loads a job's bundle, and gives the task to the front end for what it holds.

import { isPipeline } from '../api/pipeline.ts'
import type { Encoder } from '../closures/contract.ts'
import { show } from '../codec/index.ts'
import { fromQueryBundle } from '../sql/query.ts'
import { fromBundle } from '../streaming/spec.ts'
import type { Outcome, Results, Task } from '../task.ts'
import { AttemptContext, type EngineHost } from './attempt.ts'
import { checkJob } from './definition.ts'
import { outcomeOf, Refusal } from './faults.ts'
import type { Begin, FrontEnd } from './front-end.ts'
import { Handles } from './handles.ts'
import { JobBundle } from './job-bundle.ts'
import { hasReadTime } from './params.ts'
import { isPlainStep, plainFrontEnd } from './plain-job.ts'

export type TaskOutcome = Outcome<Results[Task['kind']]>

/** `interrupted` rejects if the process learns of a failure outside the engine's calls. */
export async function runTask(
  task: Task,
  host: EngineHost,
  interrupted: Promise<never>,
): Promise<TaskOutcome> {
  const bundle = new JobBundle(task.bundlePath, task.sideFiles)
  const handles = new Handles((trace) => bundle.siteOf(trace))
  let attempt: AttemptContext | undefined
  const begin: Begin = (job) => {
    attempt = new AttemptContext(task, job, host, handles)
    return attempt
  }
  try {
    const frontEnd = await Promise.race([interrupted, loadFrontEnd(bundle, task, handles)])
    const result = await Promise.race([interrupted, perform(frontEnd, task, begin)])
    return { status: 'done', result: attempt && 'step' in task ? withRecords(result, attempt) : result }
  } catch (error) {
    attempt?.stop(error)
    return outcomeOf(error, (thrown) => bundle.detailsOf(thrown))
  } finally {
    attempt?.end()
    handles.close()
  }
}

/** Streaming, queries and pipelines are imported late, since every task process pays for what it starts with. */
async function loadFrontEnd(bundle: JobBundle, task: Task, handles: Handles): Promise<FrontEnd> {
  const { reducers } = task.options
  const streaming = fromBundle(bundle.read())
  if (streaming) {
    const { streamingFrontEnd } = await import('../streaming/front-end.ts')
    return streamingFrontEnd(streaming, bundle.read(), reducers)
  }
  const query = fromQueryBundle(bundle.read())
  if (query) return (await import('../sql/front-end.ts')).queryFrontEnd(query)
  // Before the modules run, since they may open a pool.
  if (task.kind !== 'describe') handles.watch()
  if ('step' in task && !isPlainStep(task.step)) return loadPipeline(bundle)

  const mayPlanPipeline = bundle.carriesClosures && (task.kind === 'plan' || task.kind === 'explain')
  const encoder = mayPlanPipeline ? await bundle.loadEncoder() : undefined
  const definition = encoder ? encoder.definition : await bundle.load()
  if (!isPipeline(definition)) return plainFrontEnd(checkJob(definition, reducers), bundle.read(), task)
  if (typeof definition.pipeline !== 'function')
    throw new Refusal(`definePipeline takes a function, not ${show(definition.pipeline)}`)
  return loadPipeline(bundle, encoder)
}

function withRecords(
  result: Results[Task['kind']],
  { tally, task, readings, hotKey }: AttemptContext,
): Results['map'] {
  const records = {
    in: tally.mapRecordsIn + tally.reduceRecordsIn,
    out: tally.outputRecords + tally.keptRecords,
    ...(hotKey() && { hotKey: hotKey() }),
  }
  const complete = { ...(result as Results['map']), records }
  if (!task.options.isIncremental || hasReadTime(task.options)) return complete
  const files = task.kind === 'map' ? Object.entries(task.files) : []
  return {
    ...complete,
    isKeepable: true,
    readings: files.map(([index, file]) => [Number(index), readings?.of(file) ?? []]),
  }
}

async function loadPipeline(bundle: JobBundle, encoder?: Encoder): Promise<FrontEnd> {
  return (await import('../pipeline/front-end.ts')).pipelineFrontEnd(bundle, encoder)
}

async function perform(frontEnd: FrontEnd, task: Task, begin: Begin): Promise<Results[Task['kind']]> {
  switch (task.kind) {
    case 'describe':
      return frontEnd.describe()
    case 'explain':
      return frontEnd.explain(task, begin)
    case 'plan':
      return frontEnd.plan(task, begin)
    case 'map':
      return frontEnd.map(task, begin)
    case 'reduce':
      return frontEnd.reduce(task, begin)
  }
}
