import { createWriteStream, rmSync } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { createDeflate, createGzip } from 'node:zlib'
import type { AttemptContext } from '../engine/attempt.ts'
import { serial } from '../engine/output/names.ts'
import { type Blocks, countLines } from './lines.ts'
import type { StreamingJob } from './spec.ts'

const COMPRESSORS = { gz: createGzip, deflate: createDeflate }
const WRITE_BYTES = 256 * 1024

export async function writePart(
  blocks: Blocks,
  index: number,
  { compression, isLazy }: StreamingJob['output'],
  attempt: AttemptContext,
): Promise<void> {
  const { tally } = attempt
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const block of blocks) {
      tally.outputRecords += countLines(block)
      yield block
    }
  }
  const path = attempt.output.pathOf(`part-${serial(index)}${compression ? `.${compression}` : ''}`)
  const file = createWriteStream(path, { highWaterMark: WRITE_BYTES })
  await (compression ? pipeline(counted, COMPRESSORS[compression](), file) : pipeline(counted, file))
  if (isLazy && tally.outputRecords === 0) rmSync(path)
  else tally.outputBytes = file.bytesWritten
}
