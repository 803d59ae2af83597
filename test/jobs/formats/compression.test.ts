import { readFileSync } from 'node:fs'
import { deflateSync, gzipSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { withoutCompressionSuffix } from '../../../jobs/formats/compression/codecs.ts'
import { unpack } from '../../../jobs/formats/compression/decoders.ts'
import { readSplit } from '../../../jobs/formats/index.ts'
import { fixed } from '../../../jobs/formats/spec.ts'
import { tar, zip } from '../../streaming/archives.ts'
import { accessTo, ctx, file, inputError, plan, readStream, records } from './harness.ts'

const linesOf = (count) => Array.from({ length: count }, (_, i) => `row ${(i * i) % 101} é`)
const textOf = (count) => `${linesOf(count).join('\n')}\n`
const TEXTS = { short: textOf(30), long: textOf(40_000), empty: '' }
const MADE = { gz: gzipSync, deflate: deflateSync }

function sample(length, suffix) {
  if (suffix in MADE) return MADE[suffix](TEXTS[length])
  if (length === 'empty' && suffix.startsWith('hadoop')) return Buffer.alloc(4)
  return readFileSync(new URL(`compressed/${length}.${suffix}`, import.meta.url))
}

/** Straight from memory, since these tests make thousands of files. */
async function unpacked(codec, bytes) {
  async function* stored(start, _end, limit = bytes.length) {
    if (start < limit) yield bytes.subarray(start, limit)
  }
  const chunks = []
  for await (const chunk of unpack('a', codec, { size: bytes.length, stored })) chunks.push(chunk)
  return Buffer.concat(chunks).toString()
}

describe.each([
  ['gzip', 'gz'],
  ['deflate', 'deflate'],
  ['Zstandard', 'zst'],
  ['bzip2', 'bz2'],
  ['xz', 'xz'],
  ['LZ4', 'lz4'],
  ['LZ4', 'hadoop.lz4'],
  ['Snappy', 'hadoop.snappy'],
  ['zip', 'zip'],
])('%s as .%s', (codec, suffix) => {
  const short = sample('short', suffix)
  const name = `a.${suffix.toUpperCase()}`

  test('is read whole, however it is split and staged', async () => {
    expect(await records('lines', short, { name, splitBytes: 9, segmentBytes: 5 })).toEqual(linesOf(30))
    expect(await records('file', sample('long', suffix), { name })).toEqual([TEXTS.long])
  })

  test.skipIf(codec === 'zip')('is read to its end when files were joined', async () => {
    const joined = Buffer.concat([short, sample('empty', suffix), short])
    for (const segmentBytes of [0, 7, short.length]) {
      expect(await records('file', joined, { name, segmentBytes })).toEqual([TEXTS.short.repeat(2)])
    }
    await expect(unpacked(codec, joined.subarray(0, -1))).rejects.toMatchObject(inputError(/truncated/))
    const strayed = Buffer.concat([short, Buffer.from('some plain text')])
    await expect(unpacked(codec, strayed)).rejects.toMatchObject(inputError(/damaged/))
  })

  test('is refused when cut at any length', async () => {
    for (let length = 1; length < short.length; length++) {
      const reading = unpacked(codec, short.subarray(0, length))
      await expect(reading, `${length}`).rejects.toMatchObject(inputError(/^a is (a truncated|damaged)/))
    }
  })

  test('is refused or unharmed when any byte is changed', async () => {
    for (let at = 0; at < short.length; at++) {
      const changed = Buffer.from(short)
      changed[at] ^= 1 << (at % 8)
      const result = await unpacked(codec, changed).catch((error) => error)
      if (typeof result !== 'string') expect(result, `${at}`).toMatchObject(inputError(/^a /))
      // With no checksum, Hadoop's blocks can vouch only for their length.
      else if (!suffix.startsWith('hadoop')) expect(result, `${at}`).toBe(TEXTS.short)
    }
  })

  test('can be left half read, and read again', async () => {
    const access = accessTo([file(sample('long', suffix), name)])
    const [split] = await plan('lines', access)
    for await (const _ of readSplit('lines', split, access, ctx)) break
    expect(await unpacked(codec, short)).toBe(TEXTS.short)
  })

  test('passes on a failure to stage as it is', async () => {
    const lost = new Error('out of reach')
    const access = accessTo([file(short, name)], { segmentBytes: 20 })
    const stage = (...range) => (access.requests.length > 0 ? Promise.reject(lost) : access.stage(...range))
    const [split] = await plan('file', access)
    await expect(readSplit('file', split, { ...access, stage }, ctx).next()).rejects.toBe(lost)
  })

  test.skipIf(suffix === 'hadoop.lz4')('is refused without its suffix, which the error gives', async () => {
    const refusal = inputError(new RegExp(`not text; .* ends in \\.${suffix.replace('hadoop.', '')}`))
    for (const input of ['lines', 'bytes']) {
      await expect(records(input, short, { splitBytes: 50 })).rejects.toMatchObject(refusal)
      await expect(readStream('stdin', [short], input).next()).rejects.toMatchObject(refusal)
    }
  })
})

test('Zstandard may have skippable frames, and a size in place of a checksum', async () => {
  const skippable = Buffer.from('502a4d1802000000ffff', 'hex')
  const content = Buffer.concat([skippable, sample('short', 'sized.zst'), skippable])
  expect(await records('lines', content, { name: 'a.zstd' })).toEqual(linesOf(30))
  await expect(unpacked('Zstandard', content.subarray(0, -1))).rejects.toThrow(/truncated/)
})

test('zeros may pad the streams of an xz file', async () => {
  const padded = [sample('short', 'xz'), Buffer.alloc(8)]
  expect(await unpacked('xz', Buffer.concat([...padded, ...padded]))).toBe(TEXTS.short.repeat(2))
})

test("a zip's folders and what macOS adds are ignored", async () => {
  const names = ['d/', 'd/.DS_Store', 'd/a.txt', '__MACOSX/d/._a.txt']
  const content = zip(names.map((name) => [name, name]))
  expect(await records('lines', content, { name: 'a.zip' })).toEqual(['d/a.txt'])
})

const zipOf = (...names) => zip(names.map((name) => [name, 'x']))
const archive = tar([['a.txt', 'a\n']])

test.each([
  ['two.zip', zipOf('a', 'b'), /several files, such as a and b; unpack it/],
  ['book.zip', zipOf('[Content_Types].xml', 'xl/workbook.xml'), /workbook, save it as CSV/],
  ['book.xlsx', zipOf('[Content_Types].xml', 'xl/workbook.xml'), /save a workbook as CSV/],
  ['none.zip', zipOf('d/'), /holds no file/],
  ['nested.zip', zipOf('a.br'), /holds a\.br, which is compressed again/],
  ['wide.zst', sample('short', 'wide.zst'), /window over the limit of 32 MiB/],
  ['framed.snappy', Buffer.from('\xff\x06\0\0sNaPpY', 'latin1'), /framing format/],
  ['twice.gz', gzipSync(gzipSync('a')), /gzip data, not text; unpack it first/],
  ['a.tar.gz', gzipSync(archive), /a tar archive.*unpack it first/],
  ['a.tar.deflate', deflateSync(archive), /a tar archive.*unpack it first/],
  ['archive', archive, /a tar archive.*unpack it first/],
  ...['tar', 'TGZ', '7z', 'rar', 'lzo', 'br', 'Z', 'lzma'].map((end) => [`a.${end}`, 'x', /unpack it first/]),
])('%s is refused', async (name, content, message) => {
  for (const input of ['lines', 'bytes']) {
    await expect(records(input, content, { name })).rejects.toMatchObject(inputError(message))
  }
})

test('binary records and text may start like compressed data', async () => {
  for (const hex of ['1f8b0800', '28b52ffd', '504b0304', 'fffe0000']) {
    const record = Buffer.from(hex, 'hex')
    const read = await records(fixed(4), Buffer.concat([record, record]), { splitBytes: 4 })
    expect(read).toEqual([new Uint8Array(record), new Uint8Array(record)])
  }
  for (const line of ['BZh9', 'x^2', 'x\x011', 'PK']) expect(await records('lines', line)).toEqual([line])
})

test('only the last suffix names a codec', () => {
  const names = ['a.json.GZ', 'a.csv.zstd', 'a.snappy.parquet', 'a.gz.parquet', 'a.gz/b', 'a.tar.gz']
  expect(names.map(withoutCompressionSuffix)).toEqual(['a.json', 'a.csv', ...names.slice(2)])
})
