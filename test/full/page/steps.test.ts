// The graph of a job's steps, and what the page says of a hot key.

import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { Sandbox } from '../../support/sandbox.ts'
import { MARKUP, openBrowser, shows } from './browser.ts'

const box = new Sandbox()
const { page, panel, look, close } = await openBrowser()
const step = (number) => panel('Steps').locator(`[data-step="${number}"]`)
/** How many edges bend into a step from the side. */
const curves = async (number) => (await step(number).locator('path').getAttribute('d')).split('Q').length - 1
let client
let url

beforeAll(async () => {
  client = await box.startCluster(1)
  url = (await box.ok(['ui'])).stdout.trim()
})
afterAll(async () => {
  await close()
  await box.close()
})

/** The body begins at line 5. In it, `pause(ms)` blocks its task, and `gate(name)` does until the test writes that file. */
const pipeline = (name, body) =>
  box.write(
    name,
    `import { existsSync } from 'node:fs'; import { definePipeline, sum } from 'mrpeer'
    const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
    const gate = (name) => { while (!existsSync(${JSON.stringify(box.dir)} + '/' + name)) pause(20) }
    export default definePipeline(async (p) => {\n${body}\n})`,
  )

async function lookEverywhere(name) {
  await look(name)
  await page.emulateMedia({ colorScheme: 'dark' })
  await page.setViewportSize({ width: 360, height: 720 })
  await look(`${name}-narrow`)
  await page.emulateMedia({ colorScheme: 'light' })
  await page.setViewportSize({ width: 1280, height: 800 })
}

function submitJoin(name, fifth) {
  const job = pipeline(
    `${name}.ts`,
    `const orders = p.read('lines', 'orders').map((line) => [line.split(',')[0], 1]).reduceByKey(sum)
    const people = p.read('lines', 'people.txt').map((line) => line.split(',')).groupByKey()
    const joined = orders.join(people)
    const cities = joined.map(([, [count, [city]]]) => [city, count]).reduceByKey(sum)
    await cities.count()
    await cities.map(([city]) => { ${fifth} }).distinct().count() // ${MARKUP}`,
  )
  for (const day of [1, 2, 3]) box.write(`orders/${day}.txt`, 'ann,1\nbob,2\n')
  const input = [box.path('orders'), box.write('people.txt', 'ann,Oslo\nbob,Rome\n')]
  return client.submit(job, { input, output: `mr:/${name}`, reducers: 2 })
}

test('a join whose fifth step throws shows the code, input, time and rows of each step, and the key', async () => {
  const id = await submitJoin('fails', `if (city === 'Rome') throw new Error('no'); return city`)
  const {
    pipeline: { steps },
  } = await client.wait(id)
  expect(steps.map(({ state }) => state)).toEqual(['done', 'done', 'done', 'done', 'failed'])
  expect(steps.map(({ parents }) => parents)).toEqual([[], [], [1, 2], [3], [3]])

  await page.goto(`${url}#job=${id}`)
  await shows(page.locator('pre.alert'), /Step 5 .*failed on the key 'Rome': Error: no/)
  await shows(
    panel('Steps').locator('.step', { hasText: 'fails.ts:5' }),
    /const orders = p\.read.*reads \S+orders\/1\.txt, \S+ and 1 more \(36 B\).*[\d.]+ m?s.*6 rows in → 2 out/s,
  )
  await shows(step(3), /join \(merge\).*fails\.ts:8 const cities.*reads step 1, step 2.*2 rows in → 2 out/s)
  await shows(step(5), /distinct failed.*fails\.ts:10 await cities\.map.*<img.*reads step 3/s)
  // Both of the first steps run into the third, whose output goes on past the fourth to the fifth.
  expect(await Promise.all([1, 2, 3, 4, 5].map(curves))).toEqual([0, 0, 2, 1, 1])
  expect((await step(3).locator('svg').boundingBox()).width).toBeGreaterThan(20)
  await lookEverywhere('steps-join')

  const { stdout } = await box.ok(['job', id])
  expect(stdout).toMatch(/5 +failed .*fails\.ts:10 .*\n +reads step 3; code: await cities\.map/)
  expect(stdout).toMatch(/reads \S+people\.txt \(18 B\); code: const people/)
})

test('a cancelled pipeline has no running step', async () => {
  const id = await submitJoin('cancelled', `gate('never'); return city`)
  await page.goto(`${url}#job=${id}`)
  await shows(step(5), 'running')
  const { pipeline } = (await box.ok(['cancel', id, '--json'])).json()
  expect(pipeline.steps.map(({ state }) => state)).toEqual(['done', 'done', 'done', 'done', 'stopped'])
  await shows(step(5), /stopped.*cancelled\.ts:10.*reads step 3/s)
})

test("every round of PageRank's loop can be reached from the keyboard", async () => {
  const input = box.write('links.tsv', 'a\tb\nb\tc\nc\ta\na\tc\n')
  const job = await client.run('pagerank', {
    input,
    output: 'mr:/ranks',
    params: { rounds: 16 },
    reducers: 1,
  })
  expect(job.pipeline.totalSteps).toBeGreaterThan(30)
  expect(job.pipeline.steps).toHaveLength(job.pipeline.totalSteps)

  await page.goto(`${url}#job=${job.id}`)
  await shows(panel('Steps'), 'Loop of 16 rounds')
  await lookEverywhere('steps-pagerank')
  const seen = new Set()
  await panel('Steps').getByRole('slider').press('Home')
  for (let round = 1; round <= 16; round++) {
    await shows(panel('Steps'), `Round ${round} of 16`)
    for (const number of await panel('Steps').locator('.number').allInnerTexts()) seen.add(number)
    await page.keyboard.press('ArrowRight')
  }
  expect(seen.size).toBe(job.pipeline.totalSteps)

  await panel('Steps').locator('.slider i').nth(2).click({ force: true })
  await shows(panel('Steps'), 'Round 3 of 16')
  await panel('Steps').locator('.step').last().getByRole('button').last().press('Enter')
  await shows(panel('Steps'), 'Round 16 of 16')
  await shows(page.locator(':focus'), 'reduceByKey')
})

