// The kinds of compressed file and archive: how each is known, and whether it is read.

import { InputError } from '../errors.ts'

/** A key of the table in decoders.ts, and the word for the codec in messages. */
export type CodecName = 'gzip' | 'deflate' | 'Zstandard' | 'bzip2' | 'xz' | 'LZ4' | 'Snappy' | 'zip'

export interface Codec {
  /** Completes "the file is …". */
  kind: string
  /** In lower case, the usual one first. */
  suffixes: string[]
  /** Tests a file's first 512 bytes, read as Latin-1. No text may pass. */
  signature?: { test(top: string): boolean }
  /** Absent if such files are refused. */
  decoder?: CodecName
}

const startsWith = (...starts: string[]): Codec['signature'] => ({
  test: (top) => starts.some((start) => top.startsWith(start)),
})

/** Old archives have no magic number, but every header holds the sum of its bytes, counting that field as spaces. */
function isTar(top: string): boolean {
  const field = top.slice(148, 156)
  if (!field.includes('\0')) return false
  const header = Buffer.from(top, 'latin1').fill(' ', 148, 148 + field.length)
  return Number.parseInt(field, 8) === header.reduce((sum, byte) => sum + byte, 0)
}

/** Hadoop writes no magic number, but a block's length comes twice: in its header, and in Snappy's own. */
function isHadoopSnappy(top: string): boolean {
  const bytes = Buffer.from(top, 'latin1')
  return (
    bytes.length > 9 &&
    bytes[0] === 0 &&
    bytes[8] > 0 &&
    snappyLength(bytes.subarray(8)) === bytes.readUInt32BE()
  )
}

/** The unpacked length that starts a block of Snappy, seven bits to a byte. */
export function snappyLength(block: Buffer): number {
  let length = 0
  for (const [index, byte] of block.subarray(0, 5).entries()) {
    length += (byte & 0x7f) * 128 ** index
    if (byte < 0x80) break
  }
  return length
}

export const SNAPPY_FRAMING = '\xff\x06\0\0sNaPpY'

/** The first that fits is taken, so tar comes before the codecs that it is compressed with. */
const CODECS: Codec[] = [
  {
    kind: 'a tar archive',
    suffixes: [
      '.tar',
      '.tgz',
      '.tbz',
      '.tbz2',
      '.txz',
      '.tzst',
      '.tar.gz',
      '.tar.bz2',
      '.tar.xz',
      '.tar.zst',
    ],
    signature: { test: isTar },
  },
  { kind: 'gzip data', decoder: 'gzip', suffixes: ['.gz', '.gzip'], signature: startsWith('\x1f\x8b\x08') },
  // The headers of zlib's other levels could start text.
  { kind: 'deflate data', decoder: 'deflate', suffixes: ['.deflate'], signature: startsWith('\x78\x9c') },
  {
    kind: 'Zstandard data',
    decoder: 'Zstandard',
    suffixes: ['.zst', '.zstd'],
    // pzstd starts with a skippable frame.
    signature: startsWith('\x28\xb5\x2f\xfd', '\x50\x2a\x4d\x18'),
  },
  { kind: 'bzip2 data', decoder: 'bzip2', suffixes: ['.bz2'], signature: /^BZh[1-9](1AY&SY|.rE8P\x90)/ },
  { kind: 'xz data', decoder: 'xz', suffixes: ['.xz'], signature: startsWith('\xfd7zXZ\0') },
  { kind: 'LZ4 data', decoder: 'LZ4', suffixes: ['.lz4'], signature: startsWith('\x04\x22\x4d\x18') },
  { kind: 'Snappy data', decoder: 'Snappy', suffixes: ['.snappy'], signature: { test: isHadoopSnappy } },
  {
    kind: 'a zip archive or a workbook',
    decoder: 'zip',
    suffixes: ['.zip'],
    signature: startsWith('PK\x03\x04', 'PK\x05\x06'),
  },
  { kind: "data in Snappy's framing format", suffixes: ['.sz'], signature: startsWith(SNAPPY_FRAMING) },
  { kind: 'a 7z archive', suffixes: ['.7z'], signature: startsWith('7z\xbc\xaf\x27\x1c') },
  { kind: 'a RAR archive', suffixes: ['.rar'], signature: startsWith('Rar!\x1a\x07') },
  { kind: 'LZO data', suffixes: ['.lzo', '.lzo_deflate'], signature: startsWith('\x89LZO\0') },
  { kind: 'LZMA data', suffixes: ['.lzma', '.lz'], signature: startsWith('\x5d\0\0\x80\0', 'LZIP\x01') },
  { kind: 'Brotli data', suffixes: ['.br'] },
  { kind: 'the output of compress', suffixes: ['.z'], signature: startsWith('\x1f\x9d') },
]

function suffixOf(name: string, { suffixes }: Codec): string | undefined {
  return suffixes.find((suffix) => name.slice(-suffix.length).toLowerCase() === suffix)
}

/** The codec that a file's name claims. Such a file is never cut. */
export function codecOf(name: string): Codec | undefined {
  return CODECS.find((codec) => suffixOf(name, codec))
}

export function codecShownBy(top: string): Codec | undefined {
  return CODECS.find(({ signature }) => signature?.test(top))
}

/** Nothing for a plain file. Refuses a file whose codec is not read. */
export function decoderNameOf(name: string): CodecName | undefined {
  const codec = codecOf(name)
  if (!codec || codec.decoder) return codec?.decoder
  throw new InputError(
    `${name} is named as ${codec.kind}, which is not read; unpack it first, or rename it if it is something else`,
  )
}

/** The name of what a compressed file holds: `a.csv` for `a.csv.gz`. */
export function withoutCompressionSuffix(name: string): string {
  const codec = codecOf(name)
  const suffix = codec?.decoder && suffixOf(name, codec)
  return suffix ? name.slice(0, -suffix.length) : name
}
