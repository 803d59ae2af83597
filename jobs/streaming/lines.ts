// Lines move in blocks: whole lines end to end, each with its LF. A block is searched as a latin1 string,
// which has one character for each byte. That is quicker, since every search of a Buffer is a call out of V8.

import { ByteWriter, viewOf } from '../codec/index.ts'
import { Refusal } from '../engine/faults.ts'
import { MAX_RECORD_BYTES } from '../formats/errors.ts'
import type { Cut } from './spec.ts'

export type Blocks = AsyncIterable<Buffer> | Iterable<Buffer>

export const LF = 0x0a
const CR = 0x0d
/** Lines that are made from pairs are passed on in blocks of about a pipe's capacity. */
export const BLOCK_BYTES = 64 * 1024

/** A text's UTF-8 bytes, as a string with one character for each. */
export function latin1(text: string): string {
  return Buffer.from(text).toString('latin1')
}

/** As in Hadoop, LF, CRLF and CR each end a line, and so does the end of the bytes. */
export async function* wholeLines(chunks: Blocks, origin: string): AsyncGenerator<Buffer> {
  let held: Buffer[] = []
  let heldBytes = 0
  let followsCr = false
  for await (const raw of chunks) {
    if (raw.length === 0) continue
    const chunk = withLfOnly(followsCr && raw[0] === LF ? raw.subarray(1) : raw)
    followsCr = raw.at(-1) === CR
    const end = chunk.lastIndexOf(LF) + 1
    if (end > 0) {
      yield heldBytes > 0 ? Buffer.concat([...held, chunk.subarray(0, end)]) : chunk.subarray(0, end)
      held = []
      heldBytes = 0
    }
    held.push(chunk.subarray(end))
    heldBytes += chunk.length - end
    if (heldBytes > MAX_RECORD_BYTES) {
      throw new Refusal(
        `${origin} has a line over the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB; break it up`,
      )
    }
  }
  if (heldBytes > 0) yield Buffer.concat([...held, Buffer.of(LF)])
}

function withLfOnly(chunk: Buffer): Buffer {
  return chunk.includes(CR) ? Buffer.from(chunk.toString('latin1').replace(/\r\n?/g, '\n'), 'latin1') : chunk
}

export function countLines(block: Buffer): number {
  const text = block.toString('latin1')
  let count = 0
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++
  return count
}

/** A key and a value, as places in a buffer. */
export interface TextPair {
  readonly bytes: Buffer
  readonly view: DataView
  readonly keyStart: number
  readonly keyEnd: number
  readonly valueStart: number
  readonly valueEnd: number
}

/** Steps through a block. After each `advance`, its fields give the key and value of one line. */
export class CutLines implements TextPair {
  readonly view: DataView
  keyStart = 0
  keyEnd = 0
  valueStart = 0
  valueEnd = -1
  private readonly text: string
  private readonly separator: string
  private readonly fields: number
  /** A search may find a separator many lines ahead. Remembering it avoids searching those lines again. */
  private nextSeparator = -1

  constructor(
    readonly bytes: Buffer,
    cut: Cut,
  ) {
    this.view = viewOf(bytes)
    this.text = bytes.toString('latin1')
    this.separator = latin1(cut.separator)
    this.fields = cut.fields
  }

  advance(): boolean {
    const { text, separator } = this
    const start = this.valueEnd + 1
    if (start === text.length) return false
    const end = text.indexOf('\n', start)
    let after = start
    for (let field = 0; field < this.fields && after <= end; field++) {
      if (this.nextSeparator < after) {
        const found = text.indexOf(separator, after)
        this.nextSeparator = found < 0 ? text.length : found
      }
      after = this.nextSeparator + separator.length
    }
    this.keyStart = start
    this.keyEnd = after <= end ? this.nextSeparator : end
    this.valueStart = Math.min(after, end)
    this.valueEnd = end
    return true
  }
}

/** Puts `joiner` between each line's key and value, even where the value is empty. */
export async function* rejoined(blocks: Blocks, cut: Cut, joiner: string): AsyncGenerator<Buffer> {
  for await (const block of blocks) yield rejoin(block, cut, joiner)
}

function rejoin(block: Buffer, cut: Cut, joiner: string): Buffer {
  const out = new ByteWriter(block.length)
  const joinerBytes = Buffer.from(joiner)
  const keepsSeparator = joiner === cut.separator
  const line = new CutLines(block, cut)
  let copied = 0
  while (line.advance()) {
    if (keepsSeparator && line.valueStart > line.keyEnd) continue
    out.writeRange(line.view, copied, line.keyEnd)
    out.write(joinerBytes)
    copied = line.valueStart
  }
  out.writeRange(line.view, copied, block.length)
  return out.written()
}
