// Reads a whole file from a stream of its bytes, outside any task.

import { Cursor } from './cursor.ts'
import { formatOf } from './file-formats.ts'
import { hasMagic, MAGIC } from './pairs/page.ts'
import { refusePairs } from './pairs/read.ts'
import type { FileSpec } from './spec.ts'

/** With no format given, a `pairs` file is known by its first bytes, and any other is read as lines. */
export async function* readStream(
  name: string,
  bytes: AsyncIterable<Uint8Array>,
  given?: FileSpec,
): AsyncGenerator<unknown> {
  const cursor = new Cursor(buffers(bytes), 0)
  const file = { name, encoding: 'utf-8', cursor, start: 0, end: Infinity }
  try {
    const spec = given ?? (hasMagic(await cursor.peek(MAGIC.length)) ? 'pairs' : 'lines')
    if (spec !== 'pairs') await refusePairs(file)
    for await (const { count, record } of formatOf(spec, name, {}).read(file)) {
      for (let index = 0; index < count; index++) yield record(index)
    }
  } finally {
    await cursor.close()
  }
}

async function* buffers(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)
}
