// The engine's way into SQL. DuckDB is loaded with this module, and so only by the tasks of a query.

import type { AttemptContext } from '../engine/attempt.ts'
import type { CheckedJob } from '../engine/definition.ts'
import { type FrontEnd, runStep, stepIdOf } from '../engine/front-end.ts'
import { TIME_PARAM } from '../engine/params.ts'
import { checkPartitionBy } from '../formats/index.ts'
import type { Plan, StepId, StepPlan } from '../plan.ts'
import type { ExplainTask, PlanTask } from '../task.ts'
import { contentOf, planOf, type QueryStep, type RunStep } from './cut/steps.ts'
import { explained, planQuery } from './planner.ts'
import type { Query } from './query.ts'
import { pathsOf } from './script/read.ts'
import { openTable } from './tables/open.ts'
import { runQueryTask } from './task/run.ts'

/** No function of the user's is called. */
const NO_JOB: CheckedJob = { input: 'lines', output: 'text', map() {} }

/** A query's tasks are the same whether it is a job of its own or a part of a pipeline. */
export const queryTasks: Pick<FrontEnd, 'map' | 'reduce'> = {
  map: (task, begin) => runQueryTask(task, begin(NO_JOB)),
  reduce: (task, begin) => runQueryTask(task, begin(NO_JOB)),
}

export function queryFrontEnd(query: Query): FrontEnd {
  return {
    ...queryTasks,
    describe: async () => ({
      readsFiles: true,
      awaitsSteps: true,
      isPipeline: true,
      paths: await pathsOf(query),
    }),
    explain: (task, begin) => explained((run) => planJob(query, task, begin(NO_JOB), run)),
    plan: (task, begin) => plan(query, task, begin(NO_JOB)),
  }
}

async function plan(query: Query, task: PlanTask, attempt: AttemptContext): Promise<Plan> {
  const used: StepId[] = []
  // Numbered, so that two steps that call random() alike are still two.
  const next = (step: QueryStep): StepPlan => {
    used.push(stepIdOf(`${contentOf(step)} ${used.length}`))
    return planOf(step, used[used.length - 1], { source: query.source })
  }
  const last = await planJob(query, task, attempt, async (step) => {
    const planned = next(step)
    const { id } = planned
    const result = await runStep(attempt, {
      id,
      plan: task.knownSteps.includes(id) ? undefined : planned,
      values: [],
    })
    return { ...result, id, number: used.length }
  })
  return { steps: [next(last)], used }
}

function planJob(
  query: Query,
  task: PlanTask | ExplainTask,
  attempt: AttemptContext,
  run: RunStep,
): Promise<QueryStep> {
  const { inputs, files, options } = task
  checkPartitionBy(options.partitionBy ?? [])
  const isLeftToUs =
    options.splitBytes === undefined && options.reducers === undefined && !options.isIncremental
  // The bundle is the same for all of a schedule's runs.
  const time = options.params.filter(([name]) => options.isScheduled && name === TIME_PARAM)
  const filesOf = (path: string): number[] => {
    const input = inputs.indexOf(path)
    return files.flatMap((file, index) => (file.input === input ? index : []))
  }
  return planQuery({
    script: { ...query, params: [...new Map([...query.params, ...time])] },
    task,
    attempt,
    sink: { kind: 'output', format: query.format },
    isExplained: query.isExplained,
    threads: isLeftToUs ? query.localSlots : undefined,
    openTable: (spec, around) => openTable(spec, spec.paths.flatMap(filesOf), around),
    runStep: run,
  })
}
