// The engine's one entry point.

import { readsFiles } from '../formats/index.ts'
import type { Outcome, Results, Task } from '../task.ts'
import { Attempt, type EngineHost } from './attempt.ts'
import { checkJob } from './definition.ts'
import { outcomeOf } from './faults.ts'
import { JobBundle } from './job-bundle.ts'
import { runMap } from './map.ts'
import { runPlan } from './plan.ts'
import { runReduce } from './reduce.ts'

export type TaskOutcome = Outcome<Results[Task['kind']]>

/** `interrupted` rejects if the process learns of a failure outside the engine's calls. */
export async function runTask(
  task: Task,
  host: EngineHost,
  interrupted: Promise<never>,
): Promise<TaskOutcome> {
  const bundle = new JobBundle(task.bundlePath)
  let attempt: Attempt | undefined
  try {
    const definition = await Promise.race([interrupted, bundle.load()])
    attempt = new Attempt(task, checkJob(definition, task.options.reducers), host)
    return { status: 'done', result: await Promise.race([interrupted, perform(task, attempt)]) }
  } catch (error) {
    attempt?.stop(error)
    return outcomeOf(error, (thrown) => bundle.framesOf(thrown))
  } finally {
    attempt?.end()
  }
}

async function perform(task: Task, attempt: Attempt): Promise<Results[Task['kind']]> {
  switch (task.kind) {
    case 'describe':
      return { readsFiles: readsFiles(attempt.job.input) }
    case 'plan':
      return runPlan(task, attempt)
    case 'map':
      return runMap(task, attempt)
    case 'reduce':
      return runReduce(task, attempt)
  }
}