test('nested loops open at the step that is held up', async () => {
  const job = pipeline(
    'nested.ts',
    `let counts = p.from([['a', 1], ['b', 2]])
    for (let outer = 0; outer < 3; outer++) {
      for (let inner = 0; inner < 6; inner++)
        counts = counts.map((pair) => (outer === 2 && inner === 4 && gate('never'), pair)).reduceByKey(sum)
      await counts.count()
    }`,
  )
  const id = await client.submit(job, { output: 'mr:/nested', reducers: 1 })
  onTestFinished(() => client.cancel(id))
  await page.goto(`${url}#job=${id}`)
  await shows(step(19), 'running')
  await shows(step(19), 'slowest')
  await shows(
    panel('Steps'),
    /Loop of 3 rounds.*Round 3 of 3.*Loop of 5 rounds.*Round 5 of 5.*19 map, reduceByKey running slowest/s,
  )
  await lookEverywhere('steps-nested')
  expect((await box.ok(['job', id])).stdout).toMatch(
    /Loop of 3 rounds.*\n +\| Loop of 5 rounds.*\n +\| \| 19 .*slowest/,
  )
})

test("a query's joins are drawn with the tables that they read", async () => {
  const rows = Array.from({ length: 3000 }, (_, at) => `${at},${at % 70}\n`).join('')
  const tables = Object.fromEntries(
    [...'abc'].map((name) => [name, box.write(`${name}.csv`, `id,kind\n${rows}`)]),
  )
  const query = box.write(
    'joins.sql',
    `WITH x AS (SELECT kind, count(*) AS n FROM b GROUP BY kind)
    SELECT n, sum(c.kind) AS total FROM a JOIN b USING (id) JOIN c USING (id) JOIN x ON x.kind = a.kind
    GROUP BY n ORDER BY total`,
  )
  const job = await client.run(query, {
    tables,
    output: 'mr:/joins',
    reducers: 2,
    splitBytes: 16_000,
    memoryBytes: 2 ** 16,
  })
  expect(job.pipeline.totalSteps).toBeGreaterThan(2)
  await page.goto(`${url}#job=${job.id}`)
  for (const name of 'abc') await shows(panel('Steps'), new RegExp(`reads \\S*${name}\\.csv`))
  await shows(panel('Steps'), /join.*reads.*step \d/s)
  expect(await panel('Steps').locator('.step').count()).toBe(job.pipeline.totalSteps)
  const joins = job.pipeline.steps.filter(({ parents }) => parents.length > 1)
  expect(joins).not.toEqual([])
  for (const { number } of joins) expect(await curves(number)).toBeGreaterThan(0)
  const marked = await panel('Steps').locator('[data-step]', { hasText: 'slowest' }).getAttribute('data-step')
  const durations = job.pipeline.steps.map(({ durationMs }) => durationMs)
  expect(durations[marked - 1]).toBe(Math.max(...durations))
  await lookEverywhere('steps-query')
})

test('a hot key is named, and no time left is told while its reduce holds the job up', async () => {
  const job = box.write(
    'hot.ts',
    `import { existsSync } from 'node:fs'
    export default {
      map(line, ctx) { for (let at = 0; at < 20_000; at++) ctx.emit(at % 100 ? line : at, at) },
      async reduce(key, values, ctx) {
        const { length } = [...values]
        while (length > 1 && !existsSync(${JSON.stringify(box.path('hot-gate'))})) {
          ctx.count('waits')
          await new Promise((resolve) => setTimeout(resolve, 20))
        }
        ctx.emit(key, length)
      },
    }`,
  )
  const id = await client.submit(job, {
    input: box.write('hot.txt', `${MARKUP}\n`),
    output: 'mr:/hot',
    reducers: 4,
  })
  await page.goto(`${url}#job=${id}`)
  await shows(
    page.locator('.skew'),
    /Skewed\. Partition \d .* The key '<img.*' has over 19,\d+ of its records\. Use a combiner/,
  )
  await shows(page.locator('.figures'), /3 of 4.*Time\s+([3-9]|\d\d)\.\d s\s+the time left is not known/s)
  await look('hot-key')
  box.write('hot-gate', '')
  await client.wait(id)
  expect((await box.ok(['job', id])).stdout).toMatch(/skewed +Partition \d .* The key '<img/)
})

test("a pipeline's hot key is named at its step, and a tiny partition gets no advice", async () => {
  const job = pipeline(
    'skewed.ts',
    `await p.from([5000]).flatMap((n) => Array.from({ length: n }, (_, at) => [at % 50 ? 'hot' : at, 1])).groupByKey().count()
    await p.from([['a', 1], ['a', 2]]).groupByKey().count()`,
  )
  const { id } = await client.run(job, { output: 'mr:/skewed', reducers: 3 })
  await page.goto(`${url}#job=${id}`)
  await shows(step(1), /Skewed\..*The key 'hot' has over 4,\d+ of its records\. Use reduceByKey/s)
  expect(await page.locator('.skew').count()).toBe(1)
  await look('steps-skewed')
})
