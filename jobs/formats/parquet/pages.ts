// Decodes a column chunk a page at a time. hyparquet's whole-file readers would hold a row group as
// JavaScript values, round decimals and timestamps, and pass over checksums, so only its page decoders are used.

import { crc32 } from 'node:zlib'
import type { DataReader, PageHeader } from 'hyparquet'
import { viewOf } from '../../codec/index.ts'
import {
  CODECS,
  DEFAULT_PARSERS,
  decompressPage,
  parquetHeader,
  readDataPage,
  readDataPageV2,
  readPlain,
} from './decoders.ts'
import { mebibytes, unreadableColumn } from './errors.ts'
import type { Chunk } from './table.ts'

const MAX_PAGE_BYTES = 2 ** 30
const MAX_PAGE_VALUES = 2 ** 25
/** hyparquet unpacks indexes of at most 24 bits. */
const MAX_DICTIONARY_VALUES = 2 ** 24

type Decoder = Parameters<typeof readDataPage>[2]

export interface Page {
  /** The number of entries: one for each value, null or empty list. */
  count: number
  /** For each entry, how many optional or repeated nodes on its path are present. Empty if there are none. */
  definitionLevels: ArrayLike<number>
  /** For each entry, the depth of the list that it continues, or 0 for a new row. Empty outside lists. */
  repetitionLevels: ArrayLike<number>
  /** The values that are there, or their places in the dictionary. */
  dataPage: ArrayLike<unknown>
  dictionary?: ArrayLike<unknown>
}

export function* readPages(file: string, chunk: Chunk, bytes: Buffer): Generator<Page, undefined> {
  const decoder = decoderOf(chunk)
  const reader: DataReader = { view: viewOf(bytes), offset: 0 }
  let dictionary: ArrayLike<unknown> = []
  while (reader.offset < bytes.length) {
    const header = parquetHeader(reader)
    const body = takeBody(reader, header)
    const data = header.data_page_header ?? header.data_page_header_v2
    const count = (data ?? header.dictionary_page_header)?.num_values ?? 0
    const excess = excessOf(header, count, data ? MAX_PAGE_VALUES : MAX_DICTIONARY_VALUES)
    if (excess) throw unreadableColumn(file, decoder.pathInSchema, excess, 'write smaller row groups')
    if (count === 0) continue
    if (!data) dictionary = readDictionary(unpack(body, header, decoder), count, decoder)
    else {
      const isIndexed = data.encoding.endsWith('_DICTIONARY')
      yield { count, ...readData(body, header, decoder), dictionary: isIndexed ? dictionary : undefined }
    }
  }
}

function excessOf(
  { uncompressed_page_size: bytes }: PageHeader,
  count: number,
  maxCount: number,
): string | undefined {
  if (count > maxCount) return `has a page of ${count} values, over the limit of ${maxCount}`
  if (bytes <= MAX_PAGE_BYTES) return undefined
  return `has a page of ${mebibytes(bytes)}, over the limit of ${mebibytes(MAX_PAGE_BYTES)}`
}

function decoderOf({ path, codec }: Chunk): Decoder {
  const { element: stored, path: pathInSchema } = path[path.length - 1]
  // hyparquet loses the day of an INT96 whose nanoseconds are negative, so it is asked for the bytes.
  const element: Decoder['element'] =
    stored.type === 'INT96' ? { ...stored, type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12 } : stored
  const type = element.type as Decoder['type']
  return {
    pathInSchema,
    type,
    element,
    schemaPath: path,
    codec,
    compressors: CODECS,
    parsers: DEFAULT_PARSERS,
  }
}

function takeBody(reader: DataReader, { compressed_page_size: length, crc }: PageHeader): Uint8Array {
  const { view, offset } = reader
  if (!(length >= 0 && offset + length <= view.byteLength)) throw new Error("a page's length is wrong")
  const body = new Uint8Array(view.buffer, view.byteOffset + offset, length)
  if (crc !== undefined && crc32(body) !== crc >>> 0) throw new Error("a page's checksum is wrong")
  reader.offset += length
  return body
}

function unpack(body: Uint8Array, header: PageHeader, { codec }: Decoder): Uint8Array {
  return decompressPage(body, header.uncompressed_page_size, codec, CODECS)
}

function readDictionary(bytes: Uint8Array, count: number, { type, element }: Decoder): ArrayLike<unknown> {
  return readPlain({ view: viewOf(bytes), offset: 0 }, type, count, element.type_length)
}

function readData(body: Uint8Array, header: PageHeader, decoder: Decoder): Omit<Page, 'count'> {
  const { data_page_header: v1, data_page_header_v2: v2 } = header
  if (v1) return readDataPage(unpack(body, header, decoder), v1, decoder)
  // Without these lengths, hyparquet would read the page's first byte for ever.
  const levelBytes = Number(v2?.repetition_levels_byte_length) + Number(v2?.definition_levels_byte_length)
  if (!(levelBytes <= body.length)) throw new Error("a page's header is wrong")
  return readDataPageV2(body, header, decoder)
}
