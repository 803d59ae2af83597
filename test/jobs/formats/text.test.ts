import { truncateSync } from 'node:fs'
import { expect, test } from 'vitest'
import { fixed } from '../../../jobs/formats/spec.ts'
import { accessTo, file, inputError, plan, readAll, records } from './harness.ts'

test.each(['lines', 'file', 'jsonl'])('%s drops a byte order mark', async (input) => {
  expect((await records(input, '\ufeff1')).map(String)).toEqual(['1'])
})

test('bytes keeps everything but the LF', async () => {
  expect(await records('bytes', '\ufeffa\r\n')).toEqual([Uint8Array.of(0xef, 0xbb, 0xbf, 97, 13)])
})

test('a lone CR among LFs stays in its line', async () => {
  expect(await records('lines', '10%\r20%\ndone\n')).toEqual(['10%\r20%', 'done'])
})

test('a file that changes from CR to LF is refused', async () => {
  const text = `${'line\r'.repeat(20_000)}more\nlines\n`
  await expect(records('lines', text)).rejects.toMatchObject(inputError(/CR line ends but has an LF/))
})

test.each(['lines', 'file', 'jsonl', 'csv'])('%s names the byte that is not UTF-8', async (input) => {
  const content = Buffer.concat([Buffer.from('é\n'.repeat(50_000)), Buffer.from('rôle\n', 'latin1')])
  await expect(records(input, content, { splitBytes: 100_000, name: 'old.txt' })).rejects.toMatchObject(
    inputError(/^old\.txt: byte 0xf4 at offset 150001 is not valid UTF-8.*--encoding/),
  )
})

test('a character cut off by the end of the file is refused', async () => {
  await expect(records('lines', Buffer.of(97, 0xe2, 0x82))).rejects.toThrow(/offset 1 /)
  await expect(records('lines', Buffer.of(97, 0, 10, 0, 98), { encoding: 'utf-16le' })).rejects.toThrow(
    /offset 4 /,
  )
})

test('windows-1252 has its euro sign and curly quotes', async () => {
  expect(await records('lines', Buffer.of(0x80, 0x93, 0xf4), { encoding: 'windows-1252' })).toEqual(['€“ô'])
})

test.each([
  [Buffer.from('plain\n', 'utf16le'), 'utf-8', /--encoding utf-16le/],
  [Buffer.from('plain\n', 'utf16le').swap16(), 'latin1', /--encoding utf-16be/],
  [Buffer.of(0xff, 0xfe, 0, 0, 97, 0, 0, 0), 'utf-8', /UTF-32LE.*convert/],
])('a file that is plainly in another encoding says which (%#)', async (content, encoding, advice) => {
  await expect(records('lines', content, { encoding })).rejects.toMatchObject(inputError(advice))
})

test.each([
  ['windows-949', '8c63b9e6', '똠방'],
  ['euc-kr', '8c63b9e6', '똠방'],
  ['shift_jis', '93fa967b8740', '日本①'],
  ['gbk', 'd6d0a2e3', '中€'],
  ['big5', 'a4a48862', '中\u00ca\u0304'],
  ['iso-8859-16', 'aa', 'Ș'],
])('%s is decoded as the standard says', async (encoding, hex, text) => {
  const content = Buffer.from(`${hex}0a${hex}`, 'hex')
  expect(await records('lines', content, { encoding, splitBytes: 3 })).toEqual([text, text])
})

test('a byte that is not CP949 is named', async () => {
  const reading = records('lines', Buffer.from('8c630ab9e6ff0a', 'hex'), { encoding: 'windows-949' })
  await expect(reading).rejects.toMatchObject(inputError(/byte 0xff at offset 5 /))
})

test.each([
  ['utf-8', (text) => Buffer.from(text, 'utf16le')],
  ['utf-16', (text) => Buffer.from(text, 'utf16le').swap16()],
  ['latin1', (text) => Buffer.from(text)],
])('a byte order mark overrules %s, at every split size', async (encoding, encode) => {
  const text = 'id,name\n1,日本\n'
  const content = encode(`\ufeff${text}`)
  for (let splitBytes = 1; splitBytes <= content.length; splitBytes++) {
    expect(await records('lines', content, { encoding, splitBytes })).toEqual(['id,name', '1,日本'])
    expect(await records('csv', content, { encoding, splitBytes })).toEqual([{ id: '1', name: '日本' }])
  }
  expect(await records('file', content, { encoding })).toEqual([text])
})

test('an unknown encoding is a usage error', async () => {
  await expect(records('lines', 'a', { encoding: 'klingon' })).rejects.toMatchObject({ code: 'USAGE' })
})

test('a bad JSON line fails alone', async () => {
  expect(await readAll('jsonl', [file('1\n{oops\n \n{"__proto__":2}\n')])).toEqual([
    { file: 'input', offset: 0, record: 1 },
    { file: 'input', offset: 2, error: expect.stringMatching(/not JSON/) },
    { file: 'input', offset: 10, record: { ['__proto__']: 2 } },
  ])
})

test('a short last record of a fixed size is refused', async () => {
  await expect(records(fixed(4), 'abcdef')).rejects.toMatchObject(inputError(/2 bytes at offset 4/))
})

test('a record over the limit is refused', async () => {
  const { local } = file('')
  const size = 2 ** 32
  truncateSync(local.path, size)
  const sparse = [{ name: 'huge', size, local }]
  const options = { segmentBytes: size, splitBytes: size }
  await expect(plan('file', accessTo(sparse, options))).rejects.toMatchObject(inputError(/256 MiB/))
  await expect(readAll('bytes', sparse, options)).rejects.toMatchObject(inputError(/256 MiB/))
})

test('a JSON line keeps integers that a number would round', async () => {
  const line =
    '{"id":1234567890123456789,"n":[-9007199254740993,9007199254740991,1e21],"s":"\\" 12345678901234567"}'
  expect(await records('jsonl', line)).toEqual([
    { id: 1234567890123456789n, n: [-9007199254740993n, 9007199254740991, 1e21], s: '" 12345678901234567' },
  ])
})

test('CR line ends are not taken for one line because an editor added a last LF', async () => {
  await expect(records('lines', 'a\rb\rc\n')).rejects.toMatchObject(inputError(/CR line ends but has an LF/))
})

test('a file that is named as compressed is not read as it lies', async () => {
  await expect(records('bytes', 'BZh9', { name: 'log.bz2' })).rejects.toMatchObject(
    inputError(/truncated bzip2/),
  )
})

test.each([
  ['\x1f\x8b\x08\0', /is gzip data/],
  ['PK\x03\x04', /a zip archive or a workbook/],
])('%j does not start text, in any encoding', async (top, message) => {
  const reading = records('csv', Buffer.from(top, 'latin1'), { encoding: 'windows-1252' })
  await expect(reading).rejects.toMatchObject(inputError(message))
})
