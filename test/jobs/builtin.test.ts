import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { Driver, source } from './harness.ts'
import { inlineJobs } from './inline.ts'

const { space, runner } = inlineJobs()
const data = source('../shared/data')

async function run(name, inputs, params = {}, options = {}) {
  const bundle = await space.bundle(source(`jobs/builtin/${name}.ts`))
  const parts = await new Driver(runner, space, bundle, inputs, {
    params: Object.entries(params),
    ...options,
  }).parts()
  return Buffer.concat(parts.map((path) => readFileSync(path)))
}
const text = async (...args) => String(await run(...args))
const file = (content) => [space.write('input', content)]

test('grep keeps matching lines in order, and needs a pattern', async () => {
  expect(await text('grep', file('b1\nx\na\t2\n'), { pattern: '\\d$' })).toBe('b1\na\t2\n')
  await expect(run('grep', file('a\n'))).rejects.toThrow('-p pattern=REGEX')
})

test('grep tries each line from its start, whatever the flags', async () => {
  expect(await text('grep', file('ba\na\n'), { pattern: 'a', flags: 'g' })).toBe('ba\na\n')
})

test('wordcount splits on any white space', async () => {
  expect(await text('wordcount', file(' a  b \na\tb\u00a0c a\n'))).toBe('a\t3\nb\t2\nc\t1\n')
})

test('sort keeps every byte of every line', async () => {
  const sorted = await run(
    'sort',
    file(Buffer.from('\xff\nb\r\n\na\tb\na\nb', 'latin1')),
    {},
    { reducers: 3 },
  )
  expect(sorted.toString('latin1')).toBe('\na\na\tb\nb\nb\r\n\xff\n')
})

test('sort orders binary records by their keys', async () => {
  expect(await text('sort', file('c\n1a\n3b\n2'), { 'record-size': '3', 'key-size': '1' })).toBe(
    'a\n3b\n2c\n1',
  )
  await expect(run('sort', file('abc'), { 'record-size': '3', 'key-size': '4' })).rejects.toThrow(
    'key-size is 4',
  )
})

test('term-vector and inverted-index go by file', async () => {
  const [a, b] = [...file('The cat\nthe hat, the cat\n'), ...file('a cat\n')].sort()
  expect(await text('term-vector', [a, b], { terms: '2' })).toBe(
    `${a}\t[["the",3],["cat",2]]\n${b}\t[["a",1],["cat",1]]\n`,
  )
  expect(await text('inverted-index', [b, a])).toBe(
    `a\t["${b}"]\ncat\t["${a}","${b}"]\nhat\t["${a}"]\nthe\t["${a}"]\n`,
  )
})

test('reverse-links reads links however they were saved', async () => {
  const saved = [
    '# a "note\na\tz\n# another\nb\tz\r\n',
    'source,target\r\n"c","z"\r\n',
    'From;To\nd; z\n',
    'e,f\tz\n',
  ].flatMap(file)
  expect(await text('reverse-links', saved)).toBe('z\t["a","b","c","d","e,f"]\n')
  expect(await text('reverse-links', file('u,v\n0,1\n2,1\n'))).toBe('1\t["0","2"]\n')
  await expect(run('reverse-links', file('a,,b\n'))).rejects.toThrow('a link is a source and a target')
  await expect(run('reverse-links', file('target,source\na,b\n'))).rejects.toThrow('put the source')
})

test('url-count fails when it understands no line of any file', async () => {
  const other = file('{"url":"/a"}\n')
  await expect(run('url-count', other)).rejects.toThrow('no record was understood')
  expect(await text('url-count', [...other, ...file('x "GET /a HTTP/1.1" 200\n')])).toBe('/a\t1\n')
})

describe.skipIf(!existsSync(data))('on real data (skipped when it is absent)', () => {
  const table = (output) =>
    new Map(
      output
        .trimEnd()
        .split('\n')
        .map((line) => line.split('\t')),
    )

  test('wordcount', async () => {
    const books = readdirSync(join(data, 'books')).map((name) => join(data, 'books', name))
    const output = await run('wordcount', books, {}, { reducers: 1 })
    expect(createHash('sha256').update(output).digest('hex')).toBe(
      '722a06e64ebfb3d94827701b7390ffa3731c4d1bae75123b5e572d6411870960',
    )
  })

  test('url-count', async () => {
    const counts = table(await text('url-count', [join(data, 'access.log')]))
    expect([counts.size, counts.get('/favicon.ico'), counts.get('/style2.css')]).toEqual([1498, '807', '546'])
  })

  test('reverse-links', async () => {
    const sources = table(await text('reverse-links', [join(data, 'links.tsv')]))
    expect([sources.size, JSON.parse(sources.get('United_States')).length]).toEqual([4133, 1551])
  })
})
