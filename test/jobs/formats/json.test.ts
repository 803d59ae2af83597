import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { zip } from '../../streaming/archives.ts'
import { accessTo, file, inputError, plan, readAll, readStream, records } from './harness.ts'

const VALUES = [{ a: [1, { b: '],}' }] }, 'q"\\', -1.5e3, null, [], [[2]], true, 'é日本😀丢', {}, 7]

test.each([0, 2])('an array with an indent of %i is read in chunks of any size', async (indent) => {
  const text = JSON.stringify(VALUES, null, indent)
  // The top of a file is read in one piece.
  const padded = `\ufeff${' '.repeat(2 ** 16)}${text}\r\n`
  for (const [encoding, bytes] of [
    ['utf-8', Buffer.from(padded)],
    ['utf-16le', Buffer.from(padded, 'utf16le')],
    ['utf-16be', Buffer.from(padded, 'utf16le').swap16()],
  ]) {
    expect(await records('json', bytes, { encoding })).toEqual(VALUES)
  }
  const bytes = Buffer.from(padded)
  for (const size of [1, 2, 3, 7]) {
    const chunks = [bytes.subarray(0, 2 ** 16)]
    for (let at = 2 ** 16; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size))
    const read = []
    for await (const record of readStream('in', chunks, 'json')) read.push(record)
    expect(read).toEqual(VALUES)
  }
})

test.each([
  ['[{"a":1},{"a":2}]', [{ a: 1 }, { a: 2 }]],
  ['{\n "a": [1, 2]\n}\n', [{ a: [1, 2] }]],
  ['12', [12]],
  ['"a b"', ['a b']],
  [' [ ] ', []],
  ['\n', []],
])('%j holds %j', async (text, expected) => {
  expect(await records('json', text)).toEqual(expected)
  expect(await records('json', gzipSync(text), { name: 'a.json.gz' })).toEqual(expected)
})

test('the second byte of a Shift JIS character is not a backslash', async () => {
  const bytes = Buffer.from('["\x95\x5c","\xb1"]', 'latin1')
  expect(await records('json', bytes, { encoding: 'sjis' })).toEqual(['表', 'ｱ'])
})

test('offsets are in bytes, and a bad element fails alone', async () => {
  expect(await readAll('json', [file('["é", {oops},\n 3]')])).toEqual([
    { file: 'input', offset: 1, record: 'é' },
    { file: 'input', offset: 7, error: expect.stringMatching(/not JSON/) },
    { file: 'input', offset: 16, record: 3 },
  ])
})

test('a large file is not cut, and its first records come before the rest is read', async () => {
  const values = ['x'.repeat(400_000), 1, 'y'.repeat(200_000)]
  const text = JSON.stringify(values)
  expect(await plan('json', accessTo([file(text)]), 1000)).toHaveLength(1)
  expect(await records('json', text, { segmentBytes: 50_001 })).toEqual(values)
  function* endless() {
    yield Buffer.from('[')
    for (;;) yield Buffer.from('1,'.repeat(1000))
  }
  expect(await readStream('in', endless(), 'json').next()).toEqual({ done: false, value: 1 })
})

test.each([
  ['[1,2', /truncated/],
  ['[1,', /truncated/],
  ['[{"a":1}', /truncated/],
  ['{"a":"}', /truncated/],
  ['[1,]', /a value should be at byte 3/],
  ['[1 2]', /a comma or ] should be at byte 3/],
  ['[1] x', /goes on at byte 4/],
  ['{"a":1}\n{"a":2}\n', /'jsonl'/],
  ['[1]\n[2]\n', /'jsonl'/],
])('%j is a fault of the file', async (text, message) => {
  await expect(records('json', text)).rejects.toMatchObject(inputError(message))
})

test.each(['json', 'jsonl'])("'%s' reads large integers and Python's numbers", async (format) => {
  const text = '{"a":NaN,"b":[Infinity,-Infinity],"c":"NaN \\" Infinity","d":-9007199254740993}'
  expect(await records(format, text)).toEqual([
    { a: Number.NaN, b: [Infinity, -Infinity], c: 'NaN " Infinity', d: -9007199254740993n },
  ])
  for (const bad of ['{NaN:1}', '{"a":-NaN}', '{"a":1NaN}', '{"a":NaN,"b":09007199254740993}'])
    await expect(records(format, bad)).rejects.toThrow('not JSON')
})

test.each([
  ['a.json', '[{"a":1},{"a":2}]\n'],
  ['a.json.gz', gzipSync('[{"a":1},{"a":2}]')],
  ['a.zip', zip([['a.json', '[{"a":1},{"a":2}]']])],
  ['long.json', JSON.stringify(Array(50_000).fill(1))],
  ['rows.json', '[{"a":1},\n{"a":2}]'],
  ['object.json', '{"rows": [\n{"a":1},\n{"a":2}]}'],
  ['pretty', JSON.stringify([{ a: 1 }], null, 2)],
  ['pretty.txt', JSON.stringify({ a: 1 }, null, 2)],
])("'jsonl' points %s to 'json'", async (name, content) => {
  await expect(records('jsonl', content, { name })).rejects.toMatchObject(inputError(/read it as 'json'/))
})

test.each([
  ['part-0.json', '{"a":1}\n{"a":2}\n', [{ a: 1 }, { a: 2 }]],
  ['part-1.json', '{"a":1}\n', [{ a: 1 }]],
  ['arrays.json', '[1]\n[2]\n', [[1], [2]]],
  ['a.jsonl', '[1,2]\n', [[1, 2]]],
])("'jsonl' reads %s", async (name, content, expected) => {
  expect(await records('jsonl', content, { name })).toEqual(expected)
})
