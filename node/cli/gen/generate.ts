import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { KINDS, type LineWriter, MAX_LINE_BYTES } from './kinds.ts'
import { Random } from './random.ts'
import { generateShop } from './shop.ts'

const CHUNK_BYTES = 2 ** 20
const PARTS = 4

export interface Recipe {
  kind: keyof typeof KINDS | 'shop'
  bytes: number
  seed: number
}

/** Fills `folder` with a shop's tables, or with as many whole lines as fit in the size. Resolves to the bytes written. */
export async function generate(
  folder: string,
  { kind, bytes, seed }: Recipe,
  signal?: AbortSignal,
): Promise<number> {
  if (kind === 'shop') return generateShop(folder, { bytes, seed }, signal)
  const writeLine = KINDS[kind](new Random(seed), bytes)
  const parts = bytes < CHUNK_BYTES ? 1 : PARTS
  let writtenBytes = 0

  function* counted(chunks: Iterable<Buffer>): Generator<Buffer> {
    for (const chunk of chunks) {
      writtenBytes += chunk.length
      yield chunk
    }
  }

  for (let part = 0; part < parts; part++) {
    const chunks = counted(lines(writeLine, Math.floor(bytes / parts)))
    await writeFile(join(folder, `part-${part}.txt`), chunks, { signal })
  }
  return writtenBytes
}

/** Each chunk is overwritten by the next. */
function* lines(writeLine: LineWriter, partBytes: number): Generator<Buffer> {
  const buffer = Buffer.alloc(CHUNK_BYTES + MAX_LINE_BYTES)
  let roomBytes = partBytes
  let filled = 0
  for (let end = writeLine(buffer, filled); end <= roomBytes; end = writeLine(buffer, filled)) {
    filled = end
    if (filled < CHUNK_BYTES) continue
    yield buffer.subarray(0, filled)
    roomBytes -= filled
    filled = 0
  }
  yield buffer.subarray(0, filled)
}
