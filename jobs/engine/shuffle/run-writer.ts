// Writes sorted runs: spills and map output. A file is regions end to end, one a partition, and a region
// is frames. A frame is a version byte, its body's length and CRC-32, and the body: whole pairs, each
// as its key's length, its value's length, the key and the value.

import { createHash } from 'node:crypto'
import { closeSync, openSync, writeFileSync } from 'node:fs'
import { crc32 } from 'node:zlib'
import { ByteWriter } from '../../codec/index.ts'
import type { MapOutputFile } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import type { Pair, PairSource } from './pair.ts'

export const FRAME_VERSION = 1
export const FRAME_HEADER_BYTES = 9
/**
 * A frame ends with the pair that takes it past this. A merge holds one frame of each run, and is twice as fast
 * while they all fit in the processor's cache.
 */
export const FRAME_BYTES = 16 * 1024
const WRITE_BYTES = 256 * 1024

export class RunWriter {
  private readonly path: string
  private readonly fd: number
  private readonly writer = new ByteWriter(WRITE_BYTES + 2 * FRAME_BYTES)
  private readonly regionBytes: number[] = []
  private readonly hash = createHash('sha256')
  /** Where the body of the current frame begins. Its header is filled in when it ends. */
  private bodyStart = 0
  private frames = 0
  private bytesInRegion = 0

  constructor(private readonly attempt: AttemptContext) {
    this.path = attempt.scratchPath()
    this.fd = openSync(this.path, 'w')
    attempt.own(this)
    this.beginFrame()
  }

  writeRegion(pairs: PairSource): void {
    for (let hasMore = true; hasMore; this.endFrame()) {
      pairs.gather?.(this.writer)
      while (hasMore && !this.isFrameFull) {
        const pair = pairs.next()
        if (pair) this.add(pair)
        else hasMore = false
      }
    }
    this.endRegion()
  }

  get isFrameFull(): boolean {
    return this.writer.length - this.bodyStart >= FRAME_BYTES
  }

  add(pair: Pair): void {
    const { writer } = this
    writer.writeVarint(pair.keyEnd - pair.keyStart)
    writer.writeVarint(pair.valueEnd - pair.keyEnd)
    writer.writeRange(pair.view, pair.keyStart, pair.valueEnd)
  }

  endFrame(): void {
    const { writer, bodyStart } = this
    if (writer.length === bodyStart) return
    const start = bodyStart - FRAME_HEADER_BYTES
    const body = writer.bytes.subarray(bodyStart, writer.length)
    writer.view.setUint8(start, FRAME_VERSION)
    writer.view.setUint32(start + 1, body.length, true)
    // The checksum is seeded with the frame's number, so it also catches a missing or repeated frame.
    writer.view.setUint32(start + 5, crc32(body, this.frames++), true)
    this.hash.update(writer.bytes.subarray(start, bodyStart))
    this.bytesInRegion += writer.length - start
    if (writer.length >= WRITE_BYTES) this.flush()
    this.beginFrame()
    this.attempt.tick()
  }

  endRegion(): void {
    this.endFrame()
    this.regionBytes.push(this.bytesInRegion)
    this.frames = this.bytesInRegion = 0
    this.attempt.tick()
  }

  finish(): MapOutputFile {
    this.writer.length -= FRAME_HEADER_BYTES
    this.flush()
    this.attempt.release(this)
    const digest = this.hash.update(this.regionBytes.join()).digest('hex').slice(0, 16)
    return { path: this.path, regionBytes: this.regionBytes, digest }
  }

  close(): void {
    closeSync(this.fd)
  }

  private beginFrame(): void {
    this.writer.reserve(FRAME_HEADER_BYTES)
    this.writer.length += FRAME_HEADER_BYTES
    this.bodyStart = this.writer.length
  }

  private flush(): void {
    writeFileSync(this.fd, this.writer.written())
    this.writer.length = 0
  }
}
