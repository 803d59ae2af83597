import { readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { deserialize, serialize } from 'node:v8'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compareKeys, key } from '../arbitraries.ts'
import { quietHost } from '../harness.ts'
import { inlineJobs, numbered } from '../inline.ts'

const { space, runner, driverOf, driver, run } = inlineJobs()

const PREAMBLE = "import { deserialize, serialize } from 'node:v8'"
const BASE64_PAIRS = `
  map(line, ctx) { ctx.emit(...deserialize(Buffer.from(line, 'base64'))) },
  output: { open: (out) => ({ write: (...pair) => out.writeText(serialize(pair).toString('base64') + '\\n') }) },`

const total = (values) => values.reduce((a, b) => a + b, 0)
const pairLists = fc
  .array(key, { minLength: 1, maxLength: 80, size: 'max' })
  .chain((keys) => fc.array(fc.tuple(fc.constantFrom(...keys), fc.nat(99)), { maxLength: 700, size: 'max' }))
const options = fc.record({
  memoryBytes: fc.constantFrom(1024, 4096, 2 ** 20),
  splitBytes: fc.constantFrom(3000, 2 ** 20),
  reducers: fc.constantFrom(1, 3),
})

test.each([
  ['reduce', 'reduce(key, values, ctx) { ctx.emit(key, [...values].reduce(sum)) }'],
  ['combine', 'combine: sum'],
  ['a combiner that changes type', 'combine: (a, b) => [a, b].flat()'],
  ['range', "partition: 'range', combine: sum"],
  ['an async partition', 'async partition(key, count) { return String(key).length % count }, combine: sum'],
])('%s agrees with a simple model, at any memory', async (_, fields) => {
  const bundle = await space.job(BASE64_PAIRS + fields, PREAMBLE)
  await fc.assert(
    fc.asyncProperty(pairLists, options, async (pairs, chosen) => {
      const expected = []
      for (const [k, v] of pairs.toSorted(([a], [b]) => compareKeys(a, b))) {
        if (expected.length > 0 && compareKeys(expected.at(-1)[0], k) === 0) expected.at(-1)[1] += v
        else expected.push([k, v])
      }
      const input = numbered(pairs.length, (i) => serialize(pairs[i]).toString('base64'))
      const parts = (await driverOf(bundle, input, chosen).texts()).map((text) =>
        text
          .split('\n')
          .slice(0, -1)
          .map((line) => deserialize(Buffer.from(line, 'base64'))),
      )
      const byKey = ([a], [b]) => compareKeys(a, b)
      for (const part of fields.includes('range') ? [parts.flat()] : parts) {
        expect(part.every((pair, i) => i === 0 || byKey(part[i - 1], pair) < 0)).toBe(true)
      }
      const actual = parts.flat().sort(byKey)
      expect(actual.map(([, v]) => total([v].flat()))).toEqual(expected.map(([, v]) => v))
      expect(actual.every((pair, i) => byKey(pair, expected[i]) === 0)).toBe(true)
    }),
    { seed: 2, numRuns: 10 },
  )
})

test('many keys with long shared prefixes and trailing zeros sort by their bytes', async () => {
  const line = fc.tuple(
    fc.constantFrom('', 'prefix'.repeat(9)),
    fc.string({ unit: fc.constantFrom('\0', 'a', 'é') }),
  )
  const lines = fc.sample(line, { seed: 3, numRuns: 20_000 }).map((parts) => parts.join(''))
  const input = numbered(lines.length, (i) => lines[i])
  const sorted = lines.map((text) => Buffer.from(text)).sort(Buffer.compare)
  const fields = "input: 'bytes', map: (line, ctx) => ctx.emit(line)"
  expect(await run(fields, input, { memoryBytes: 400_000 })).toBe(numbered(sorted.length, (i) => sorted[i]))
})

test('the combining table grows, fills and spills without losing a count', async () => {
  const keyOf = (i) => `${i % 2 ? 'a long key that does not fit a slot ' : ''}${i % 30_000}`
  const job = await driver('map: (line, ctx) => ctx.emit(line, 1), combine: sum', numbered(90_000, keyOf), {
    memoryBytes: 2 ** 20,
    splitBytes: 2 ** 30,
  })
  const expected = Array.from({ length: 30_000 }, (_, i) => `${keyOf(i)}\t3\n`)
  expect(await job.text()).toBe(expected.sort().join(''))
  expect(job.counters.get('mrpeer.spilled.bytes')).toBeGreaterThan(0)
})

