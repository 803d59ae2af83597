// One part of the job's output.

import { closeSync, openSync, writeFileSync } from 'node:fs'
import type { FormatContext } from '../../formats/index.ts'
import type { AttemptContext } from '../attempt.ts'
import { serial } from '../context.ts'
import { BufferedOutput, type Destination } from './buffered.ts'

export type { Output } from './buffered.ts'

const WRITE_BYTES = 256 * 1024

export class Part extends BufferedOutput {
  constructor(task: { index: number }, attempt: AttemptContext, ctx: FormatContext) {
    super(openFile(`part-${serial(task.index)}`, attempt), attempt.job.output, attempt, ctx)
  }
}

function openFile(name: string, attempt: AttemptContext): Destination {
  const fd = openSync(attempt.output.pathOf(name), 'w')
  const file = { close: () => closeSync(fd) }
  attempt.own(file)
  return {
    batchBytes: WRITE_BYTES,
    write: (bytes) => writeFileSync(fd, bytes),
    end: () => attempt.release(file),
  }
}
