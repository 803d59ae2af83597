// gzip, and the zlib streams that Hadoop names .deflate.

import { pipeline, Readable, type Transform } from 'node:stream'
import { createGunzip, createInflate } from 'node:zlib'
import { CHUNK_BYTES, type PackedFile, Truncated } from './packed.ts'

async function* through(chunks: AsyncIterable<Buffer>, stream: Transform): AsyncGenerator<Buffer> {
  try {
    // An error on either side comes out of the iteration, so the callback has nothing to do.
    yield* pipeline(Readable.from(chunks, { objectMode: false }), stream, () => {})
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'Z_BUF_ERROR' ? new Truncated() : error
  }
}

export async function* unpackGzip({ size, stored }: PackedFile): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES })
  yield* through(stored(0, size), gunzip)
  // Node treats a zero byte after a gzip member as padding, and ignores whatever follows it.
  for await (const chunk of stored(gunzip.bytesWritten, size)) {
    if (chunk.some(Boolean)) throw new Error(`stray bytes follow byte ${gunzip.bytesWritten}`)
  }
}

/** Node stops at the end of one stream, and parts that were joined end to end have several. */
export async function* unpackDeflate({ size, stored }: PackedFile): AsyncGenerator<Buffer> {
  for (let start = 0; start < size; ) {
    const inflate = createInflate({ chunkSize: CHUNK_BYTES })
    // Where there are many short streams, each must not fetch the whole rest of the file.
    yield* through(stored(start, start === 0 ? size : start), inflate)
    start += inflate.bytesWritten
  }
}