test('the combining table tells apart enough keys for hashes to collide, of every length', async () => {
  const keys = Array.from({ length: 250_000 }, (_, i) => i.toString(36).padStart(i % 40, '\0'))
  const input = numbered(2 * keys.length, (i) => i % keys.length)
  const fields = "map: (i, ctx) => ctx.emit(Number(i).toString(36).padStart(i % 40, '\\0'), 1), combine: sum"
  const output = await run(fields, input, { memoryBytes: 2 ** 25, splitBytes: 2 ** 30 })
  expect(output === `${keys.sort().join('\t2\n')}\t2\n`).toBe(true)
})

test('a combined key larger than the memory goes through', async () => {
  const fields = `map(line, ctx) { ctx.emit(line.repeat(6e6), 1); ctx.emit(line, 1) }, combine: sum,
    reduce(key, counts, ctx) { ctx.emit(key[0] + key.length, [...counts].reduce(sum)) }`
  expect(await run(fields, 'b\na\nb\n', { memoryBytes: 4096 })).toBe(
    'a1\t1\na6000000\t1\nb1\t2\nb6000000\t2\n',
  )
})

test('a combined value that grows reaches reduce in bounded pieces', async () => {
  const output = await run(
    `map: (line, ctx) => ctx.emit('all', [line]),
     combine(a, b) { for (const line of b) a.push(line); return a },
     reduce(key, lists, ctx) { for (const list of lists) ctx.emit(list.length) }`,
    numbered(20_000, (i) => String(i).padEnd(100)),
    { memoryBytes: 2 ** 20 },
  )
  const sizes = output.trim().split('\n').map(Number)
  expect(total(sizes)).toBe(20_000)
  expect(Math.max(...sizes)).toBeLessThan(6000)
})

test('a pair larger than the memory goes through', async () => {
  const fields = `map: (line, ctx) => ctx.emit(line, line.repeat(6e6)),
    reduce(key, [value], ctx) { ctx.emit(key, value.length) }`
  expect(await run(fields, 'b\na\n', { memoryBytes: 4096 })).toBe('a\t6000000\nb\t6000000\n')
})

test('a reduce counts each pair that it takes in once, though it merges and combines in several passes', async () => {
  const input = numbered(50, (i) => i % 5)
  const job = await driver('map: (line, ctx) => ctx.emit(line, 1), combine: sum', input, {
    memoryBytes: 4096,
  })
  const { output } = await job.finish(job.mapTask(await job.plan()))
  const { records } = await job.finish(job.reduceTask(Array(30).fill(output)))
  expect(job.counters.get('mrpeer.spilled.bytes')).toBeGreaterThan(0)
  expect(records).toEqual({ in: 30 * 5, out: 5 })
})

test('a map gives the same digest for the same input, and another for other input', async () => {
  const bundle = await space.job('map: (line, ctx) => ctx.emit(line, 1), combine: sum')
  const digestOf = async (input) => {
    const job = driverOf(bundle, input, { memoryBytes: 8192 })
    return (await job.finish(job.mapTask(await job.plan()))).output.digest
  }
  const input = numbered(3000, (i) => i % 700)
  expect(await digestOf(input)).toMatch(/^[\da-f]{16}$/)
  expect(await digestOf(input)).toBe(await digestOf(input))
  expect(await digestOf(`${input}1\n`)).not.toBe(await digestOf(input))
})

test('damaged map output is a loss that names its segment, even if the job catches errors', async () => {
  const job = await driver(
    "map: (line, ctx) => ctx.emit('key', line), reduce(key, values) { try { for (const _ of values); } catch {} }",
    numbered(3000, (i) => String(i).padEnd(60)),
  )
  const plan = await job.plan()
  const [good, bad] = [await job.finish(job.mapTask(plan)), await job.finish(job.mapTask(plan))].map(
    (r) => r.output,
  )
  const whole = readFileSync(bad.path)
  const flip = (at) => () => writeFileSync(bad.path, Buffer.from(whole).fill(whole[at] ^ 0x10, at, at + 1))
  const places = [0, 1, 4, 5, 9, ...fc.sample(fc.nat(whole.length - 1), { seed: 4, numRuns: 15 })]
  for (const damage of [...places.map(flip), () => truncateSync(bad.path, 100_000), () => rmSync(bad.path)]) {
    damage()
    const outcome = await runner.run(job.reduceTask([good, bad]), quietHost())
    expect(outcome).toMatchObject({ status: 'lost', damagedSegment: 1 })
  }
})
