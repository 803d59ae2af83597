import { truncateSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { Driver } from '../harness.ts'
import { inlineJobs, numbered } from '../inline.ts'

const { space, runner, driver } = inlineJobs()
const MIB = 2 ** 20
const SORT = "map: (line, ctx) => ctx.emit(line), partition: 'range', reducers: 8"
const padded = (number) => String(number).padStart(12, '0')
const lineCounts = (texts) => texts.map((text) => text.split('\n').length - 1)

test.each([
  ['sorted input', (i) => padded(i)],
  ['one key that is most of the input', (i) => padded(i % 4 ? 20_000 : i)],
  ['nothing but one key', () => 'same'],
  ['lines of two lengths', (i) => padded(i).padEnd(i < 20_000 ? 12 : 60)],
])('ranges are balanced on %s', async (_, line) => {
  const input = numbered(40_000, line)
  const texts = await (await driver(SORT, input, { splitBytes: 150_000 })).texts()
  expect(texts.join('')).toBe(`${input.split('\n').slice(0, -1).sort().join('\n')}\n`)
  expect(Math.max(...lineCounts(texts))).toBeLessThan(1.3 * 5000)
})

test('ranges are balanced on a sorted file that cannot be cut', async () => {
  const input = space.write('sorted.gz', gzipSync(numbered(40_000, padded)))
  const texts = await new Driver(runner, space, await space.job(SORT), [input]).texts()
  expect(Math.max(...lineCounts(texts))).toBeLessThan(1.5 * 5000)
})

test('with a reduce, a heavy key stays whole and the others share the remaining parts', async () => {
  const fields = `${SORT}, reduce(key, values, ctx) { ctx.emit(key, [...values].length) }`
  const texts = await (
    await driver(
      fields,
      numbered(28_000, (i) => padded(i % 2 ? 16_001 : i)),
    )
  ).texts()
  expect(texts.join('').match(/^0+16001\t.*/gm)).toEqual([`${padded(16_001)}\t14000`])
  expect(Math.max(...lineCounts(texts))).toBeLessThan(1.5 * 2000)
})

test('every partition writes its part, even for an empty input', async () => {
  expect(await (await driver(SORT, '')).texts()).toEqual(Array(8).fill(''))
})

test.each([
  [1000, 8, 1, 1],
  [512 * MIB, 2, 8, 2],
  [512 * MIB, 16, 32, 16],
  [10_240 * MIB, 6, 160, 42],
])('%d bytes on %d slots make %d maps and %d reduces', async (size, slots, maps, reducers) => {
  const sparse = space.write('sparse', '')
  truncateSync(sparse, size)
  const bundle = await space.job("input: 'bytes', map() {}")
  const job = new Driver(runner, space, bundle, [sparse], { memoryBytes: 128 * MIB })
  const plan = await job.plan(slots)
  expect([plan.splits.length, plan.reducers]).toEqual([maps, reducers])
})
