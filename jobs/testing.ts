// Runs a job or a pipeline on records in memory, for its author's unit tests.

import type { JobDefinition, Key } from './api/index.ts'
import { isPipeline, type PipelineDefinition } from './api/pipeline.ts'
import { show } from './codec/index.ts'
import { checkJob } from './engine/definition.ts'
import { JobError, Refusal } from './engine/faults.ts'
import { partlyCombined } from './engine/shuffle/merge.ts'
import type { InputSpec } from './formats/spec.ts'
import { attemptAt, batchOf, inKeyOrder, mapAll, reduceAll } from './testing/phases.ts'
import { TestPlanner } from './testing/planner.ts'
import type { PipelineTestResult, TestOptions, TestRecords, TestResult } from './testing/types.ts'

export type { PipelineTestResult, TestOptions, TestRecords, TestResult }

/** Rejects with whatever the job throws. */
export async function testJob<Input extends InputSpec, K extends Key, V, Item = never, Split = unknown>(
  definition: JobDefinition<Input, K, V, Item, Split>,
  records: Iterable<Parameters<typeof definition.map>[0]>,
  options: TestOptions = {},
): Promise<TestResult> {
  const job = checkJob(definition)
  const map = attemptAt('map', job, options)
  const reduce = attemptAt('reduce', job, options)
  try {
    let output = await mapAll(() => [batchOf([...records], options.file ?? 'input')], map)
    if (job.reducers !== 0) output = await reduceAll(partlyCombined(inKeyOrder(output.pairs), map), reduce)
    for (const [name, total] of reduce.tally.users) map.tally.add(name, total)
    return {
      pairs: output.pairs.map((pair) => [pair.key(), pair.value()]),
      counters: Object.fromEntries(map.tally.users),
    }
  } catch (error) {
    throw error instanceof JobError ? error.cause : error
  } finally {
    map.end()
    reduce.end()
  }
}

/** Rejects with whatever the pipeline or one of its functions throws. */
export async function testPipeline(
  definition: PipelineDefinition,
  records: TestRecords = [],
  options: TestOptions = {},
): Promise<PipelineTestResult> {
  if (!isPipeline(definition))
    throw new Refusal(
      `testPipeline takes what definePipeline gives, not ${show(definition)}; testJob tests a job`,
    )
  try {
    return await new TestPlanner(records, options).test(definition)
  } catch (error) {
    throw error instanceof JobError ? error.cause : error
  }
}
