// Which tasks an incremental run reuses. That its answers are right is for edits.slow.test.ts to show.

import { appendFileSync, cpSync, readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { countWords, makeText } from '../support/words.ts'

async function bench() {
  const box = sandbox()
  const client = await box.local({ slots: 2 })
  const run = async (job, options) => {
    const path = job.includes('.') ? box.path(job) : job
    const input = job.endsWith('.sql') ? undefined : box.path('in')
    const report = await client.run(path, {
      input,
      output: box.path('out'),
      overwrite: true,
      incremental: true,
      ...options,
    })
    const { maps, reduces, counters } = report
    return { ...report, ran: maps.total + reduces.total - (counters['mrpeer.tasks.reused'] ?? 0) }
  }
  return { box, run }
}

const pipeline = (body, top = '') =>
  `import { definePipeline } from 'mrpeer'\n${top}\nexport default definePipeline(async (p) => {\n${body}\n})`

test('a log that grows costs its tail, and a new file costs itself', async () => {
  const { box, run } = await bench()
  const options = { splitBytes: 20_000, reducers: 2 }
  box.write('in/log', makeText(1, 5200))
  for (let day = 10; day < 20; day++) box.write(`in/day-${day}`, makeText(day, 100))
  await run('wordcount', options)
  expect((await run('wordcount', options)).ran).toBe(0)

  appendFileSync(box.path('in/log'), 'one more')
  expect((await run('wordcount', options)).ran).toBe(1 + 2)
  box.write('in/day-0', makeText(0, 100))
  expect((await run('wordcount', options)).ran).toBe(1 + 2)
  const texts = readdirSync(box.path('in')).map((name) => box.read(`in/${name}`))
  expect(box.sortedLines('out')).toEqual(countWords(texts))
})

test('a combining reduce of many maps gives the same from its subtotals, and does without damaged ones', async () => {
  const { box, run } = await bench()
  const texts = Array.from({ length: 40 }, (_, file) => makeText(file, 30))
  const options = { splitBytes: 100_000, reducers: 2 }
  const expectRight = async (file) => {
    texts[file] += `change-${file}\n`
    for (const [at, text] of texts.entries()) box.write(`in/${at}`, text)
    const { counters } = await run('wordcount', options)
    expect(box.sortedLines('out')).toEqual(countWords(texts))
    return counters
  }
  await expectRight(0)
  const { 'mrpeer.tasks.reused': reused, ...counters } = await expectRight(20)
  expect(reused).toBe(39)
  const params = { another: 'job' }
  expect((await run('wordcount', { ...options, params })).counters).toEqual(counters)

  const entries = readdirSync(box.path('home/reuse')).map((name) => box.path('home/reuse', name))
  const ofSubtotals = entries.filter((entry) => readFileSync(`${entry}/manifest`).includes('subtotals'))
  expect(ofSubtotals).toHaveLength(4)
  for (const entry of ofSubtotals) box.write(`${entry}/${readdirSync(entry).sort()[0]}`, 'damaged')
  await expectRight(39)
})

test('a sort keeps its maps when a file is added', async () => {
  const { box, run } = await bench()
  for (let file = 0; file < 5; file++) box.write(`in/${file}`, makeText(file, 300))
  await run('sort', { reducers: 4 })
  box.write('in/5', makeText(5, 300))
  expect((await run('sort', { reducers: 4 })).ran).toBe(1 + 4)
})

test('a pipeline runs only the step that was edited, the branch whose input changed, and what failed', async () => {
  const { box, run } = await bench()
  for (const name of ['a/1', 'a/2', 'b/1', 'b/2']) box.write(`in/${name}`, makeText(name.length, 50))
  const write = (last, top) =>
    box.write(
      'job/p.ts',
      pipeline(
        `const count = (from) => p.read('lines', from).map((line) => [line.slice(0, 3), 1]).reduceByKey((a, b) => a + b)
         await count('a').union(count('b')).map(${last}).write()`,
        top,
      ),
    )
  write('() => { throw new Error("not yet") }')
  expect((await run('job/p.ts', { maxAttempts: 1 })).error).toContain('not yet')
  write('([key]) => key')
  expect((await run('job/p.ts')).ran).toBe(2)
  write(
    'shout',
    'import { max } from "mrpeer"\nconst MARK = "!"\nfunction shout([key]) { return key + MARK.repeat(max(0, 1)) }',
  )
  expect((await run('job/p.ts')).ran).toBe(2)
  expect(box.parts('out')).toMatch(/^w\d+ ?!\n/)

  box.write('in/b/2', makeText(9, 50))
  expect((await run('job/p.ts')).ran).toBe(3)
  cpSync(box.path('job'), box.path('moved'), { recursive: true })
  expect((await run('moved/p.ts')).ran).toBe(0)
})

test('a pipeline runs again when its top level sets a package up differently', async () => {
  const { box, run } = await bench()
  box.write('in/1', 'a\n')
  box.write(
    'node_modules/mark/index.js',
    'let mark\nexports.set = (make) => { mark = make() }\nexports.add = (text) => text + mark',
  )
  for (const mark of ['!', '?']) {
    const top = `import lib from 'mark'\nconst MARK = '${mark}'\nconst make = () => MARK\nlib.set(make)`
    box.write('p.ts', pipeline('await p.read().map((line) => lib.add(line)).write()', top))
    await run('p.ts')
    expect(box.parts('out')).toBe(`a${mark}\n`)
  }
})

test('p.once and a reader of the user run every time', async () => {
  const { box, run } = await bench()
  box.write('in/1', 'a\n')
  const reader = '{ splits: () => [1], read: () => [String(Math.random())] }'
  box.write('p.ts', pipeline(`return [await p.once(() => Math.random()), await p.read(${reader}).collect()]`))
  const [first, second] = [await run('p.ts'), await run('p.ts')].map((report) =>
    JSON.parse(report.pipeline.returned),
  )
  expect(second[0]).not.toEqual(first[0])
  expect(second[1]).not.toEqual(first[1])
})

test('a query is reused up to where it calls random() or now(), and an edit to its end keeps the scan', async () => {
  const { box, run } = await bench()
  for (let file = 0; file < 4; file++) box.write(`in/${file}.csv`, `key,amount\na,${file}\nb,1\n`)
  const query = async (text) => {
    box.write('q.sql', text)
    const { ran, error } = await run('q.sql', { tables: { t: box.path('in') }, format: 'jsonl' })
    expect(error).toBeUndefined()
    return { ran, rows: box.sortedLines('out') }
  }
  const totals = '(SELECT key, sum(amount) AS total FROM t GROUP BY key)'
  await query(`FROM ${totals}`)
  expect((await query(`FROM ${totals}`)).ran).toBe(0)
  expect(await query(`SELECT key, total * 2 AS twice FROM ${totals}`)).toEqual({
    ran: 1,
    rows: ['{"key":"a","twice":12}', '{"key":"b","twice":8}'],
  })
  for (const call of ['random()', 'now()', 'uuid()']) {
    const text = `SELECT key, total, ${call} AS extra FROM ${totals}`
    const [first, second] = [await query(text), await query(text)]
    expect(second.ran).toBe(1)
    expect(second.rows).not.toEqual(first.rows)
  }
  await query('FROM t USING SAMPLE 50 PERCENT (bernoulli)')
  expect((await query('FROM t USING SAMPLE 50 PERCENT (bernoulli)')).ran).toBe(4)
})

test('a Parquet file is read again only if it has changed', async () => {
  const { box, run } = await bench()
  const put = async (name, count) => {
    box.write('make.sql', `FROM range(${count}) AS t(n)`)
    await run('make.sql', { incremental: false })
    cpSync(box.path('out/part-00000.parquet'), box.path(`in/${name}.parquet`))
  }
  const total = async () => {
    const { ran } = await run('q.sql', { tables: { t: box.path('in') }, format: 'jsonl' })
    return [ran, JSON.parse(box.parts('out')).total]
  }
  box.write('q.sql', 'SELECT sum(n) AS total FROM t')
  for (const name of 'abc') await put(name, 10)
  expect(await total()).toEqual([4, 135])
  await put('b', 11)
  expect(await total()).toEqual([2, 145])
})
