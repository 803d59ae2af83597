// Runs a job on records in memory, for its author's unit tests. Keys, values and calls go through the
// engine's own code; only the files, the processes and the partitions are left out.

import { tmpdir } from 'node:os'
import type { JobDefinition, Key } from './api/index.ts'
import { viewOf } from './codec/index.ts'
import { AttemptContext } from './engine/attempt.ts'
import { Calls } from './engine/calls.ts'
import type { Emitter } from './engine/context.ts'
import { type CheckedJob, checkJob } from './engine/definition.ts'
import { JobError } from './engine/faults.ts'
import { Mapper } from './engine/map.ts'
import { reducePairs } from './engine/reduce.ts'
import { checkCombinable, checkGroupable } from './engine/shuffle/collector.ts'
import { partlyCombined } from './engine/shuffle/merge.ts'
import { compareBytes, Pair, PairEncoder, type PairSource } from './engine/shuffle/pair.ts'
import type { InputSpec } from './formats/spec.ts'
import type { Task } from './task.ts'

export interface TestOptions {
  params?: Record<string, string>
  /** What `ctx.file` says. `ctx.offset` is the record's index. */
  file?: string
  /** The path of each side file, by name. */
  sideFiles?: Record<string, string>
  /** Where side outputs go. Default: the system's folder for temporary files. */
  outputDir?: string
}

export interface TestResult {
  /** The job's output, as if it had one part. */
  pairs: [key: Key, value: unknown][]
  /** The job's own counters. */
  counters: Record<string, number>
}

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
    let output = await mapAll([...records], options.file ?? 'input', map)
    if (job.reducers !== 0) output = await reduceAll(partlyCombined(output.sorted(), map), reduce)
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

async function mapAll(records: unknown[], file: string, attempt: AttemptContext): Promise<PairList> {
  const { job } = attempt
  const calls = new Calls(attempt)
  const output = new PairList()
  const emit: Emitter['emit'] = (key, value) => {
    checkGroupable(key, job)
    checkCombinable(value, job)
    output.emit(key, value)
  }
  const batch = {
    file,
    count: records.length,
    record: (i: number) => records[i],
    offset: Number,
    inputBytes: 0,
  }
  await calls.between({ emit }, () => new Mapper(job, calls, 'm0').map(batch))
  return output
}

async function reduceAll(pairs: PairSource, attempt: AttemptContext): Promise<PairList> {
  const output = new PairList()
  await reducePairs(pairs, output, attempt, new Calls(attempt))
  return output
}

function attemptAt(kind: 'map' | 'reduce', job: CheckedJob, options: TestOptions): AttemptContext {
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

class PairList implements Emitter {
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

  sorted(): PairSource {
    const pairs = this.pairs
      .toSorted((a, b) => compareBytes(a.view, 0, a.keyEnd, b.view, 0, b.keyEnd))
      .values()
    return { next: () => pairs.next().value }
  }
}
