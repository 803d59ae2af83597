// The front end for a `defineJob`. It makes one step, and a second only for the sake of the output's layout.

import { checkPartitionBy, defaultReducers, type Layout, readsFiles } from '../formats/index.ts'
import type { Plan, StepPlan } from '../plan.ts'
import { recipeOf, recipeOfProgram } from '../reuse/recipe.ts'
import type { MapTask, PlanTask, ReduceTask, Results, Task } from '../task.ts'
import type { AttemptContext } from './attempt.ts'
import type { CheckedJob } from './definition.ts'
import { explainOneStep, type FrontEnd, planOfOneStep, runStep, stepIdOf } from './front-end.ts'
import { fileEnds, type MapEnds, runMap } from './map.ts'
import { NoteWriter } from './notes.ts'
import {
  checkPartitionColumns,
  needsSecondStep,
  openOutput,
  runSecondStep,
  secondLayoutOf,
} from './output/layout.ts'
import { divideJob } from './plan.ts'
import { runReduce } from './reduce.ts'

/** The first step has no operators. Those of a second are this line, and then the layout as JSON. */
const LAYOUT_LINE = 'layout\n'

export function isPlainStep({ operators }: MapTask['step']): boolean {
  return (
    operators.length === 0 ||
    Buffer.from(operators.subarray(0, LAYOUT_LINE.length)).toString() === LAYOUT_LINE
  )
}

export function plainFrontEnd(job: CheckedJob, bundle: string, { options }: Task): FrontEnd {
  const { partitionBy = [] } = options
  checkPartitionBy(partitionBy)
  const isSurveyed = needsSecondStep(job.output, job.reducers ?? defaultReducers(job.output))
  const awaitsSteps = isSurveyed || job.output === 'jsonl' || partitionBy.length > 0

  async function plan(task: PlanTask, attempt: AttemptContext): Promise<Plan> {
    const { choices } = attempt
    const program = choices && (await recipeOfProgram(bundle, attempt))
    const withRecipes = (step: StepPlan): StepPlan => {
      if (!choices) return step
      const recipe = recipeOf(program, Buffer.from(step.operators).toString())
      // Nothing shows whether the data behind a reader's own split has changed.
      const maps = step.splits.map((split) => ('pieces' in split ? recipe : null))
      return { ...step, reuse: { maps, reduce: recipe, folder: '', choices: choices.take() } }
    }
    const endingWith = (step: StepPlan): Plan => ({ steps: [withRecipes(step)], used: [step.id] })

    const [first] = planOfOneStep(bundle, task, await divideJob(task, attempt, program)).steps
    if (!awaitsSteps) return endingWith(first)
    const result = await runStep(attempt, { id: first.id, plan: withRecipes(first), values: [] })
    checkPartitionColumns(partitionBy, result)
    const second = secondLayoutOf(job.output, result)
    if (!second) return { steps: [], used: [first.id] }
    const layout = { partitionBy, ...second }
    if (!layout.table) return endingWith(withLayout(first, layout))
    const reads = result.partBytes.map((_, part) => [{ step: first.id, part }])
    const splits = reads.map(() => ({ pieces: [] }))
    return endingWith(withLayout({ ...first, splits, reads, reducers: 0, boundaries: [] }, layout))
  }

  async function run(task: MapTask | ReduceTask, attempt: AttemptContext): Promise<Results['map']> {
    const json = Buffer.from(task.step.operators.subarray(LAYOUT_LINE.length)).toString()
    const layout: Layout = json ? JSON.parse(json) : { partitionBy }
    if (layout.table && task.kind === 'map') return runSecondStep(task, layout, attempt)
    const note = new NoteWriter()
    const output: MapEnds['output'] = (ctx) => openOutput(task, layout, note, attempt, ctx)
    const result = await (task.kind === 'map'
      ? runMap(task, attempt, { ...fileEnds(task, attempt), output })
      : runReduce(task, attempt, output))
    return { ...result, note: note.finish() }
  }

  return {
    describe: () => ({ readsFiles: readsFiles(job.input), awaitsSteps, isPipeline: false }),
    explain: async () => explainOneStep(job),
    plan: (task, begin) => plan(task, begin(job)),
    map: (task, begin) => run(task, begin(job)),
    reduce: (task, begin) => run(task, begin(job)),
  }
}

/** The first step stays a part of the job only if this one reads it. */
function withLayout(step: StepPlan, layout: Layout): StepPlan {
  const operators = Buffer.from(LAYOUT_LINE + JSON.stringify(layout))
  return { ...step, id: stepIdOf(step.id, operators), operators }
}
