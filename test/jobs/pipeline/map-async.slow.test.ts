import { afterEach, describe, expect, it, vi } from 'vitest'
import { definePipeline } from '../../../jobs/api/index.ts'
import { permitsFor, shareOf } from '../../../jobs/pipeline/call-limits.ts'
import { Pacer } from '../../../jobs/pipeline/tasks/pacer.ts'
import { PERMIT_MS } from '../../../jobs/plan.ts'
import { testPipeline } from '../../../jobs/testing.ts'
import { Service } from '../../support/service.ts'
import { pipelines } from './support.ts'

const { box, run, returned } = pipelines()
const numbers = (count) => Array.from({ length: count }, (_, at) => at)

it('keeps to one concurrency across tasks, keeps the order, and calls once however the items are used', async ({
  onTestFinished,
}) => {
  const service = await Service.start((number) => 5 + (number % 3) * 10)
  onTestFinished(() => service.close())
  const result = await returned(`
    const twice = p.from(Array.from({ length: 120 }, (_, at) => at), 6)
      .mapAsync(async (n) => Number(await (await fetch('${service.url}/' + n)).text()), { concurrency: 4 })
    return [await twice.collect(), await twice.sortBy((n) => -n).take(1)]`)
  expect(result).toEqual([numbers(120).map((n) => 2 * n), [238]])
  expect(service.arrivals).toHaveLength(120)
  expect(service.mostAtOnce).toBeLessThanOrEqual(4)
})

it('has as many calls in flight as it may', async () => {
  // No call ends until all have begun.
  const top = 'let waiting = []'
  const body = `return p.from([1, 2, 3, 4, 5]).mapAsync((n) => new Promise((resolve) => {
    if (waiting.push(() => resolve(n)) === 5) for (const end of waiting.reverse()) end()
  }), { concurrency: 5 }).collect()`
  expect(await returned(body, { top })).toEqual([1, 2, 3, 4, 5])
})

it('begins no more calls in a second than it may, across tasks', async () => {
  const times = await returned(`
    return p.from(Array(90).fill(0), 2).mapAsync(async () => Date.now(), { perSecond: 50 }).collect()`)
  times.sort((a, b) => a - b)
  expect(Math.min(...times.slice(50).map((time, at) => time - times[at]))).toBeGreaterThanOrEqual(1000)
})

describe('a call that ends after later ones have begun', () => {
  const body = `return p.read().mapAsync(async (line, ctx) => {
    await new Promise((resolve) => setTimeout(resolve, line === 'c' ? 0 : 20))
    if (line === 'b' && p.params.fail) throw new Error('no such thing')
    ctx.count('calls')
    return [line, ctx.offset]
  }).collect()`
  const options = () => ({ input: [box.write('letters.txt', 'a\nb\nc\n')] })

  it('still knows its own record', async () => {
    const report = await run(body, options())
    expect(report.returned).toEqual([
      ['a', 0],
      ['b', 2],
      ['c', 4],
    ])
    expect(report.counters.calls).toBe(3)
  })

  it('is blamed for its own failure', async () => {
    const { error } = await run(body, { ...options(), params: { fail: 'yes' } })
    expect(error).toMatch(/letters\.txt\D+2\b/)
    expect(error).toContain('no such thing')
  })

  it('is the only one skipped', async () => {
    const report = await run(body, {
      ...options(),
      params: { fail: 'yes' },
      skipBadRecords: 1,
      maxAttempts: 4,
    })
    expect(report.returned).toEqual([
      ['a', 0],
      ['c', 4],
    ])
  })
})

it('lets its calls end before a task fails, so that those of the next attempt do not join them', async () => {
  const { error, printed } = await run(`await p.from([1, 2], 1).mapAsync(async (n) => {
    if (n === 2) throw new Error('refused')
    await new Promise((resolve) => setTimeout(resolve, 200))
    console.log('the slow call has ended')
  }).count()`)
  expect(error).toContain('refused')
  expect(printed).toContain('the slow call has ended')
})

it('counts a record as one bad record, however many of its items fail', async () => {
  const body = `return p.from(['good', 'bad'], 1).flatMap((word) => [word, word, word, word]).mapAsync(async (word) => {
    await new Promise((resolve) => setTimeout(resolve, 1))
    if (word === 'bad') throw new Error('refused')
  }).count()`
  const report = await run(body, { skipBadRecords: 3 })
  expect(report).toMatchObject({ returned: 4, skipped: [{ offset: 1 }] })
})

it.each([
  ['{ concurrency: 0 }', 'concurrency is a whole number from 1 to 10000, not 0'],
  ["{ perSecond: '5' }", 'perSecond is a number from 0.01 to 100000'],
  ['{ perMinute: 5 }', 'it has concurrency and perSecond'],
  ['4', 'takes its limits as { concurrency, perSecond }, not 4'],
])('refuses the limits %s', async (limits, words) => {
  expect((await run(`await p.from([1]).mapAsync(async (n) => n, ${limits}).count()`)).error).toContain(words)
})

it('runs in a unit test', async () => {
  const pipeline = definePipeline((p) =>
    p
      .read()
      .mapAsync(async (line) => line.length, { perSecond: 1000 })
      .collect(),
  )
  expect((await testPipeline(pipeline, ['one', 'three'])).returned).toEqual([3, 5])
})

it('shares out at most the limits, and at least nine tenths of them', () => {
  for (const concurrency of [1, 4, 7, 100])
    for (const perSecond of [undefined, 0.5, 3, 10.5, 1000])
      for (const tasks of [1, 5, 64])
        for (const slots of [1, 6, 50]) {
          const permits = permitsFor({ concurrency, perSecond }, tasks, slots)
          const share = shareOf({ concurrency, perSecond }, permits)
          for (const used of [
            share.concurrency / concurrency,
            perSecond ? share.perSecond / perSecond : 1 / permits,
          ]) {
            expect(used * permits).toBeGreaterThanOrEqual(0.9)
            expect(used * permits).toBeLessThanOrEqual(1 + 1e-9)
          }
        }
  expect(permitsFor({ concurrency: 100 }, 40, 10)).toBe(10)
})

describe('a permit', () => {
  afterEach(() => vi.useRealTimers())

  it('lapses while a machine sleeps, and an answer to a request from before does not renew it', async () => {
    vi.useFakeTimers({ toFake: ['Date'] })
    const requests = []
    const pacer = new Pacer(undefined, () => new Promise((resolve) => requests.push(resolve)))
    let isDue = false
    const due = pacer.untilDue().then(() => (isDue = true))
    await vi.waitUntil(() => requests.length === 1)
    vi.setSystemTime(Date.now() + PERMIT_MS)
    requests[0]()
    await vi.waitUntil(() => requests.length === 2)
    expect(isDue).toBe(false)
    requests[1]()
    await due
  })
})
