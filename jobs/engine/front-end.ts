// A front end turns one kind of program into steps, and runs those steps' tasks. There are four: a plain job,
// a Streaming job, a pipeline and a query. Nothing outside the task process knows which of them a job has.

import { createHash } from 'node:crypto'
import type { Plan, Split, StepId, StepPlan, StepRequest, StepResult } from '../plan.ts'
import type { ExplainTask, MapTask, PlanTask, ReduceTask, Results } from '../task.ts'
import type { AttemptContext } from './attempt.ts'
import type { CheckedJob } from './definition.ts'
import { LostError, Refusal } from './faults.ts'

const STEP_ID_LENGTH = 32
const MAX_STEP_NAME_LENGTH = 200

/** Begins the task's attempt, once the front end knows the job whose functions the engine is to call. */
export type Begin = (job: CheckedJob) => AttemptContext

export interface FrontEnd {
  describe(): Results['describe'] | Promise<Results['describe']>
  explain(task: ExplainTask, begin: Begin): Promise<Results['explain']>
  plan(task: PlanTask, begin: Begin): Promise<Results['plan']>
  map(task: MapTask, begin: Begin): Promise<Results['map']>
  reduce(task: ReduceTask, begin: Begin): Promise<Results['reduce']>
}

/** How a step that reads only files is divided into tasks. */
export type Division = Pick<StepPlan, 'splits' | 'reducers' | 'boundaries'>

export function stepIdOf(...contents: (string | Uint8Array)[]): StepId {
  const hash = createHash('sha256')
  for (const content of contents) hash.update(content)
  return hash.digest('hex').slice(0, STEP_ID_LENGTH)
}

/** A long name keeps its end, which says what the step is for. */
export function shortStepName(name: string): string {
  return name.length > MAX_STEP_NAME_LENGTH ? `…${name.slice(-MAX_STEP_NAME_LENGTH)}` : name
}

/** Has the cluster run a step for a planner, which is not to blame if that fails. */
export function runStep({ host }: AttemptContext, request: StepRequest): Promise<StepResult> {
  return host.runStep(request).catch((error: Error) => {
    throw new LostError(`The planner could not have a step run: ${error.message}`)
  })
}

/** The id leaves out the division, which a reader or a sample may choose differently in another attempt. */
export function planOfOneStep(
  bundle: string,
  { inputs, options }: PlanTask,
  division: Division,
  operators: Uint8Array = new Uint8Array(),
): Plan {
  const id = stepIdOf(JSON.stringify([inputs, options.params]), bundle)
  const splits = options.onlyMaps ? chosenOf(division.splits, options.onlyMaps) : division.splits
  return {
    steps: [{ id, operators, reads: [], broadcasts: [], ...division, splits }],
    used: [id],
  }
}

function chosenOf(splits: Split[], chosen: number[]): Split[] {
  const absent = chosen.find((index) => index >= splits.length)
  if (absent === undefined) return splits.filter((_, index) => chosen.includes(index))
  throw new Refusal(`There is no map ${absent}: the job has ${splits.length}, numbered from 0`)
}

export function explainOneStep({ combine, reduce, partition, reducers }: CheckedJob): string[] {
  const map = ['read the input', 'map', combine && 'combine', reducers === 0 && 'write']
  const by = typeof partition === 'function' ? 'its own function' : (partition ?? 'hash')
  const last = [`merge, partitioned by ${by}`, reduce ? 'reduce' : combine && 'combine', 'write']
  return ['Step 1', phaseLine('map', map), ...(reducers === 0 ? [] : [phaseLine('reduce', last)])]
}

/** One line of `mrpeer explain`. */
export function phaseLine(phase: 'map' | 'reduce', words: unknown[]): string {
  return `  ${phase.padEnd(8)}${words.filter(Boolean).join(' → ')}`
}
