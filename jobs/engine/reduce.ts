// A reduce task: merges one partition of every map's output, and writes its part.

import { createHash } from 'node:crypto'
import type { Context } from '../api/index.ts'
import { show } from '../codec/index.ts'
import { subtotal } from '../reuse/subtotals.ts'
import type { ReduceTask, Results } from '../task.ts'
import type { AttemptContext } from './attempt.ts'
import { type CallSeries, Calls } from './calls.ts'
import type { Output } from './output/part.ts'
import { CombinedPairs } from './shuffle/combine.ts'
import { Groups } from './shuffle/groups.ts'
import { keyReaderFor, withHotKeyReported } from './shuffle/key-sampler.ts'
import { mergeSegments } from './shuffle/merge.ts'
import type { PairSource } from './shuffle/pair.ts'
import type { Suspect } from './trace.ts'

export async function runReduce(
  task: ReduceTask,
  attempt: AttemptContext,
  open: (ctx: Context, jobCtx: Context) => Output | Promise<Output>,
): Promise<Results['reduce']> {
  const { tally } = attempt
  const calls = new Calls(attempt)
  const part = await open(calls.ctx, calls.jobCtx)
  const { runs, made, saved } = subtotal(task, attempt)
  tally.shuffleBytes += runs.reduce((sum, { length }) => sum + length, saved.bytes)
  const { pairs, fraction, readPairs } = mergeSegments(runs, attempt)
  attempt.fraction = fraction
  await reducePairs(
    withHotKeyReported(pairs, keyReaderFor(attempt.job.groupBy), attempt),
    part,
    attempt,
    calls,
  )
  await part.finish()
  tally.reduceRecordsIn = readPairs() + saved.pairs
  tally.keptRecords = part.keptRecords ?? 0
  return {
    counters: tally.entries(),
    files: attempt.output.files(),
    output: part.kept,
    ...(made.length > 0 && { subtotals: made }),
  }
}

export function reducePairs(
  pairs: PairSource,
  output: Omit<Output, 'finish'>,
  attempt: AttemptContext,
  calls: Calls,
): Promise<void> {
  const { reduce, combine } = attempt.job
  return calls.between(output, async () => {
    // Folding here would build one value of all of a key's, where `reduce` can take them as a stream.
    if (reduce) await calls.run(new Reducer(new Groups(pairs, attempt), attempt, calls))
    else copy(combine ? new CombinedPairs(pairs, combine, Infinity) : pairs, output)
  })
}

function copy(pairs: PairSource, output: Pick<Output, 'write'>): void {
  for (let pair = pairs.next(); pair; pair = pairs.next()) output.write(pair)
}

/** Calls `reduce` on each key. */
class Reducer implements CallSeries {
  constructor(
    private readonly groups: Groups,
    private readonly attempt: AttemptContext,
    private readonly calls: Calls,
  ) {}

  advance(): boolean {
    return this.groups.advance()
  }

  call(): unknown {
    this.attempt.tally.reduceKeysIn++
    return this.attempt.job.reduce?.(this.groups.key(), this.groups.values(), this.calls.jobCtx)
  }

  /** The id comes from the key and not its position, which changes if a map that is not deterministic runs again. */
  suspect(): Suspect {
    const bytes = this.groups.encodedKey()
    const id =
      bytes.length <= 32 ? bytes.toString('base64') : createHash('sha256').update(bytes).digest('hex')
    return { id: `r:${id}`, key: show(this.groups.key()) }
  }
}
