// The bytes of one input file, whether it is on this machine, staged from elsewhere, or compressed.

import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { getBOMEncoding, normalizeEncoding } from '@exodus/bytes/encoding.js'
import type { InputFile } from '../task.ts'
import { type CodecName, decoderNameOf } from './compression/codecs.ts'
import { CHUNK_BYTES } from './compression/packed.ts'
import type { InputAccess } from './contract.ts'
import { InputError, MAX_RECORD_BYTES } from './errors.ts'
import type { Notice } from './notices.ts'

const MAX_STAGE_BYTES = 32 * 2 ** 20
/** The size of the first read past a piece's end, which usually needs only the rest of one record. */
const OVERRUN_BYTES = 4096

/** An open file, of which `length` bytes at `offset` are the next bytes of the input. */
interface FileRange {
  fd: number
  offset: number
  length: number
}

export class SourceFile {
  readonly name: string
  size: number
  readonly encoding: string
  readonly notice: Notice
  /** How far into the stored file reading has come. */
  position = 0
  private readonly file: InputFile

  constructor(
    private readonly index: number,
    private readonly access: InputAccess,
  ) {
    this.file = access.files[index]
    this.name = this.file.name
    this.size = this.file.size
    this.encoding = access.encoding
    this.notice = access.notice
  }

  /**
   * The bytes from `start` to the end of the file, in chunks that the caller may keep. The caller
   * expects to stop near `end`, so little is fetched past it. A compressed file starts only at 0.
   */
  chunks(start: number, end: number): AsyncGenerator<Buffer> {
    const codec = decoderNameOf(this.name)
    return codec ? this.unpacked(codec) : this.stored(start, end)
  }

  /** Exactly these bytes, as they are stored. */
  async read(start: number, end: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafeSlow(end - start)
    let length = 0
    for await (const chunk of this.stored(start, end, end)) length += chunk.copy(bytes, length)
    return bytes
  }

  /** From now on the file ends with its last line end, if its writer is in the middle of a line. */
  async dropHalfLine(): Promise<void> {
    if (!this.file.hasHalfLine || decoderNameOf(this.name)) return
    const encoding =
      getBOMEncoding(await this.read(0, Math.min(this.size, 3))) ?? normalizeEncoding(this.encoding)
    const [lineFeed, carriageReturn] = ['\n', '\r'].map((end) =>
      Buffer.from(end, encoding === 'utf-16le' ? 'utf16le' : 'utf8'),
    )
    // A longer line is left in, to be refused as too large.
    for (let bytes = OVERRUN_BYTES; bytes <= 2 * MAX_RECORD_BYTES; bytes *= 2) {
      const start = Math.max(this.size - bytes, 0)
      const tail = await this.read(start, this.size)
      const at = tail.lastIndexOf(tail.includes(lineFeed) ? lineFeed : carriageReturn)
      if (at < 0 && start > 0) continue
      this.size = at < 0 ? 0 : start + at + lineFeed.length
      return
    }
  }

  private async *stored(start: number, end: number, limit = this.size): AsyncGenerator<Buffer> {
    for (let position = start; position < limit; ) {
      const wanted = position < end ? end - position : Math.max(OVERRUN_BYTES, position - end)
      const { fd, offset, length } = await this.open(
        position,
        Math.min(wanted, MAX_STAGE_BYTES, limit - position),
      )
      try {
        for (let done = 0; done < length; ) {
          const chunk = Buffer.allocUnsafeSlow(Math.min(CHUNK_BYTES, length - done))
          const count = readSync(fd, chunk, 0, chunk.length, offset + done)
          // After the read and before its use, so that no changed byte reaches the job.
          this.checkUnchanged(fd)
          if (count === 0) throw new Error(`${this.name} ended early, at byte ${position}`)
          if (this.file.version) this.access.readings?.note(this.file, position, chunk.subarray(0, count))
          done += count
          position += count
          this.position = position
          yield chunk.subarray(0, count)
        }
      } finally {
        closeSync(fd)
      }
    }
  }

  private async open(position: number, length: number): Promise<FileRange> {
    const { local } = this.file
    if (!local) {
      const segment = await this.access.stage(this.index, position, length)
      return { ...segment, fd: openSync(segment.path, 'r') }
    }
    try {
      return { fd: openSync(local.path, 'r'), offset: position, length }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
      throw new InputError(`${this.name} is no longer at ${local.path}; put it back and run the job again`)
    }
  }

  private checkUnchanged(fd: number): void {
    const { local } = this.file
    if (!local) return
    const { size, mtimeMs, ino } = fstatSync(fd)
    if (size === this.file.size && Math.abs(mtimeMs - local.modifiedMs) < 1) return
    if (size > this.file.size && ino === local.growingInode) return
    throw new InputError(
      `${this.name} changed while the job ran; run it again once nothing writes to the file`,
    )
  }

  private async *unpacked(codec: CodecName): AsyncGenerator<Buffer> {
    if (this.size === 0) return
    const { unpack } = await import('./compression/decoders.ts')
    yield* unpack(this.name, codec, { size: this.size, stored: this.stored.bind(this) })
  }
}
