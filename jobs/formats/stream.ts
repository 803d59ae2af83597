// Reads a whole file from a stream of its bytes, outside any task.

import { Cursor } from './cursor.ts'
import { SpecError } from './errors.ts'
import { formatOf } from './file-formats.ts'
import { isIndexed, type Records } from './format.ts'
import { checkSignature } from './signature.ts'
import type { FileSpec } from './spec.ts'
import { encodingOf } from './text/charset.ts'

interface Stream {
  name: string
  encoding: string
  bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>
}

export async function* streamBatches(
  { name, encoding, bytes }: Stream,
  spec: FileSpec,
): AsyncGenerator<Records> {
  const cursor = new Cursor(buffers(bytes), 0)
  const file = { name, encoding, cursor, start: 0, end: Infinity, notice() {} }
  try {
    const format = formatOf(spec, name, {})
    if (isIndexed(format)) {
      throw new SpecError(
        'Parquet is read from its end, so it cannot come as a stream; give the file to run or submit',
      )
    }
    await checkSignature(format, file)
    yield* format.read({ ...file, encoding: await encodingOf(file) })
  } finally {
    await cursor.close()
  }
}

async function* buffers(chunks: Stream['bytes']): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)
}
