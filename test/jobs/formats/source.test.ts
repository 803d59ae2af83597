import { appendFileSync, rmSync, utimesSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { readSplit } from '../../../jobs/formats/index.ts'
import { accessTo, ctx, file, inputError, plan, readAll, records } from './harness.ts'

const first = gzipSync('a\nb')
const members = Buffer.concat([first, gzipSync(''), gzipSync('c\nd\n')])

test.each([0, 1, 5])('every member of a gzip file is read (segments of %i)', async (segmentBytes) => {
  const options = { name: 'log.GZ', splitBytes: 4, segmentBytes }
  expect(await records('lines', members, options)).toEqual(['a', 'bc', 'd'])
})

test('an empty gzip file has no records', async () => {
  for (const content of ['', gzipSync('')])
    expect(await records('csv', content, { name: 'a.gz' })).toEqual([])
})

test('a gzip file cut anywhere inside a member is refused', async () => {
  const two = Buffer.concat([first, first])
  for (let length = 1; length < two.length; length++) {
    if (length === first.length) continue
    await expect(
      records('lines', two.subarray(0, length), { name: 'a.gz' }),
      `${length}`,
    ).rejects.toMatchObject(inputError(/^a\.gz is a truncated gzip/))
  }
})

test('what is not gzip, alone or after a member, is refused', async () => {
  for (const content of ['plain text', Buffer.concat([first, Buffer.from('plain text')])]) {
    await expect(records('lines', content, { name: 'a.gz' })).rejects.toMatchObject(inputError(/not gzip/))
  }
})

test('zeros may pad a gzip file, but may not hide a member', async () => {
  const padded = Buffer.concat([first, Buffer.alloc(200_000)])
  expect(await records('lines', padded, { name: 'a.gz' })).toEqual(['a', 'b'])
  for (const before of [padded, padded.subarray(0, first.length + 3)]) {
    await expect(records('lines', Buffer.concat([before, first]), { name: 'a.gz' })).rejects.toMatchObject(
      inputError(/damaged/),
    )
  }
})

test.each([
  ['grows', (path) => appendFileSync(path, 'more'), /changed/],
  ['is touched', (path) => utimesSync(path, 1, 1), /changed/],
  ['is removed', rmSync, /no longer/],
])('a file that %s fails the job by name', async (_, change, message) => {
  const input = file('a\n', 'live.log')
  change(input.local.path)
  await expect(readAll('lines', [input])).rejects.toMatchObject(inputError(message))
})

test.each(['a.txt', 'a.gz'])('a failure to stage %s is passed on as it is', async (name) => {
  const lost = new Error('out of reach')
  const access = { ...accessTo([file(first, name)], { segmentBytes: 1 }), stage: () => Promise.reject(lost) }
  const [split] = await plan('bytes', access)
  await expect(readSplit('bytes', split, access, ctx).next()).rejects.toBe(lost)
})

test('a piece stages its range at once, nothing before it, and little after', async () => {
  const splitBytes = 2 ** 20
  const access = accessTo([file('0123456789\n'.repeat(300_000))], { segmentBytes: splitBytes })
  const [, middle] = await plan('lines', access, splitBytes)
  access.requests.length = 0
  for await (const _ of readSplit('lines', middle, access, ctx));
  expect(access.requests).toEqual([
    { position: splitBytes, length: splitBytes },
    { position: 2 * splitBytes, length: 4096 },
  ])
})
