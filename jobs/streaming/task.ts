// The map and reduce tasks of a Hadoop Streaming job.

import { readdirSync, rmSync } from 'node:fs'
import type { AttemptContext } from '../engine/attempt.ts'
import { Refusal } from '../engine/faults.ts'
import { withHotKeyReported } from '../engine/shuffle/key-sampler.ts'
import { mergeSegments } from '../engine/shuffle/merge.ts'
import type { PairSource } from '../engine/shuffle/pair.ts'
import type { MapOutputFile, MapTask, ReduceTask, Results } from '../task.ts'
import { aggregatedLines, aggregatePartly } from './aggregate/aggregate.ts'
import { readPiece } from './input.ts'
import { type Blocks, rejoined } from './lines.ts'
import { writePart } from './part.ts'
import { ScriptContext } from './script/context.ts'
import { pieceOf } from './script/environment.ts'
import { Script } from './script/script.ts'
import { LINE_KEYS, linesOf, Sorter } from './shuffle/pairs.ts'
import type { Cut, StreamingJob } from './spec.ts'

export async function streamMap(
  job: StreamingJob,
  task: MapTask,
  attempt: AttemptContext,
): Promise<Results['map']> {
  const { tally } = attempt
  const context = await ScriptContext.open(job, task, attempt)
  const { lines, cut } = mapped(job, task, context)
  if (task.reducers === 0) {
    await writePart(rejoined(lines, cut, job.output.joiner), task.index, job.output, attempt)
    tally.mapRecordsOut = tally.outputRecords
    return finish(context)
  }

  const combines = job.combiner !== undefined || job.reducer === 'aggregate'
  const sorter = new Sorter(job, combines ? 1 : task.reducers, attempt)
  await sorter.addLines(lines, cut)
  tally.mapRecordsOut = sorter.count
  const output = combines ? await combined(sorter.finish(), job, task, context) : sorter.finish()
  return { ...(await finish(context)), output }
}

export async function streamReduce(
  job: StreamingJob,
  task: ReduceTask,
  attempt: AttemptContext,
): Promise<Results['reduce']> {
  const { tally } = attempt
  const context = await ScriptContext.open(job, task, attempt)
  const segments = task.segments.map((segment, index) => ({ ...segment, index }))
  for (const { length } of segments) tally.shuffleBytes += length
  const { pairs: merged, fraction } = mergeSegments(segments, attempt)
  const pairs = withHotKeyReported(merged, LINE_KEYS, attempt)
  attempt.fraction = fraction
  // Hadoop drops whatever a reducer writes when it has no input, and many scripts print a bogus last line then.
  await writePart(tally.shuffleBytes > 0 ? reduced(pairs, job, context) : [], task.index, job.output, attempt)
  return finish(context)
}

function mapped(job: StreamingJob, task: MapTask, context: ScriptContext): { lines: Blocks; cut: Cut } {
  const { attempt } = context
  const { mapper, inputCut, map } = job
  const piece = pieceOf(task)
  attempt.fraction = () => attempt.tally.mapBytesIn / Math.max(piece.end - piece.start, 1)
  const records = readPiece(task, piece, job.delimiter, attempt)
  if (!mapper) return { lines: records, cut: inputCut ?? map.cut }
  const input = inputCut ? rejoined(records, inputCut, map.joiner) : records
  return { lines: new Script('mapper', mapper, context).run(input), cut: map.cut }
}

/** One combiner sees all of a map's output, where Hadoop starts one for each partition of each spill. */
async function combined(
  { path, regionBytes: [length] }: MapOutputFile,
  job: StreamingJob,
  task: MapTask,
  context: ScriptContext,
): Promise<MapOutputFile> {
  const { attempt } = context
  const { pairs } = mergeSegments([{ path, offset: 0, length }], attempt)
  const sorter = new Sorter(job, task.reducers, attempt)
  if (!job.combiner) aggregatePartly(pairs, sorter)
  else if (length > 0) {
    const lines = new Script('combiner', job.combiner, context).run(linesOf(pairs, job.reduce.joiner))
    await sorter.addLines(lines, job.reduce.cut)
  }
  attempt.tally.spilledBytes += length
  rmSync(path)
  return sorter.finish()
}

function reduced(pairs: PairSource, job: StreamingJob, context: ScriptContext): Blocks {
  const { reducer, reduce, output } = job
  if (!reducer) return linesOf(pairs, output.joiner)
  if (reducer === 'aggregate') return aggregatedLines(pairs, output.joiner)
  const lines = new Script('reducer', reducer, context).run(linesOf(pairs, reduce.joiner))
  return rejoined(lines, reduce.cut, output.joiner)
}

async function finish(context: ScriptContext): Promise<Results['reduce']> {
  const { tally, output } = context.attempt
  context.checkSharedFiles()
  await context.clear()
  const files = output.files()
  const stray = readdirSync(output.path()).find((name) => !files.includes(name))
  if (stray)
    throw new Refusal(`${stray} in mapreduce_task_output_dir is not a plain file; write only those there`)
  return { counters: tally.entries(), files }
}
