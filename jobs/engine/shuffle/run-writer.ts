// Writes sorted runs: spills and map output. A file is regions end to end, one a partition, and a region
// is frames. A frame is a version byte, its body's length and CRC-32, and the body: whole pairs, each
// as its key's length, its value's length, the key and the value.

import { createHash } from 'node:crypto'
import { closeSync, openSync, writeFileSync } from 'node:fs'
import { crc32 } from 'node:zlib'
import { ByteWriter } from '../../codec/index.ts'
import type { MapOutputFile } from '../../task.ts'
import type { Attempt } from '../attempt.ts'
import type { PairSource } from './pair.ts'

export const FRAME_VERSION = 1
export const FRAME_HEADER_BYTES = 9
/** A frame ends with the pair that takes it past this. A merge holds one frame of each run. */
export const FRAME_BYTES = 64 * 1024
const WRITE_BYTES = 256 * 1024

export class RunWriter {
  private readonly path: string
  private readonly fd: number
  private readonly writer = new ByteWriter(WRITE_BYTES + 2 * FRAME_BYTES)
  private readonly regionBytes: number[] = []
  private readonly hash = createHash('sha256')

  constructor(private readonly attempt: Attempt) {
    this.path = attempt.scratchPath()
    this.fd = openSync(this.path, 'w')
    attempt.own(this)
  }

  writeRegion(pairs: PairSource): void {
    let total = 0
    for (let ordinal = 0, bytes = 1; bytes > 0; ordinal++) {
      bytes = this.writeFrame(pairs, ordinal)
      total += bytes
      if (this.writer.length >= WRITE_BYTES) this.flush()
      this.attempt.tick()
    }
    this.regionBytes.push(total)
  }

  finish(): MapOutputFile {
    this.flush()
    this.attempt.release(this)
    const digest = this.hash.update(this.regionBytes.join()).digest('hex').slice(0, 16)
    return { path: this.path, regionBytes: this.regionBytes, digest }
  }

  close(): void {
    closeSync(this.fd)
  }

  /** Returns the frame's size, or 0 if there are no pairs left. */
  private writeFrame(pairs: PairSource, ordinal: number): number {
    const { writer } = this
    const start = writer.length
    const bodyStart = start + FRAME_HEADER_BYTES
    writer.length = bodyStart
    pairs.gather?.(writer)
    while (writer.length - bodyStart < FRAME_BYTES) {
      const pair = pairs.next()
      if (!pair) break
      writer.writeVarint(pair.keyEnd - pair.keyStart)
      writer.writeVarint(pair.valueEnd - pair.keyEnd)
      writer.writeRange(pair.view, pair.keyStart, pair.valueEnd)
    }
    if (writer.length === bodyStart) {
      writer.length = start
      return 0
    }
    const body = writer.bytes.subarray(bodyStart, writer.length)
    writer.view.setUint8(start, FRAME_VERSION)
    writer.view.setUint32(start + 1, body.length, true)
    // Seeded with its place, so that a frame that is missing or repeated shows too.
    writer.view.setUint32(start + 5, crc32(body, ordinal), true)
    this.hash.update(writer.bytes.subarray(start, bodyStart))
    return writer.length - start
  }

  private flush(): void {
    writeFileSync(this.fd, this.writer.written())
    this.writer.length = 0
  }
}
