// Refuses a job that cannot run as a filter, before any input is read.

import { isPipeline } from '../api/pipeline.ts'
import { type CheckedJob, checkJob } from '../engine/definition.ts'
import { SpecError } from '../formats/errors.ts'
import { specFor } from '../formats/file-formats.ts'
import { readsFiles } from '../formats/index.ts'
import type { FileSpec } from '../formats/spec.ts'
import { hadoop } from './hadoop.ts'

const USE_MRPEER = 'run it with mrpeer run or submit'

/** The format of stdin. */
export function inputFormat(
  { input }: CheckedJob,
  file: string,
  params: Readonly<Record<string, string>>,
): FileSpec {
  if (!readsFiles(input)) throw new SpecError(`A job with its own reader does not read stdin; ${USE_MRPEER}`)
  const spec = specFor(input, file, params)
  if (hadoop.attempt) checkIsLines(spec)
  return spec
}

function checkIsLines(spec: FileSpec): void {
  const format = typeof spec === 'string' ? spec : spec.format
  if (['file', 'json', 'pairs', 'fixed'].includes(format)) {
    throw new SpecError(
      `Hadoop gives a mapper the lines of a split, which '${format}' cannot read; ${USE_MRPEER}`,
    )
  }
  const hasHeader =
    spec === 'csv' || (typeof spec === 'object' && spec.format === 'csv' && spec.options.header !== false)
  if (!hasHeader || hadoop.inputStart === 0) return
  throw new SpecError(
    `This split of ${hadoop.inputFile} starts at byte ${hadoop.inputStart}, and so has no CSV header; ` +
      'keep files whole with -D mapreduce.input.fileinputformat.split.minsize=9223372036854775807',
  )
}

export function checkFilterable(phase: 'map' | 'reduce', definition: unknown): CheckedJob {
  if (isPipeline(definition))
    throw new SpecError(`A pipeline is many jobs, and a filter is half of one; ${USE_MRPEER}`)
  const job = checkJob(definition)
  if (phase === 'reduce' && job.reducers === 0) {
    throw new SpecError('The job has 0 reducers, and so no reduce; `pipe map` writes its output')
  }
  if (hadoop.attempt && (job.output === 'pairs' || job.output === 'raw')) {
    throw new SpecError(
      `Hadoop takes output as lines, which would damage '${job.output}'; use output: 'jsonl'`,
    )
  }
  if (hadoop.reducers > 1) checkPartitioning(job)
  return job
}

function checkPartitioning({ partition, groupBy }: CheckedJob): void {
  if (partition) {
    throw new SpecError(
      "Hadoop chooses each key's part, and cannot use the job's partition; pass -numReduceTasks 1, or drop partition",
    )
  }
  const goesByGroup =
    hadoop.partitioner.endsWith('KeyFieldBasedPartitioner') &&
    /^-k ?1,1$/.test(hadoop.partitionerOptions ?? '')
  if (groupBy === undefined || hadoop.keyFields === 1 || goesByGroup) return
  throw new SpecError(
    'Hadoop would spread a group over several reducers; pass -D mapreduce.partition.keypartitioner.options=-k1,1 ' +
      'and -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner',
  )
}
