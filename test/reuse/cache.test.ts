import { mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { Choices } from '../../jobs/reuse/choices.ts'
import { KeptResults } from '../../scheduler/reuse/kept-results.ts'
import { keyOf } from '../../scheduler/reuse/keys.ts'
import { ReuseCache } from '../../storage/index.ts'
import { sandbox } from '../e2e/fixtures.ts'

const ENTRY_BYTES = 13_000
const [A, B, C, D] = [...'abcd'].map((name) => keyOf(name))

async function open(box, entries = 3) {
  const cache = new ReuseCache(box.path('reuse'), entries * ENTRY_BYTES)
  await cache.open()
  return cache
}

test('drops the least recently used, also after a restart, and never what a running job uses', async () => {
  const box = sandbox()
  const first = await open(box)
  for (const key of [A, B, C, D]) await first.put(key, { key }, [], 'running')
  expect(first.keys()).toEqual([A, B, C])
  for (const [at, key] of [B, C, A].entries()) utimesSync(first.pathOf(key, ''), at + 1, at + 1)

  const second = await open(box)
  expect(await second.read(B, 'job')).toEqual({ key: B })
  second.release('job')
  await second.put(D, {}, [], 'job')
  expect(second.keys().sort()).toEqual([A, B, D].sort())
  await second.read(A, 'job')
  await second.giveWay()
  expect(second.keys()).toEqual([A])
  await second.clear()
  expect(readdirSync(box.path('reuse'))).toEqual([])
})

test('removes a damaged entry, and leaves one of an unknown version alone', async () => {
  const box = sandbox()
  mkdirSync(box.path(`reuse/v2-${B}-100`), { recursive: true })
  const cache = await open(box)
  await cache.put(A, { value: 1 }, [], 'job')
  writeFileSync(cache.pathOf(A, 'manifest'), 'x', { flag: 'a' })
  expect([await cache.read(A, 'job'), await cache.read(B, 'job')]).toEqual([undefined, undefined])
  await cache.clear()
  expect(readdirSync(box.path('reuse'))).toEqual([`v2-${B}-100`])
})

test('goes on when its folder has been deleted', async () => {
  const box = sandbox()
  const cache = await open(box)
  await cache.put(A, {}, [], 'job')
  rmSync(box.path('reuse'), { recursive: true })
  await cache.put(B, { value: 1 }, [], 'job')
  expect([await cache.read(A, 'job'), await cache.read(B, 'job')]).toEqual([undefined, { value: 1 }])
})

test('a result of another version of mrpeer is not used', async () => {
  const cache = await open(sandbox())
  const program = { id: 'job' }
  await new KeptResults(cache, 'old').keep(A, program, { files: [], counters: [] }, '')
  expect(await new KeptResults(cache, 'old').find(A, program)).toBeDefined()
  expect(await new KeptResults(cache, 'new').find(A, program)).toBeUndefined()
})

test('sizes and boundaries stay until the input has outgrown them', () => {
  const again = (choices) => new Choices(choices.take())
  const keys = (...bytes) => bytes.map((byte) => Buffer.of(byte))
  const first = new Choices([])
  first.steady('reducers', 4)
  first.boundaries('rules', keys(10, 20, 30, 40))
  const second = again(first)
  expect([5, 12, 13].map((wanted) => second.steady('reducers', wanted))).toEqual([4, 4, 13])
  expect(second.boundaries('rules', keys(12, 25, 41, 50))).toEqual(keys(10, 20, 30, 40))
  expect(again(second).boundaries('rules', keys(12, 41, 50, 60))).toEqual(keys(12, 41, 50, 60))
})

test('one more small file among thousands changes few packs', () => {
  const packsOf = (names) => {
    const begins = new Choices([['items in a pack', '[50]']]).packer(names.length, 2 ** 20)
    return names
      .map((name, at) => (begins(name, 1000, at === 0) ? `|${name}` : ` ${name}`))
      .join('')
      .split('|')
  }
  const names = Array.from({ length: 3000 }, (_, at) => `file-${at}`)
  const before = new Set(packsOf(names))
  expect(before.size).toBeGreaterThan(30)
  expect(packsOf(names.toSpliced(5, 0, 'new')).filter((pack) => !before.has(pack)).length).toBeLessThan(3)
})
