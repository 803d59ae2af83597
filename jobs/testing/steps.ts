// Runs a pipeline's steps in memory, with the engine's own operations and aggregations. Every shuffle makes one part.

import PQueue from 'p-queue'
import type { Context } from '../api/index.ts'
import type { AttemptContext } from '../engine/attempt.ts'
import { NoteWriter } from '../engine/notes.ts'
import { partlyCombined } from '../engine/shuffle/merge.ts'
import type { Pair, PairSource } from '../engine/shuffle/pair.ts'
import type { RecordBatch } from '../formats/index.ts'
import type { FinishedStep } from '../pipeline/datasets/origin.ts'
import { snapshotOf } from '../pipeline/datasets/snapshot.ts'
import { checkKeyTypes } from '../pipeline/key-types.ts'
import type { Aggregation, Branch, Input, StepDraft } from '../pipeline/step.ts'
import { jobFor, mayWait } from '../pipeline/tasks/aggregations.ts'
import { Lookups } from '../pipeline/tasks/lookups.ts'
import { fuse } from '../pipeline/tasks/operations.ts'
import { itemOf } from '../pipeline/tasks/parts.ts'
import { heldBatch } from '../pipeline/tasks/step-task.ts'
import { attemptAt, batchOf, inKeyOrder, mapAll, reduceAll, sourceOf } from './phases.ts'
import type { TestOptions } from './types.ts'

export const MEMORY_BYTES = 2 ** 28

/** The files that a `read` picks. */
type PickFiles = (from: string) => [name: string, records: unknown[]][]

export class MemorySteps {
  readonly counters = new Map<string, number>()
  /** The parts of each step that has finished. A step's id is its index. */
  private readonly parts: Pair[][][] = []
  /** Attempts take turns, since each would take the others' timers for work that it had left behind, and wait. */
  private readonly attempts = new PQueue({ concurrency: 1 })

  constructor(
    private readonly pick: PickFiles,
    private readonly options: TestOptions,
  ) {}

  async run(step: StepDraft): Promise<FinishedStep> {
    const note = new NoteWriter()
    // One part needs no boundaries, and the step that samples them would count every item twice.
    const parts = step.aggregation.kind === 'sample' ? [] : await this.compute(step, note)
    if (step.destination.kind === 'collect') for (const pair of parts.flat()) note.add('items', pair.value())
    const written = note.finish()
    const result = {
      id: String(this.parts.push(parts) - 1),
      partBytes: parts.map((pairs) => pairs.reduce((total, { valueEnd }) => total + valueEnd, 0)),
      notes: written ? [written] : [],
    }
    checkKeyTypes(step.flow, result)
    return result
  }

  private async compute(step: StepDraft, note: NoteWriter): Promise<Pair[][]> {
    const outputs: Pair[][] = []
    for (const branch of step.flow) {
      const { input } = branch
      const maps = input.kind === 'kept' ? input.partBytes.length : input.kind === 'from' ? input.parts : 1
      for (let part = 0; part < maps; part++)
        outputs.push(await this.map(step, branch, part, outputs.length, note))
    }
    if (step.reducers === 0) return outputs
    const { pairs } = await this.attempt('reduce', step.aggregation, 0, (attempt) =>
      reduceAll(partlyCombined(inKeyOrder(outputs.flat()), attempt), attempt),
    )
    return [pairs]
  }

  private async map(
    { flow, aggregation }: StepDraft,
    branch: Branch,
    part: number,
    index: number,
    note: NoteWriter,
  ): Promise<Pair[]> {
    const batches = await this.batchesOf(branch.input, part)
    const open = (step: string, at: number): PairSource => sourceOf(this.parts[Number(step)][at])
    return this.attempt('map', aggregation, index, async (attempt) => {
      const { job } = attempt
      const ownMap = job.map.bind(job)
      const lookups = new Lookups(open, part, attempt)
      function* fused(ctx: Context): Iterable<RecordBatch> {
        job.map = fuse(branch, part, { map: ownMap }, mayWait(aggregation), ctx, lookups)
        yield* batches
        // The fused `map` holds the `ctx`, which would look like work that can still emit.
        job.map = ownMap
      }
      const { pairs } = await mapAll(fused, attempt)
      lookups.noteKeyTypes(flow, note)
      return pairs
    })
  }

  /** Each task has its own copy of the items, as it would in its own process, since a function may change them. */
  private async batchesOf(input: Input, part: number): Promise<RecordBatch[]> {
    switch (input.kind) {
      case 'read':
        return this.pick(input.from).map(([name, records]) => batchOf(snapshotOf(records).copy, name))
      case 'kept':
        return [
          batchOf(
            this.parts[Number(input.step)][part].map((pair) => itemOf(pair, input.shape)),
            input.site,
          ),
        ]
      case 'from':
        return [await heldBatch({ ...input, items: snapshotOf(input.items).copy }, part)]
      case 'once':
        return [await heldBatch(input, part)]
    }
  }

  private async attempt<Result>(
    kind: 'map' | 'reduce',
    aggregation: Aggregation,
    index: number,
    work: (attempt: AttemptContext) => Promise<Result>,
  ): Promise<Result> {
    const job = jobFor(aggregation, MEMORY_BYTES, index)
    const attempt = attemptAt(kind, { ...job, input: 'lines', output: 'text' }, this.options)
    job.joinAttempt?.(attempt)
    try {
      return await this.attempts.add(() => work(attempt))
    } finally {
      attempt.end()
      for (const [name, count] of attempt.tally.users)
        this.counters.set(name, (this.counters.get(name) ?? 0) + count)
    }
  }
}
