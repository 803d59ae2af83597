// Turns pairs into the bytes of an output format, and writes those in batches.

import { ByteWriter } from '../../codec/index.ts'
import {
  type ByteSink,
  type FormatContext,
  type Layout,
  type OpenWriter,
  type PairWriter,
  writersFor,
} from '../../formats/index.ts'
import type { OutputSpec } from '../../formats/spec.ts'
import type { MapOutputFile } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import type { Emitter } from '../context.ts'
import { JobError } from '../faults.ts'
import { type Pair, PairEncoder } from '../shuffle/pair.ts'
import { writeRaw, writeText, writeUtf8 } from './text.ts'

/** Takes the pairs of a task's last phase, as they are emitted or already encoded. */
export interface Output extends Emitter {
  /** `item` is what the key is the text of, if it is. Its properties may choose the partition. */
  emit(key: unknown, value: unknown, item?: unknown): void
  write(pair: Pair): void
  finish(): void | Promise<void>
  /** Once it has finished, the part that it leaves on this peer for a later step. */
  readonly kept?: MapOutputFile
  /** Once it has finished, how many records it has left for a later step or for the planner. */
  readonly keptRecords?: number
}

export interface Destination {
  batchBytes: number
  write(bytes: Buffer): void
  end?(): void
}

/** A format that is written straight from an encoded pair. */
export type Transcoder = (pair: Pair, out: ByteWriter) => void

export type Format = Transcoder | { open: OpenWriter }

/** Parquet writers hold their rows as objects, beside the task's other buffers. */
const ROW_GROUP_SHARE_OF_MEMORY = 1 / 2

export async function formatFor(
  output: OutputSpec,
  layout: Layout,
  attempt: AttemptContext,
  ctx: FormatContext,
): Promise<Format> {
  if (output === 'text') return writeText
  if (output === 'raw') return writeRaw
  const memoryBytes = attempt.memoryBytes * ROW_GROUP_SHARE_OF_MEMORY
  return { open: await writersFor(output, layout, { ctx, notice: attempt.tally.notice, memoryBytes }) }
}

export class BufferedOutput implements Output {
  private readonly out: ByteWriter
  private readonly format: Transcoder | PairWriter
  private readonly encoder = new PairEncoder()

  constructor(
    private readonly destination: Destination,
    format: Format,
    private readonly attempt: AttemptContext,
  ) {
    this.out = new ByteWriter(2 * destination.batchBytes)
    this.format = typeof format === 'function' ? format : format.open(this.sink())
  }

  emit(key: unknown, value: unknown): void {
    this.write(this.encoder.encode(key, value))
  }

  /** `decoded` saves decoding the pair again. */
  write(pair: Pair, decoded?: readonly [key: unknown, value: unknown]): void {
    const { format } = this
    if (typeof format === 'function') this.transcode(format, pair)
    else if (decoded) format.write(decoded[0], decoded[1])
    else format.write(pair.key(), pair.value())
    this.attempt.tally.outputRecords++
  }

  finish(): void {
    const { format, attempt } = this
    try {
      if (typeof format !== 'function') format.end?.()
    } catch (error) {
      attempt.stop(new JobError('The output could not be finished', error))
    }
    attempt.throwIfAborted()
    this.flush()
    this.destination.end?.()
  }

  private transcode(format: Transcoder, pair: Pair): void {
    const { out } = this
    const start = out.length
    try {
      format(pair, out)
    } catch (error) {
      // The job may catch this and go on.
      out.length = start
      throw error
    }
    this.flushIfFull()
  }

  private sink(): ByteSink {
    return {
      write: (bytes) => {
        if (!(bytes instanceof Uint8Array))
          throw new TypeError('write takes a Uint8Array; for a string, use writeText')
        // A row group goes straight through, or each of many partitions would keep a buffer of its size.
        if (bytes.length >= this.destination.batchBytes) this.attempt.aside(() => this.flush(bytes))
        else {
          this.out.write(bytes)
          this.flushIfFull()
        }
      },
      writeText: (text) => {
        writeUtf8(text, this.out)
        this.flushIfFull()
      },
    }
  }

  private flushIfFull(): void {
    if (this.out.length >= this.destination.batchBytes) this.attempt.aside(() => this.flush())
  }

  private flush(more?: Uint8Array): void {
    this.destination.write(this.out.written())
    if (more) this.destination.write(Buffer.from(more.buffer, more.byteOffset, more.length))
    this.attempt.tally.outputBytes += this.out.length + (more?.length ?? 0)
    this.out.length = 0
  }
}
