import { constants, type FileHandle, open } from 'node:fs/promises'
import { isDiskFull } from './synced.ts'

const ZEROS = Buffer.alloc(2 ** 20)

/**
 * A file that holds its disk space ahead of its content, as zeros. Writing over them needs no new space, so it
 * works on a disk that others have filled. The space is not freed just before use, since another writer could take it first.
 */
export class ReservedFile {
  private constructor(
    private readonly handle: FileHandle,
    /** Where the content ends. Only zeros lie beyond. */
    private endBytes: number,
    private sizeBytes: number,
  ) {}

  /** Creates the file if need be. It keeps its first `keptBytes`, and the space of the rest. */
  static async open(path: string, keptBytes = 0): Promise<ReservedFile> {
    const handle = await open(path, constants.O_RDWR | constants.O_CREAT, 0o600)
    try {
      const file = new ReservedFile(handle, keptBytes, (await handle.stat()).size)
      await file.writeZeros(keptBytes, file.sizeBytes)
      return file
    } catch (error) {
      await handle.close()
      throw error
    }
  }

  get contentBytes(): number {
    return this.endBytes
  }

  /** How much more space the file needs to hold `bytes` in all. */
  shortfall(bytes: number): number {
    return Math.max(0, bytes - this.sizeBytes)
  }

  async append(data: Uint8Array): Promise<void> {
    await this.writeAt(this.endBytes, data)
    this.endBytes += data.length
  }

  /** Empties the file and keeps its space. */
  async clear(): Promise<void> {
    await this.writeZeros(0, this.endBytes)
    this.endBytes = 0
  }

  /** Grows the file to `bytes`, or as far as the disk allows. */
  async reserve(bytes: number): Promise<void> {
    try {
      await this.writeZeros(this.sizeBytes, bytes)
    } catch (error) {
      if (!isDiskFull(error)) throw error
    }
  }

  /** Gives back whatever lies beyond `bytes`, content included. */
  async shrink(bytes: number): Promise<void> {
    if (this.sizeBytes <= bytes) return
    await this.handle.truncate(bytes)
    this.sizeBytes = bytes
    this.endBytes = Math.min(this.endBytes, bytes)
  }

  sync(): Promise<void> {
    return this.handle.sync()
  }

  datasync(): Promise<void> {
    return this.handle.datasync()
  }

  /** The space stays with the file, for a next start on a disk that has filled meanwhile. */
  close(): Promise<void> {
    return this.handle.close()
  }

  private async writeZeros(from: number, to: number): Promise<void> {
    for (let at = from; at < to; at += ZEROS.length) await this.writeAt(at, ZEROS.subarray(0, to - at))
  }

  private async writeAt(position: number, data: Uint8Array): Promise<void> {
    for (let done = 0; done < data.length; ) {
      done += (await this.handle.write(data, done, data.length - done, position + done)).bytesWritten
      this.sizeBytes = Math.max(this.sizeBytes, position + done)
    }
  }
}
