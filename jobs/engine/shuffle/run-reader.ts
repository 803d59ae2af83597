// Reads one region that run-writer.ts wrote. No pair leaves a frame until its checksum has been verified.

import { closeSync, openSync, readSync } from 'node:fs'
import { crc32 } from 'node:zlib'
import { ByteWriter } from '../../codec/index.ts'
import { MAX_PAIR_BYTES } from '../../limits.ts'
import type { Segment } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import { LostError } from '../faults.ts'
import { Pair, type PairSource } from './pair.ts'
import { FRAME_BYTES, FRAME_HEADER_BYTES, FRAME_VERSION } from './run-writer.ts'

const MAX_BODY_BYTES = MAX_PAIR_BYTES + 2 * FRAME_BYTES

export interface Run extends Segment {
  /** Its place among a reduce task's segments. The task's own spills have none. */
  index?: number
}

export class RunReader implements PairSource {
  readBytes = 0
  readPairs = 0
  /** The body of the current frame, and the header of the next. */
  private readonly frame: ByteWriter
  private readonly pair = new Pair()
  private fd = -1
  private position = 0
  private bodyEnd = 0
  private ordinal = 0

  constructor(
    private readonly run: Run,
    private readonly attempt: AttemptContext,
  ) {
    this.frame = new ByteWriter(Math.min(run.length, FRAME_BYTES + 1024))
  }

  next(): Pair | undefined {
    if (this.position === this.bodyEnd && !this.refill()) return undefined
    const keyBytes = this.readLength()
    const valueBytes = this.readLength()
    const start = this.position
    this.readPairs++
    this.position = start + keyBytes + valueBytes
    return this.pair.point(this.frame, start, start + keyBytes, this.position)
  }

  close(): void {
    closeSync(this.fd)
  }

  private readLength(): number {
    const { bytes } = this.frame
    let byte = bytes[this.position++]
    let length = byte & 0x7f
    for (let shift = 7; byte > 0x7f; shift += 7) {
      byte = bytes[this.position++]
      length |= (byte & 0x7f) << shift
    }
    return length
  }

  private refill(): boolean {
    this.attempt.tick()
    if (this.readBytes === this.run.length) {
      this.attempt.release(this)
      return false
    }
    try {
      if (this.ordinal === 0) this.open()
      this.readFrame()
      return true
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException
      // Running out of descriptors does not mean that the file is damaged.
      const index = code === 'EMFILE' || code === 'ENFILE' ? undefined : this.run.index
      return this.attempt.abort(
        new LostError(`Map output in ${this.run.path} cannot be read: ${message}`, index),
      )
    }
  }

  private open(): void {
    this.fd = openSync(this.run.path, 'r')
    this.attempt.own(this)
    this.read(FRAME_HEADER_BYTES)
  }

  private readFrame(): void {
    const { view } = this.frame
    const version = view.getUint8(this.bodyEnd)
    const bodyBytes = view.getUint32(this.bodyEnd + 1, true)
    const checksum = view.getUint32(this.bodyEnd + 5, true)
    if (version !== FRAME_VERSION) throw new Error(`a frame has the unknown version ${version}`)
    if (bodyBytes === 0 || bodyBytes > MAX_BODY_BYTES) throw new Error('a frame has an impossible length')
    const isLast = this.readBytes + bodyBytes === this.run.length
    this.read(isLast ? bodyBytes : bodyBytes + FRAME_HEADER_BYTES)
    const isCut = !isLast && this.readBytes === this.run.length
    if (isCut || crc32(this.frame.bytes.subarray(0, bodyBytes), this.ordinal++) !== checksum) {
      throw new Error('a frame does not match its checksum')
    }
    this.position = 0
    this.bodyEnd = bodyBytes
  }

  private read(count: number): void {
    const { frame, run } = this
    if (count > run.length - this.readBytes) throw new Error('a frame goes past the end')
    frame.reserve(count)
    if (readSync(this.fd, frame.bytes, 0, count, run.offset + this.readBytes) < count) {
      throw new Error('the file is cut short')
    }
    this.readBytes += count
  }
}
