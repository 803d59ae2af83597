import { readdirSync, rmSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Shuffle } from '../../../storage/index.ts'
import { collect, digest, failure, localFile, MIB, noise, readSegment, signal, tempDir } from '../support.ts'

const REGIONS = { m0: ['a', 'bb', ''], m1: ['', noise(MIB + 1), 'c'], m2: ['d', '', 'e'] }

function setUp() {
  const link = { tamper: (reply) => reply, requests: 0 }
  const mapper = new Shuffle({ id: 'mapper', peer: () => expect.unreachable() })
  const regions = async (request) => {
    link.requests++
    return link.tamper(await mapper.service.regions(request))
  }
  const reducer = new Shuffle({ id: 'reducer', peer: () => ({ regions }) })
  const paths = {}
  for (const [attempt, parts] of Object.entries(REGIONS)) {
    const path = localFile(Buffer.concat(parts.map((part) => Buffer.from(part))))
    mapper.register({ job: 'j', attempt, path, regionBytes: parts.map((part) => part.length) })
    paths[attempt] = path
  }
  const dir = tempDir()
  const fetch = (attempts, rest = {}, by = reducer) =>
    by.fetch({ peer: 'mapper', job: 'j', attempts, partition: 1, dir, ...rest }, signal)
  return { link, mapper, paths, dir, fetch }
}

const digests = (segments) => segments.map((segment) => segment && digest(readSegment(segment)))

test('many regions come in one request, and fetches share few files', async () => {
  const { link, dir, fetch } = setUp()
  const attempts = Object.keys(REGIONS)
  const first = await fetch(attempts, { partition: 0 })
  const rest = await Promise.all([1, 2].map((partition) => fetch(attempts, { partition })))
  for (const [partition, segments] of [first, ...rest].entries()) {
    expect(digests(segments)).toEqual(attempts.map((attempt) => digest(REGIONS[attempt][partition])))
  }
  expect(link.requests).toBe(3)
  expect(readdirSync(dir)).toHaveLength(2)
})

test('a long list goes in several requests', async () => {
  const { link, fetch } = setUp()
  const segments = await fetch(Array(1500).fill('m0'))
  expect(segments.at(-1)).toMatchObject({ offset: 2998, length: 2 })
  expect(link.requests).toBe(2)
})

test("a peer's own output is read in place", async () => {
  const { mapper, paths, dir, fetch } = setUp()
  expect(await fetch(['m0'], {}, mapper)).toEqual([{ path: paths.m0, offset: 1, length: 2 }])
  expect(readdirSync(dir)).toEqual([])
})

test('output that is unknown, deleted, cut short or forgotten is missing', async () => {
  const { mapper, paths, fetch } = setUp()
  truncateSync(paths.m1, 10)
  rmSync(paths.m2)
  expect(digests(await fetch(['m9', 'm1', 'm0']))).toEqual([null, null, digest('bb')])
  expect(await fetch(['m2'], { partition: 0 })).toEqual([null])
  expect(await fetch(['m2']), 'an empty region needs no file').toMatchObject([{ length: 0 }])
  mapper.forget('j')
  expect(await fetch(['m0'])).toEqual([null])
})

test("the source's failures are told from the reducer's own, and spoil no other fetch", async () => {
  const { link, dir, fetch } = setUp()
  const before = await fetch(['m0'])
  await expect(fetch(['m0'], { dir: join(dir, 'gone') })).rejects.toMatchObject({ code: 'DISK' })
  link.tamper = async ({ body, ...reply }) => ({ ...reply, body: [(await collect(body)).subarray(1)] })
  await expect(fetch(['m1'])).rejects.toMatchObject({ code: 'UNAVAILABLE' })
  link.tamper = () => Promise.reject(failure('DISK'))
  await expect(fetch(['m1'])).rejects.toMatchObject({ code: 'UNAVAILABLE' })
  link.tamper = (reply) => reply
  expect(digests([...before, ...(await fetch(['m0']))])).toEqual([digest('bb'), digest('bb')])
})

test('a copy serves the regions that it took, also to the next copy, and a failed one serves nothing', async () => {
  const { mapper, paths, dir } = setUp()
  const second = new Shuffle({ id: 'second', peer: () => mapper.service })
  const third = new Shuffle({ id: 'third', peer: () => second.service })
  const copy = (by, attempt, without, path = join(dir, `${attempt}-${without}`)) =>
    by.copy({ peer: 'other', job: 'j', attempt, without, path }, signal)
  const regionsOn = async (by, peer, attempt) =>
    digests(
      (
        await Promise.all(
          [0, 1, 2].map((partition) =>
            by.fetch({ peer, job: 'j', attempts: [attempt], partition, dir }, signal),
          ),
        )
      ).flat(),
    )

  expect(await copy(second, 'm1', [])).toBe(MIB + 2)
  expect(await regionsOn(third, 'second', 'm1')).toEqual(REGIONS.m1.map(digest))
  expect(await copy(second, 'm0', [0])).toBe(2)
  expect(await copy(third, 'm0', [2])).toBe(2)
  expect(await regionsOn(third, 'third', 'm0')).toEqual([null, digest('bb'), null])

  await expect(copy(second, 'm2', [], join(dir, 'gone', 'm2'))).rejects.toMatchObject({ code: 'DISK' })
  truncateSync(paths.m2, 1)
  await expect(copy(second, 'm2', [])).rejects.toMatchObject({ code: 'UNAVAILABLE' })
  expect(await regionsOn(second, 'second', 'm2')).toEqual([null, null, null])
})
