// The engine's way into a pipeline. Its function runs only in the planner; tasks decode their step.

import { readFileSync } from 'node:fs'
import type { Encoder } from '../closures/contract.ts'
import type { CheckedJob } from '../engine/definition.ts'
import type { Refusal } from '../engine/faults.ts'
import type { Begin, FrontEnd } from '../engine/front-end.ts'
import type { JobBundle } from '../engine/job-bundle.ts'
import { isQueryStep } from '../sql/step.ts'
import type { MapTask, ReduceTask } from '../task.ts'
import { standInsFor } from './datasets/handle.ts'
import { explain } from './planner/explain.ts'
import { planPipeline } from './planner/plan-task.ts'
import { type Operators, unpackOperators } from './step.ts'
import { StepTask } from './tasks/step-task.ts'

/** The planner's attempt calls no job's functions. */
const NO_JOB: CheckedJob = { input: 'lines', output: 'text', map() {} }

/** `loaded` is given if the job's modules have run already, so that they do not run twice. */
export function pipelineFrontEnd(bundle: JobBundle, loaded?: Encoder): FrontEnd {
  const encoder = async (): Promise<Encoder> => loaded ?? bundle.loadEncoder()
  return {
    describe: () => ({ readsFiles: true, awaitsSteps: true, isPipeline: true }),
    explain: async (task, begin) => explain(await encoder(), task, begin(NO_JOB)),
    plan: async (task, begin) => planPipeline(await encoder(), task, begin(NO_JOB)),
    map: async (task, begin) =>
      isQueryStep(task.step.operators)
        ? (await queryTasks()).map(task, begin)
        : (await loadStep(bundle, task, begin)).map(task, unpackOperators(task.step.operators).branchMaps),
    reduce: async (task, begin) =>
      isQueryStep(task.step.operators)
        ? (await queryTasks()).reduce(task, begin)
        : (await loadStep(bundle, task, begin)).reduce(task),
  }
}

/** Imported late, so that a pipeline with no query never loads DuckDB. */
async function queryTasks(): Promise<Pick<FrontEnd, 'map' | 'reduce'>> {
  return (await import('../sql/front-end.ts')).queryTasks
}

async function loadStep(bundle: JobBundle, task: MapTask | ReduceTask, begin: Begin): Promise<StepTask> {
  const decoder = await bundle.loadDecoder()
  const valuePaths = new Map(task.step.values)
  let step: StepTask | undefined
  // Stopping the attempt keeps a `catch` in the user's code from turning a refusal into a wrong answer.
  const onRefusal = (refusal: Refusal): void => step?.attempt.stop(refusal)
  const operators = decoder.decode(unpackOperators(task.step.operators).encoded, {
    readValue: (hash) => readFileSync(valuePaths.get(hash) as string),
    externals: standInsFor(task, onRefusal),
    aliases: task.sideFiles,
    onRefusal,
  })
  step = new StepTask(operators as Operators, task, begin)
  return step
}
