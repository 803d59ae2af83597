import { type FileHandle, open } from 'node:fs/promises'
import { onDisk, StorageError } from './errors.ts'
import { newPiece, partOf, recycle, SMALL_PIECE_BYTES } from './pieces.ts'
import type { Bytes } from './services.ts'

/** Fewer bytes than `length` only where the file ends. */
export async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const bytes = newPiece(length)
  let filled = 0
  while (filled < length) {
    const { bytesRead } = await file.read(bytes, filled, length - filled, position + filled)
    if (bytesRead === 0) break
    filled += bytesRead
  }
  return partOf(bytes, 0, filled)
}

/** A killed sender can look like a clean end of stream, so every stream is held to its stated length. */
export async function* exactly(length: number, body: Bytes): Bytes {
  let received = 0
  for await (const bytes of body) {
    received += bytes.length
    if (received > length) break
    yield bytes
  }
  if (received !== length) throw new StorageError('UNAVAILABLE', `got ${received} of ${length} bytes`)
}

/** Joins small pieces, each of which would cost a system call or a network frame. */
export async function* gathered(body: Bytes): Bytes {
  let pieces: Uint8Array[] = []
  let length = 0
  for await (const bytes of body) {
    const isSmall = bytes.length < SMALL_PIECE_BYTES
    if (isSmall) {
      pieces.push(bytes)
      length += bytes.length
      if (length < SMALL_PIECE_BYTES) continue
    }
    if (length > 0) yield Buffer.concat(pieces)
    if (!isSmall) yield bytes
    pieces = []
    length = 0
  }
  if (length > 0) yield Buffer.concat(pieces)
}

/**
 * Gives the number of bytes written, and recycles the pieces. The disk's failures have the code `DISK`; the body's
 * are its own.
 */
export async function writeStream(
  path: string,
  body: Bytes,
  { sync = false, flags = 'w' } = {},
): Promise<number> {
  const file = await onDisk(path, open(path, flags))
  let written = 0
  try {
    for await (const bytes of gathered(body)) {
      await onDisk(path, file.writeFile(bytes))
      written += bytes.length
      recycle(bytes)
    }
    if (sync) await onDisk(path, file.datasync())
  } finally {
    await onDisk(path, file.close())
  }
  return written
}

/** Passes a body on, and remembers whether it was the body that failed rather than its receiver. */
export class WatchedBody implements Bytes {
  private failure?: { error: unknown }

  constructor(private readonly body: Bytes) {}

  async *[Symbol.asyncIterator](): AsyncIterator<Uint8Array> {
    let receiving = false
    try {
      for await (const bytes of this.body) {
        receiving = true
        yield bytes
        receiving = false
      }
    } catch (error) {
      if (!receiving) this.failure = { error }
      throw error
    }
  }

  throwIfFailed(): void {
    if (this.failure) throw this.failure.error
  }
}

/** Puts a file's bytes, or a folder's names, on the disk. */
export async function sync(path: string): Promise<void> {
  const file = await open(path)
  await file.sync().finally(() => file.close())
}
