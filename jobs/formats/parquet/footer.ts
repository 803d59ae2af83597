// A Parquet file ends with its metadata, the metadata's length, and the four bytes that it starts with.

import { type FileMetaData, parquetMetadata } from 'hyparquet'
import { InputError } from '../errors.ts'
import type { SourceFile } from '../source.ts'
import { damaged, mebibytes } from './errors.ts'
import { COLUMNS_KEY, CREATED_BY } from './schema.ts'

const MAGIC = 'PAR1'
const ENCRYPTED_MAGIC = 'PARE'
const GZIP_MAGIC = '\x1f\x8b'
const LENGTH_BYTES = 4
const TAIL_BYTES = LENGTH_BYTES + MAGIC.length
/** Parsed, it takes about ten times as much of the heap. */
const MAX_FOOTER_BYTES = 64 * 2 ** 20

export async function readMetadata(source: SourceFile): Promise<FileMetaData> {
  const footer = await readFooter(source)
  const metadata = parse(source.name, footer)
  await checkIsOneFile(source, source.size - footer.length - describedBytes(metadata))
  return metadata
}

/** What our writer noted. Another that rewrites the file may copy the note, and change the columns. */
export async function readOwnColumns(source: SourceFile): Promise<string | undefined> {
  const { created_by: writer, key_value_metadata: notes } = await readMetadata(source)
  return writer === CREATED_BY ? notes?.find(({ key }) => key === COLUMNS_KEY)?.value : undefined
}

function parse(file: string, footer: Buffer): FileMetaData {
  try {
    return parquetMetadata(footer, { geoparquet: false })
  } catch (error) {
    throw damaged(file, 'its footer', error)
  }
}

/** The end of the last byte range that the metadata refers to. */
function describedBytes({ row_groups }: FileMetaData): number {
  const ends = row_groups
    .flatMap(({ columns }) => columns)
    .flatMap(({ meta_data: chunk, ...column }) => [
      Number(chunk?.dictionary_page_offset || chunk?.data_page_offset) + Number(chunk?.total_compressed_size),
      Number(chunk?.bloom_filter_offset) + Number(chunk?.bloom_filter_length),
      Number(column.offset_index_offset) + Number(column.offset_index_length),
    ])
  return ends.filter(Number.isFinite).reduce((last, end) => Math.max(last, end), MAGIC.length)
}

/** In files that are joined end to end, the last one's footer would describe the first one's bytes. */
async function checkIsOneFile(source: SourceFile, unknownBytes: number): Promise<void> {
  if (unknownBytes < TAIL_BYTES || unknownBytes > source.size - TAIL_BYTES) return
  const seam = await source.read(unknownBytes - MAGIC.length, unknownBytes + MAGIC.length)
  if (seam.toString('latin1') !== MAGIC + MAGIC) return
  throw new InputError(
    `${source.name} is several Parquet files end to end, as cat makes; read them as they were`,
  )
}

/** The metadata and all that follows it. */
async function readFooter(source: SourceFile): Promise<Buffer> {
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
