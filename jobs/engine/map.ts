// A map task: the records of a split go through `map`, and into the shuffle or straight to a part.

import type { Context } from '../api/index.ts'
import { show } from '../codec/index.ts'
import { type InputAccess, type RecordBatch, readSplit } from '../formats/index.ts'
import { sizeOf } from '../plan.ts'
import type { MapTask, Results } from '../task.ts'
import type { AttemptContext } from './attempt.ts'
import { type CallSeries, Calls } from './calls.ts'
import type { Wiring } from './context.ts'
import { type CheckedJob, isAsync } from './definition.ts'
import { LostError } from './faults.ts'
import type { Output } from './output/part.ts'
import { Collector } from './shuffle/collector.ts'
import { type Partitioner, partitionerFor } from './shuffle/partition.ts'
import { repartition } from './shuffle/repartition.ts'
import type { Suspect } from './trace.ts'

/** Where a map's records come from and where its pairs go, which a pipeline's step chooses for itself. */
export interface MapEnds {
  inputBytes: number
  batches(ctx: Context): AsyncIterable<RecordBatch>
  partitioner?: Partitioner
  /** For a job with no reduce. */
  output(ctx: Context, jobCtx: Context): Output | Promise<Output>
}

export function fileEnds(task: MapTask, attempt: AttemptContext): Omit<MapEnds, 'output'> {
  return {
    inputBytes: sizeOf(task.split),
    batches: (ctx) => readSplit(attempt.job.input, task.split, accessTo(task.files, attempt), ctx),
  }
}

export async function runMap(task: MapTask, attempt: AttemptContext, ends: MapEnds): Promise<Results['map']> {
  const { job, tally } = attempt
  const calls = new Calls(attempt)
  attempt.fraction = () => (ends.inputBytes > 0 ? tally.mapBytesIn / ends.inputBytes : 0)

  const mapSplit = async (): Promise<void> => {
    const mapper = new Mapper(job, calls, `m${task.index}`)
    for await (const batch of ends.batches(calls.jobCtx)) {
      await mapper.map(batch)
      tally.mapRecordsIn += batch.count
      tally.mapBytesIn += batch.inputBytes
      attempt.tick()
    }
  }

  if (task.reducers === 0) {
    const part = await ends.output(calls.ctx, calls.jobCtx)
    await calls.between(part, mapSplit)
    await part.finish()
    tally.mapRecordsOut += tally.outputRecords
    tally.keptRecords = part.keptRecords ?? 0
    return { counters: tally.entries(), files: attempt.output.files(), output: part.kept }
  }

  const partitionsLater = isAsync(job.partition) && task.reducers > 1
  const count = partitionsLater ? 1 : task.reducers
  const partitioner = ends.partitioner ?? partitionerFor(job, count, task.boundaries)
  const collector = new Collector(attempt, count, partitioner)
  await calls.between(collector, mapSplit)
  const output = partitionsLater
    ? await repartition(collector.finish(), task.reducers, attempt)
    : collector.finishForShuffle()
  return { counters: tally.entries(), files: attempt.output.files(), output }
}

export function accessTo(
  files: InputAccess['files'],
  { task, host, tally, readings }: AttemptContext,
): InputAccess {
  return {
    files,
    readings,
    encoding: task.options.encoding,
    notice: tally.notice,
    stage: (file, position, length) =>
      host.stage(file, position, length).catch((error: Error) => {
        throw new LostError(`${files[file].name} is out of reach: ${error.message}`)
      }),
  }
}

/** Calls `map` on the records of one split, a batch at a time. */
export class Mapper implements CallSeries {
  private readonly wiring: Wiring
  private batch!: RecordBatch
  private recordsBefore = 0

  constructor(
    private readonly job: CheckedJob,
    private readonly calls: Calls,
    private readonly splitName: string,
  ) {
    this.wiring = calls.wiring
  }

  async map(batch: RecordBatch): Promise<void> {
    this.batch = batch
    this.wiring.batch = batch
    this.wiring.index = -1
    await this.calls.run(this)
    this.wiring.batch = undefined
    this.recordsBefore += batch.count
  }

  advance(): boolean {
    return ++this.wiring.index < this.batch.count
  }

  call(): unknown {
    return this.job.map(this.batch.record(this.wiring.index), this.calls.jobCtx)
  }

  suspect(isTracing = false): Suspect {
    const { batch, index } = this.wiring
    const { file, offset } = this.calls.ctx
    const suspect = { id: `${this.splitName}:${this.recordsBefore + index}`, file, offset }
    const identity = batch?.identity?.(index)
    if (identity && 'key' in identity) return { ...suspect, key: show(identity.key) }
    return identity && !isTracing ? { ...suspect, item: show(identity.item) } : suspect
  }
}
