import type { CheckedJob } from '../engine/definition.ts'
import { explainOneStep, type FrontEnd, planOfOneStep } from '../engine/front-end.ts'
import { operatorsOf, planStreaming } from './plan.ts'
import type { StreamingJob } from './spec.ts'
import { streamMap, streamReduce } from './task.ts'

export function streamingFrontEnd(streaming: StreamingJob, bundle: string, reducers?: number): FrontEnd {
  // Scripts do the work, so this only tells the engine that files are read and nothing is folded.
  const job: CheckedJob = { input: 'bytes', output: 'raw', reducers, map() {} }
  return {
    describe: () => ({ readsFiles: true, awaitsSteps: false, isPipeline: false }),
    explain: async () => explainOneStep(job),
    plan: async (task) => {
      const division = planStreaming(streaming, task)
      return planOfOneStep(bundle, task, division, operatorsOf(division))
    },
    map: (task, begin) => streamMap(streaming, task, begin(job)),
    reduce: (task, begin) => streamReduce(streaming, task, begin(job)),
  }
}
