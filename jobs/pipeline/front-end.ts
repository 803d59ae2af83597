// The engine's way into a pipeline. Its function runs only in the planner; tasks decode their step.

import { readFileSync } from 'node:fs'
import type { PipelineDefinition } from '../api/pipeline.ts'
import { show } from '../codec/index.ts'
import type { Job } from '../engine/definition.ts'
import { Refusal } from '../engine/faults.ts'
import type { Begin, FrontEnd } from '../engine/front-end.ts'
import type { JobBundle } from '../engine/job-bundle.ts'
import type { MapTask, ReduceTask } from '../task.ts'
import { standInsFor } from './datasets/handle.ts'
import { explain } from './planner/explain.ts'
import { planPipeline } from './planner/plan-task.ts'
import type { Program } from './planner/planner.ts'
import { type Operators, unpackOperators } from './step.ts'
import { StepTask } from './tasks/step-task.ts'

/** The planner's attempt calls no job's functions. */
const NO_JOB: Job = { input: 'lines', output: 'text', map() {} }

export function pipelineFrontEnd(bundle: JobBundle): FrontEnd {
  return {
    describe: () => ({ readsFiles: true, awaitsSteps: true }),
    explain: async (task, begin) => explain(await loadProgram(bundle), task, begin(NO_JOB)),
    plan: async (task, begin) => planPipeline(await loadProgram(bundle), task, begin(NO_JOB)),
    map: async (task, begin) =>
      (await loadStep(bundle, task, begin)).map(task, unpackOperators(task.step.operators).branchMaps),
    reduce: async (task, begin) => (await loadStep(bundle, task, begin)).reduce(task),
  }
}

async function loadProgram(bundle: JobBundle): Promise<Program> {
  const encoder = await bundle.loadEncoder()
  const definition = encoder.definition as PipelineDefinition
  if (typeof definition.pipeline !== 'function')
    throw new Refusal(`definePipeline takes a function, not ${show(definition.pipeline)}`)
  return { pipeline: (p) => definition.pipeline(p), encoder, siteOf: (error) => bundle.siteOf(error) }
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
  step = new StepTask(operators as Operators, task.options.memoryBytes, begin)
  return step
}
