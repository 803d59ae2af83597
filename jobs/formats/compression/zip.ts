// A zip archive of one file.

import { Readable } from 'node:stream'
import { crc32 } from 'node:zlib'
import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader, type ZipFile } from 'yauzl'
import { codecOf } from './codecs.ts'
import { type PackedFile, Unsupported } from './packed.ts'

/** Folders, and what macOS adds to an archive unasked. */
const IGNORED = /[/\\]$|^__MACOSX\/|(^|\/)\.DS_Store$/

class RangeReader extends RandomAccessReader {
  constructor(private readonly file: PackedFile) {
    super()
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return Readable.from(this.file.stored(start, end, Math.min(end, this.file.size)), { objectMode: false })
  }
}

export async function* unpackZip(file: PackedFile): AsyncGenerator<Buffer> {
  const options = { decodeStrings: false, autoClose: false }
  const zip = await fromRandomAccessReaderPromise(new RangeReader(file), file.size, options)
  const entry = await onlyFile(zip)
  const name = entry.fileNameRaw.toString()
  if (codecOf(name)) throw new Unsupported(`holds ${name}, which is compressed again; unpack it first`)
  if (!entry.canDecodeFileData()) {
    throw new Unsupported('is encrypted, or compressed by something other than deflate; unpack it first')
  }
  yield* verifiedBytes(zip, entry, name)
}

async function onlyFile(zip: ZipFile): Promise<Entry> {
  let found: Entry | undefined
  for await (const entry of zip.eachEntry()) {
    if (IGNORED.test(entry.fileNameRaw.toString())) continue
    if (found) {
      throw new Unsupported(
        `holds several files, such as ${found.fileNameRaw} and ${entry.fileNameRaw}; ` +
          'unpack it first, or if it is a workbook, save it as CSV',
      )
    }
    found = entry
  }
  if (!found) throw new Unsupported('holds no file; leave it out')
  return found
}

/** The library checks an entry's size, but not its checksum. */
export async function* verifiedBytes(zip: ZipFile, entry: Entry, name: string): AsyncGenerator<Buffer> {
  if (!entry.canDecodeFileData()) {
    throw new Error(`${name} is encrypted, or compressed by something other than deflate`)
  }
  let checksum = 0
  for await (const chunk of await zip.openReadStreamPromise(entry)) {
    checksum = crc32(chunk, checksum)
    yield chunk
  }
  if (checksum !== entry.crc32) throw new Error(`${name} does not match its checksum`)
}
