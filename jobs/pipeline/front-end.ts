import type { PipelineDefinition } from '../api/pipeline.ts'
import { Refusal } from '../engine/faults.ts'
import type { FrontEnd } from '../engine/front-end.ts'
import type { JobBundle } from '../engine/job-bundle.ts'

export function pipelineFrontEnd(_definition: PipelineDefinition, _bundle: JobBundle): FrontEnd {
  throw new Refusal('Pipelines do not make steps yet')
}
