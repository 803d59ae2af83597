// Unpacks a compressed file. This file is built apart from the task process, with its libraries, and is
// loaded only when there is such a file.

import { Cursor } from '../cursor.ts'
import { InputError } from '../errors.ts'
import { unpackBzip2 } from './bzip2.ts'
import type { CodecName } from './codecs.ts'
import { unpackSnappy } from './hadoop.ts'
import { unpackLz4 } from './lz4.ts'
import { CHUNK_BYTES, type PackedFile, Truncated, Unsupported } from './packed.ts'
import { unpackXz } from './xz.ts'
import { unpackZip } from './zip.ts'
import { unpackDeflate, unpackGzip } from './zlib.ts'
import { unpackZstd } from './zstd.ts'

type Decoder = (file: PackedFile) => AsyncIterable<Uint8Array>

function inOnePass(decode: (cursor: Cursor) => AsyncIterable<Uint8Array>): Decoder {
  return async function* (file) {
    const cursor = new Cursor(file.stored(0, file.size), 0)
    try {
      yield* decode(cursor)
    } finally {
      await cursor.close()
    }
  }
}

const DECODERS: Record<CodecName, Decoder> = {
  gzip: unpackGzip,
  deflate: unpackDeflate,
  Zstandard: inOnePass(unpackZstd),
  bzip2: inOnePass(unpackBzip2),
  xz: inOnePass(unpackXz),
  LZ4: inOnePass(unpackLz4),
  Snappy: inOnePass(unpackSnappy),
  zip: unpackZip,
}

/** The file's contents, in chunks that the caller may keep. Damage may come to light only after the last. */
export async function* unpack(name: string, codec: CodecName, file: PackedFile): AsyncGenerator<Buffer> {
  // A failure to fetch the bytes is no fault of the file, and another attempt may do better.
  let fetchError: unknown
  async function* stored(start: number, end: number, limit?: number): AsyncGenerator<Buffer> {
    const chunks = file.stored(start, end, limit)
    const noteError = (error: unknown): never => {
      fetchError = error
      throw error
    }
    try {
      // Not a `catch` around the `yield`, where a stream that is destroyed throws the decoder's own error.
      for (;;) {
        const { done, value } = await chunks.next().catch(noteError)
        if (done) return
        yield value
      }
    } finally {
      await chunks.return(undefined)
    }
  }

  try {
    for await (const { buffer, byteOffset, length } of DECODERS[codec]({ size: file.size, stored })) {
      for (let at = 0; at < length; at += CHUNK_BYTES) {
        yield Buffer.from(buffer, byteOffset + at, Math.min(CHUNK_BYTES, length - at))
      }
    }
  } catch (error) {
    throw fetchError ?? faultOf(name, codec, error as Error)
  }
}

function faultOf(name: string, codec: CodecName, error: Error): InputError {
  if (error instanceof Unsupported) return new InputError(`${name} ${error.message}`)
  const fault = error instanceof Truncated ? `is a truncated ${codec} file` : `is damaged or is not ${codec}`
  return new InputError(`${name} ${fault} (${error.message}); fetch it again or leave it out`)
}
