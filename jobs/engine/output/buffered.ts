// Turns pairs into the bytes of an output format, and writes those in batches.

import { ByteWriter } from '../../codec/index.ts'
import { type ByteSink, type FormatContext, openWriter, type PairWriter } from '../../formats/index.ts'
import type { OutputSpec } from '../../formats/spec.ts'
import type { AttemptContext } from '../attempt.ts'
import type { Emitter } from '../context.ts'
import { JobError } from '../faults.ts'
import { type Pair, PairEncoder } from '../shuffle/pair.ts'
import { writeRaw, writeText, writeUtf8 } from './text.ts'

/** Takes the pairs of a task's last phase, as they are emitted or already encoded. */
export interface Output extends Emitter {
  write(pair: Pair): void
  finish(): void
}

export interface Destination {
  batchBytes: number
  write(bytes: Buffer): void
  end?(): void
}

/** A format that is written straight from an encoded pair. */
export type Transcoder = (pair: Pair, out: ByteWriter) => void

export class BufferedOutput implements Output {
  private readonly out: ByteWriter
  private readonly format: Transcoder | PairWriter
  private readonly encoder = new PairEncoder()

  constructor(
    private readonly destination: Destination,
    format: OutputSpec | Transcoder,
    private readonly attempt: AttemptContext,
    ctx: FormatContext,
  ) {
    this.out = new ByteWriter(2 * destination.batchBytes)
    if (format === 'text') this.format = writeText
    else if (format === 'raw') this.format = writeRaw
    else this.format = typeof format === 'function' ? format : openWriter(format, this.sink(), ctx)
  }

  emit(key: unknown, value: unknown): void {
    this.write(this.encoder.encode(key, value))
  }

  write(pair: Pair): void {
    const { format } = this
    if (typeof format === 'function') this.transcode(format, pair)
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
        this.out.write(bytes)
        this.flushIfFull()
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

  private flush(): void {
    this.destination.write(this.out.written())
    this.attempt.tally.outputBytes += this.out.length
    this.out.length = 0
  }
}
