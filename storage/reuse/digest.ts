import { createHash } from 'node:crypto'
import { open } from 'node:fs/promises'
import type { Segment } from '../files.ts'

const READ_BYTES = 2 ** 20
/** Buffers between uses. Making one for each small file would keep the garbage collector busy. */
const spare: Buffer[] = []
const MOST_SPARE = 4

/** Shows `digest` a stretch of a file, or as much of it as there is. */
export async function digestInto(
  digest: { update(bytes: Uint8Array): unknown },
  { path, offset, length }: Segment,
): Promise<void> {
  const file = await open(path)
  const buffer = spare.pop() ?? Buffer.allocUnsafeSlow(READ_BYTES)
  try {
    for (let done = 0; done < length; ) {
      const { bytesRead } = await file.read(buffer, 0, Math.min(READ_BYTES, length - done), offset + done)
      if (bytesRead === 0) return
      digest.update(buffer.subarray(0, bytesRead))
      done += bytesRead
    }
  } finally {
    if (spare.length < MOST_SPARE) spare.push(buffer)
    await file.close()
  }
}

/** The SHA-256 in hex. */
export async function hashOfFile(path: string, offset = 0, length = Infinity): Promise<string> {
  const hash = createHash('sha256')
  await digestInto(hash, { path, offset, length })
  return hash.digest('hex')
}
