// The front end for a `defineJob`. It makes one step, and a second only for the sake of the output's layout.

import { checkPartitionBy, defaultReducers, type Layout, readsFiles } from '../formats/index.ts'
import type { Plan, StepPlan } from '../plan.ts'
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
    const only = planOfOneStep(bundle, task, await divideJob(task, attempt))
    const [first] = only.steps
    if (!awaitsSteps) return only
    const result = await runStep(attempt, { id: first.id, plan: first, values: [] })
    checkPartitionColumns(partitionBy, result)
    const second = secondLayoutOf(job.output, result)
    if (!second) return { ...only, steps: [] }
    const layout = { partitionBy, ...second }
    if (!layout.table) return endingWith(first, layout)
    const reads = result.partBytes.map((_, part) => [{ step: first.id, part }])
    const splits = reads.map(() => ({ pieces: [] }))
    return endingWith({ ...first, splits, reads, reducers: 0, boundaries: [] }, layout)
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
function endingWith(step: StepPlan, layout: Layout): Plan {
  const operators = Buffer.from(LAYOUT_LINE + JSON.stringify(layout))
  const id = stepIdOf(step.id, operators)
  return { steps: [{ ...step, id, operators }], used: [id] }
}
