// A Parquet file ends with its metadata, the metadata's length, and the four bytes that it starts with.

import { InputError } from '../errors.ts'
import type { SourceFile } from '../source.ts'
import { damaged, mebibytes } from './errors.ts'

export const MAGIC = 'PAR1'
const ENCRYPTED_MAGIC = 'PARE'
const GZIP_MAGIC = '\x1f\x8b'
const LENGTH_BYTES = 4
export const TAIL_BYTES = LENGTH_BYTES + MAGIC.length
/** Parsed, it takes about ten times as much of the heap. */
const MAX_FOOTER_BYTES = 64 * 2 ** 20

/** The metadata and all that follows it. */
export async function readFooter(source: SourceFile): Promise<Buffer> {
  const { name, size } = source
  const tail = await source.read(Math.max(size - TAIL_BYTES, 0), size)
  if (tail.toString('latin1', LENGTH_BYTES) !== MAGIC) throw await notParquet(source)
  const footerBytes = tail.readUInt32LE() + TAIL_BYTES
  if (footerBytes > size - MAGIC.length) {
    throw damaged(name, 'its footer', new Error('it is longer than the file'))
  }
  if (footerBytes > MAX_FOOTER_BYTES) {
    throw new InputError(
      `${name} has a footer of ${mebibytes(footerBytes)}, over the limit of ${mebibytes(MAX_FOOTER_BYTES)}; ` +
        'write it as several files, or with larger row groups',
    )
  }
  return source.read(size - footerBytes, size)
}

async function notParquet(source: SourceFile): Promise<InputError> {
  const top = (await source.read(0, Math.min(MAGIC.length, source.size))).toString('latin1')
  return new InputError(`${source.name} ${diagnose(top)}`)
}

function diagnose(top: string): string {
  if (top === MAGIC)
    return 'is a truncated Parquet file, with no footer; fetch it again, or let its writer finish'
  if (top === ENCRYPTED_MAGIC) return 'is an encrypted Parquet file; write a copy without encryption'
  if (top.startsWith(GZIP_MAGIC))
    return 'is gzipped as a whole, and Parquet is read in place; unpack it first'
  return "is not a Parquet file; leave it out, or set the job's input to its real format"
}
