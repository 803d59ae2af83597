// A map or reduce task of a step: the engine's own, with the step's inputs and destination in place of files.

import { mkdirSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import type { Context } from '../../api/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import type { CheckedJob } from '../../engine/definition.ts'
import type { Begin } from '../../engine/front-end.ts'
import { accessTo, runMap } from '../../engine/map.ts'
import { NoteWriter } from '../../engine/notes.ts'
import { KeptPart } from '../../engine/output/kept.ts'
import { runSecondStep } from '../../engine/output/layout.ts'
import { stepFolder } from '../../engine/output/names.ts'
import type { Output } from '../../engine/output/part.ts'
import { runReduce } from '../../engine/reduce.ts'
import { type RecordBatch, readSplit } from '../../formats/index.ts'
import { NOTICES } from '../../formats/notices.ts'
import { BUILT_IN_COUNTER_PREFIX } from '../../limits.ts'
import { sizeOf } from '../../plan.ts'
import type { MapTask, ReduceTask, Results } from '../../task.ts'
import { type Branch, type Input, isJoin, type Kept, type Operators } from '../step.ts'
import { type AggregatingJob, jobFor, mayWait } from './aggregations.ts'
import { HotKeys } from './hot-keys.ts'
import { Lookups } from './lookups.ts'
import { fuse } from './operations.ts'
import { collecting, writing } from './outputs.ts'
import { Parts } from './parts.ts'

export class StepTask {
  readonly attempt: AttemptContext
  private readonly ownJob: AggregatingJob
  /** The engine's job, whose `map` takes a branch's operations in too. */
  private readonly job: CheckedJob
  private readonly note = new NoteWriter()

  constructor(
    private readonly operators: Operators,
    { index, options }: MapTask | ReduceTask,
    begin: Begin,
  ) {
    const { aggregation, destination } = operators
    this.ownJob = jobFor(aggregation, options.memoryBytes, index)
    const output = destination.kind === 'write' ? destination.format : 'text'
    this.job = { ...this.ownJob, input: 'lines', output }
    this.attempt = begin(this.job)
    this.ownJob.joinAttempt?.(this.attempt)
  }

  async map(task: MapTask, branchMaps: number[]): Promise<Results['map']> {
    const { attempt } = this
    const { aggregation, destination } = this.operators
    if (destination.kind === 'write' && destination.layout.table)
      return this.complete(task, await runSecondStep(task, destination.layout, attempt))
    const [branch, part] = this.branchOf(task.index, branchMaps)
    const { input } = branch
    const hotKeys =
      aggregation.kind === 'partition' && task.reducers > 1 ? new HotKeys(task.reducers) : undefined
    const parts = new Parts(task.parts, part, attempt)
    const lookups = new Lookups((step, at) => parts.open(step, at), part, attempt)
    const result = await runMap(task, attempt, {
      inputBytes: input.kind === 'kept' ? input.partBytes[part] : sizeOf(task.split),
      batches: (ctx) => {
        // A job's functions share one `this`, on which its `setup` may have left something.
        const job = mayWait(aggregation) ? { map: this.ownJob.map.bind(this.job) } : this.ownJob
        this.job.map = fuse(branch, part, job, mayWait(aggregation), ctx, lookups)
        const batches =
          input.kind === 'kept' ? parts.batches(input) : batchesOf(input, part, task, attempt, ctx)
        // The check of a join's key types has to see every key.
        return this.unfuseAfter(branch.operations.some(isJoin) ? batches : this.untilEnough(batches))
      },
      partitioner: hotKeys && ((pair) => hotKeys.partition(pair)),
      output: (ctx, jobCtx) => this.openOutput(task, ctx, jobCtx),
    }).finally(this.ownJob.untilIdle)
    lookups.noteKeyTypes(this.operators.flow, this.note)
    for (const key of hotKeys?.keys() ?? []) this.note.add('hot keys', key)
    return this.complete(task, result)
  }

  async reduce(task: ReduceTask): Promise<Results['reduce']> {
    return this.complete(
      task,
      await runReduce(task, this.attempt, (ctx, jobCtx) => this.openOutput(task, ctx, jobCtx)),
    )
  }

  private async *untilEnough(batches: AsyncIterable<RecordBatch>): AsyncGenerator<RecordBatch> {
    for await (const batch of batches) {
      yield batch
      if (this.ownJob.hasEnough?.()) return
    }
  }

  /** The fused `map` holds the `ctx`, which would look like work of the job's that can still emit. */
  private async *unfuseAfter(batches: AsyncIterable<RecordBatch>): AsyncGenerator<RecordBatch> {
    yield* batches
    this.job.map = this.ownJob.map
  }

  /** The branch that a map reads, and its number among that branch's maps. */
  private branchOf(index: number, branchMaps: number[]): [Branch, number] {
    let [at, part] = [0, index]
    while (part >= branchMaps[at]) part -= branchMaps[at++]
    return [this.operators.flow[at], part]
  }

  private openOutput(task: MapTask | ReduceTask, ctx: Context, jobCtx: Context): Output | Promise<Output> {
    const { destination } = this.operators
    if (destination.kind === 'write') return writing(destination, task, this.note, this.attempt, ctx, jobCtx)
    return destination.kind === 'collect' ? collecting(this.note) : new KeptPart(this.attempt)
  }

  /** Adds the note to the engine's result, and moves its files to the step's folder. */
  private complete(
    { outputDir, step }: MapTask | ReduceTask,
    { counters, files, ...rest }: Results['map'],
  ): Results['map'] {
    const { aggregation, destination } = this.operators
    const folder = destination.kind === 'write' ? destination.folder : stepFolder(step.number)
    // The step after a sample maps the same items, so the sample's own counters and side outputs would be doubles.
    const isSample = aggregation.kind === 'sample'
    return {
      ...rest,
      counters: isSample ? counters.filter(([name]) => measuresWork(name)) : counters,
      files: isSample ? [] : moveInto(folder, files, outputDir),
      note: this.note.finish(),
    }
  }
}

async function* batchesOf(
  input: Exclude<Input, Kept>,
  part: number,
  task: MapTask,
  attempt: AttemptContext,
  ctx: Context,
): AsyncGenerator<RecordBatch> {
  if (input.kind === 'read') {
    const isEmpty = 'pieces' in task.split && task.split.pieces.length === 0
    if (!isEmpty) yield* readSplit(input.format, task.split, accessTo(task.files, attempt), ctx)
    return
  }
  yield await heldBatch(input, part)
}

/** One task's share of the items that travel in the step itself. */
export async function heldBatch(
  input: Extract<Input, { kind: 'from' | 'once' }>,
  part: number,
): Promise<RecordBatch> {
  const [all, parts] = input.kind === 'from' ? [input.items, input.parts] : [[await input.make()], 1]
  const [start, end] = [part, part + 1].map((border) => Math.floor((all.length * border) / parts))
  return {
    file: `p.${input.kind}`,
    count: end - start,
    record: (at) => all[start + at],
    offset: (at) => start + at,
    inputBytes: 0,
  }
}

function measuresWork(counter: string): boolean {
  return (
    counter.startsWith(BUILT_IN_COUNTER_PREFIX) && !(counter.slice(BUILT_IN_COUNTER_PREFIX.length) in NOTICES)
  )
}

function moveInto(folder: string, files: string[], dir: string): string[] {
  if (folder === '' || files.length === 0) return files
  mkdirSync(join(dir, folder))
  for (const name of new Set(files.map((file) => file.split('/')[0])))
    renameSync(join(dir, name), join(dir, folder, name))
  return files.map((file) => `${folder}/${file}`)
}
