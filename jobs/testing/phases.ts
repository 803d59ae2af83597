// The map and reduce phases, on lists in memory. Keys, values and calls go through the engine's own code; only the
// files, the processes and the partitions are left out.

import { tmpdir } from 'node:os'
import type { Context } from '../api/index.ts'
import { viewOf } from '../codec/index.ts'
import { AttemptContext } from '../engine/attempt.ts'
import { Calls } from '../engine/calls.ts'
import type { Emitter } from '../engine/context.ts'
import type { CheckedJob } from '../engine/definition.ts'
import { Mapper } from '../engine/map.ts'
import { reducePairs } from '../engine/reduce.ts'
import { checkCombinable, checkGroupable } from '../engine/shuffle/collector.ts'
import { compareBytes, Pair, PairEncoder, type PairSource } from '../engine/shuffle/pair.ts'
import type { RecordBatch } from '../formats/index.ts'
import type { Task } from '../task.ts'
import type { TestOptions } from './types.ts'

export function batchOf(records: unknown[], file: string): RecordBatch {
  return { file, count: records.length, record: (at) => records[at], offset: Number, inputBytes: 0 }
}

export async function mapAll(
  batches: (ctx: Context) => Iterable<RecordBatch>,
  attempt: AttemptContext,
): Promise<PairList> {
  const { job } = attempt
  const calls = new Calls(attempt)
  const output = new PairList()
  const emit: Emitter['emit'] = (key, value) => {
    checkGroupable(key, job)
    checkCombinable(value, job)
    output.emit(key, value)
  }
  await calls.between({ emit }, async () => {
    const mapper = new Mapper(job, calls, 'm0')
    for (const batch of batches(calls.jobCtx)) await mapper.map(batch)
  })
  return output
}

export async function reduceAll(pairs: PairSource, attempt: AttemptContext): Promise<PairList> {
  const output = new PairList()
  await reducePairs(pairs, output, attempt, new Calls(attempt))
  return output
}

export function attemptAt(kind: 'map' | 'reduce', job: CheckedJob, options: TestOptions): AttemptContext {
  const task = {
    kind,
    attempt: `test-${kind}`,
    index: 0,
    outputDir: options.outputDir ?? tmpdir(),
    sideFiles: Object.entries(options.sideFiles ?? {}),
    options: { params: Object.entries(options.params ?? {}), skipBadRecords: 0 },
  }
  const refuse = (): Promise<never> => Promise.reject(new Error('A test has no input files and no cluster'))
  const host = { reportDue: new Int32Array(1), stage: refuse, runStep: refuse, onProgress() {} }
  return new AttemptContext(task as Task, job, host)
}

export class PairList implements Emitter {
  readonly pairs: Pair[] = []
  private readonly encoder = new PairEncoder()

  emit(key: unknown, value: unknown): void {
    const { bytes: shared, keyEnd, valueEnd } = this.encoder.encode(key, value)
    const bytes = Buffer.from(shared.subarray(0, valueEnd))
    this.pairs.push(new Pair().point({ bytes, view: viewOf(bytes) }, 0, keyEnd, valueEnd))
  }

  write(pair: Pair): void {
    this.emit(pair.key(), pair.value())
  }
}

export function inKeyOrder(pairs: Pair[]): PairSource {
  return sourceOf(pairs.toSorted((a, b) => compareBytes(a.view, 0, a.keyEnd, b.view, 0, b.keyEnd)))
}

export function sourceOf(pairs: Pair[]): PairSource {
  const remaining = pairs.values()
  return { next: () => remaining.next().value }
}
