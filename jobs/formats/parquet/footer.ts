// A Parquet file's metadata, parsed.

import { type FileMetaData, parquetMetadata } from 'hyparquet'
import { InputError } from '../errors.ts'
import type { SourceFile } from '../source.ts'
import { damaged } from './errors.ts'
import { COLUMNS_KEY, CREATED_BY } from './schema.ts'
import { MAGIC, readFooter, TAIL_BYTES } from './tail.ts'

export async function readMetadata(source: SourceFile): Promise<FileMetaData> {
  const footer = await readFooter(source)
  const metadata = parseFooter(source.name, footer)
  await checkIsOneFile(source, source.size - footer.length - describedBytes(metadata))
  return metadata
}

/** What our writer noted. Another that rewrites the file may copy the note, and change the columns. */
export async function readOwnColumns(source: SourceFile): Promise<string | undefined> {
  const { created_by: writer, key_value_metadata: notes } = await readMetadata(source)
  return writer === CREATED_BY ? notes?.find(({ key }) => key === COLUMNS_KEY)?.value : undefined
}

/** Its columns, as far as they differ in how their values are stored. */
export async function readHeading(source: SourceFile): Promise<string> {
  const { schema } = await readMetadata(source)
  const columns = schema.slice(1).map(({ name, type = 'group', scale, logical_type, converted_type }) => {
    const meaning = /^(DATE|TIME|DECIMAL)(STAMP)?/.exec(logical_type?.type ?? converted_type ?? '')?.[0]
    return `${name} ${meaning ?? type}${scale ? ` of scale ${scale}` : ''}`
  })
  return columns.join(', ')
}

export function parseFooter(file: string, footer: Buffer): FileMetaData {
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
