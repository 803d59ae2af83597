// xz. The library stops at the end of one stream and does not say where that was, so the ends are found here.
// It unpacks one stream at a time in a process: a second waits until the first has been read or closed.

import { ReadableStream } from 'node:stream/web'
import { crc32 } from 'node:zlib'
import xz from 'xz-decompress'
import type { Cursor } from '../cursor.ts'
import { hasMore, Truncated, Unsupported } from './packed.ts'

const MAGIC = Buffer.from('\xfd7zXZ\0', 'latin1')
/** A checksum of the next six bytes, the length of the index, the stream's flags, and `FOOTER_MAGIC`. */
const FOOTER_BYTES = 12
const FOOTER_MAGIC = 'YZ'
const SHA_256 = 10

export async function* unpackXz(cursor: Cursor): AsyncGenerator<Uint8Array> {
  do {
    const header = await cursor.peek(MAGIC.length + 2)
    if (header.length < MAGIC.length + 2) throw new Truncated()
    if (!MAGIC.equals(header.subarray(0, MAGIC.length)))
      throw new Error(`no stream starts at byte ${cursor.offset}`)
    if (header[MAGIC.length + 1] === SHA_256) {
      throw new Unsupported('has SHA-256 checks; unpack it first, or compress it without --check=sha256')
    }
    yield* unpackStream(cursor)
    await skipPadding(cursor)
  } while (await hasMore(cursor))
}

async function* unpackStream(cursor: Cursor): AsyncGenerator<Uint8Array> {
  try {
    yield* new xz.XzReadableStream(ReadableStream.from(oneStream(cursor)))
  } catch (error) {
    if (error instanceof Truncated) throw error
    // The library's errors do not tell damage from what it lacks.
    throw new Unsupported(
      'is damaged, or needs an xz filter such as --x86 or a dictionary over 64 MiB; fetch it again, or unpack it first',
    )
  }
}

/** The bytes up to the end of the next footer. */
async function* oneStream(cursor: Cursor): AsyncGenerator<Buffer> {
  for (;;) {
    const bytes = await cursor.peek(FOOTER_BYTES)
    if (bytes.length < FOOTER_BYTES) throw new Truncated()
    const end = footerEnd(bytes)
    // The last bytes stay, since a footer may start among them.
    yield cursor.advance(end ?? bytes.length - FOOTER_BYTES + 1)
    if (end) return
  }
}

function footerEnd(bytes: Buffer): number | undefined {
  let at = bytes.indexOf(FOOTER_MAGIC, FOOTER_BYTES - FOOTER_MAGIC.length)
  for (; at >= 0; at = bytes.indexOf(FOOTER_MAGIC, at + 1)) {
    if (bytes.readUInt32LE(at - 10) === crc32(bytes.subarray(at - 6, at))) return at + FOOTER_MAGIC.length
  }
  return undefined
}

async function skipPadding(cursor: Cursor): Promise<void> {
  for (let bytes = await cursor.peek(1); bytes[0] === 0; bytes = await cursor.peek(1)) {
    const end = bytes.findIndex(Boolean)
    cursor.advance(end < 0 ? bytes.length : end)
  }
}
