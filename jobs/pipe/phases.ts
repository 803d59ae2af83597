// The two halves of a job, from stdin to stdout.

import type { AttemptContext } from '../engine/attempt.ts'
import { Calls } from '../engine/calls.ts'
import type { Emitter } from '../engine/context.ts'
import { Mapper } from '../engine/map.ts'
import { BufferedOutput, type Destination, formatFor, type Transcoder } from '../engine/output/buffered.ts'
import { reducePairs } from '../engine/reduce.ts'
import { checkGroupable } from '../engine/shuffle/collector.ts'
import { streamBatches } from '../formats/stream.ts'
import { inputFormat } from './checks.ts'
import { Combiner } from './combiner.ts'
import { hadoop } from './hadoop.ts'
import { writeLine } from './line.ts'
import { SortedLines } from './sorted-lines.ts'
import { readStdin, writeStdout } from './stdio.ts'

const STDOUT: Destination = { batchBytes: 32 * 1024, write: writeStdout }
const LAYOUT = { partitionBy: [] }

export async function mapStdin(attempt: AttemptContext): Promise<void> {
  const { job, task } = attempt
  const calls = new Calls(attempt)
  const file = hadoop.inputFile ?? 'stdin'
  const format = inputFormat(job, file, calls.ctx.params)
  const asLine: Transcoder = (pair, out) => writeLine(pair, job.groupBy, out)
  const written = job.reducers === 0 ? await formatFor(job.output, LAYOUT, attempt, calls.ctx) : asLine
  const output = new BufferedOutput(STDOUT, written, attempt)
  const target = job.combine ? new Combiner(job.combine, output, attempt) : output
  const emit: Emitter['emit'] = (key, value) => {
    checkGroupable(key, job)
    target.emit(key, value)
  }
  await calls.between({ emit }, async () => {
    const mapper = new Mapper(job, calls, 'm0')
    const stream = { name: file, encoding: task.options.encoding, bytes: readStdin() }
    for await (const records of streamBatches(stream, format))
      await mapper.map({ ...records, file, inputBytes: 0 })
  })
  target.finish()
}

export async function reduceStdin(attempt: AttemptContext): Promise<void> {
  const calls = new Calls(attempt)
  const format = await formatFor(attempt.job.output, LAYOUT, attempt, calls.ctx)
  const output = new BufferedOutput(STDOUT, format, attempt)
  await reducePairs(new SortedLines(readStdin(), attempt), output, attempt, calls)
  output.finish()
}
