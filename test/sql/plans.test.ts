// What the rules choose. Whether their answers are right is for random.slow.test.ts.

import { beforeAll, expect, it } from 'vitest'
import { queries } from './harness.ts'

const { copy, plan, rows, run } = queries()
const OPTIONS = {
  splitBytes: 20_000,
  reducers: 4,
  tables: { facts: 'facts', others: 'others', ordered: 'ordered', few: 'few.parquet' },
}
const stepsOf = async (text) => (await run(text, OPTIONS)).pipeline.steps

beforeAll(async () => {
  for (const file of [0, 1, 2, 3]) {
    const ids = `range(${file * 4000}, ${file * 4000 + 4000})`
    await copy(
      `SELECT range AS id, id % 10 AS kind, if(id % 4 = 0, id, 7) AS skewed FROM ${ids}`,
      `facts/${file}.parquet`,
    )
    await copy(`SELECT range AS id, id % 100 AS size FROM ${ids}`, `ordered/${file}.parquet`)
    await copy(`SELECT range AS id, id % 100 AS size FROM range(${file}, 16000, 4)`, `others/${file}.parquet`)
  }
  await copy('SELECT range AS kind, range::VARCHAR AS name FROM range(10)', 'few.parquet')
})

it('broadcasts a small table, and aggregates before the exchange', async () => {
  expect(
    await plan('SELECT name, count(*) FROM facts JOIN few USING (kind) GROUP BY name', OPTIONS),
  ).toMatchInlineSnapshot(`
    "Step 1
      map     4 tasks: scan facts → join (broadcast) with (scan few) → partial aggregate → partition by hash
      reduce  4 tasks: receive → aggregate → write"
  `)
})

it.each([
  ['id', 'estimate the groups,scan facts → partition by hash'],
  ['kind', 'estimate the groups,scan facts → partial aggregate'],
  // One task would get three quarters of the rows.
  ['skewed', 'estimate the groups,scan facts → partial aggregate'],
])(
  'aggregates by %s before the exchange only if the groups fit in memory, or one is hot',
  async (key, words) => {
    const text = `SELECT ${key}, sum(id) FROM facts GROUP BY ALL`
    const { pipeline, counters } = await run(text, { ...OPTIONS, memoryBytes: 20_000 })
    expect(pipeline.steps.map(({ name }) => name).join()).toContain(words)
    expect(counters['mrpeer.output.records']).toBe({ id: 16_000, kind: 10, skewed: 4001 }[key])
  },
)

it('exchanges once for a join, a group and a window that share their key', async () => {
  const text =
    'SELECT id, rank() OVER (PARTITION BY id ORDER BY sum(size)) FROM facts JOIN others USING (id) GROUP BY id, kind'
  expect(await plan(text, OPTIONS)).toMatchInlineSnapshot(`
    "Step 1
      map     4 tasks: scan facts → look for hot keys
      map     4 tasks: scan others → look for hot keys
    Step 2
      map     4 tasks: scan facts → partition by hash
      map     4 tasks: scan others → partition by hash
      reduce  4 tasks: receive → join (partitioned) with (receive) → aggregate → window → write
    Sizes are estimates here. A run goes by the true size of each finished step, and may choose otherwise."
  `)
})

it('joins files that are in the order of the key with no exchange', async () => {
  const text = 'SELECT count(*), sum(kind + size) FROM facts JOIN ordered USING (id)'
  const [step] = await stepsOf(text)
  expect(step.name).toContain('join (by ranges of the files)')
  expect(step.largestTaskRecordsIn).toBe(8000)
  expect(await rows(text, OPTIONS)).toEqual([[16_000, 864_000]])
})

it('partitions a window byte by byte where DuckDB does, as in a lateral join', async () => {
  const letters = `SELECT ['a', 'A'][kind % 2 + 1] COLLATE nocase AS letter FROM few`
  const text = `SELECT count(*) FROM (${letters}) AS own,
    LATERAL (SELECT id FROM facts WHERE ['a', 'b'][kind % 2 + 1] = own.letter ORDER BY id LIMIT 2)`
  expect(await rows(text, OPTIONS)).toEqual([[20]])
})

it('exchanges again after a full join, whose null keys are in every task', async () => {
  const text = `SELECT count(*) FROM facts FULL JOIN others ON facts.id + 100 = others.id
    GROUP BY others.id HAVING others.id IS NULL`
  expect(await rows(text, OPTIONS)).toEqual([[100]])
})

it('keeps the partitions of a shared result apart, for a join in place', async () => {
  const text = `WITH ids AS MATERIALIZED (SELECT id, max(kind) AS a, max(skewed) AS b FROM facts GROUP BY id)
    SELECT count(a + b + size) FROM ids FULL JOIN others USING (id) UNION ALL SELECT count(*) FROM ids`
  expect(await rows(text, { ...OPTIONS, splitBytes: 40_000, reducers: 16 })).toEqual([[16_000], [16_000]])
})

it('says what runs in one task, and why', async () => {
  expect(
    await plan(
      'SELECT rank() OVER (ORDER BY n) FROM (SELECT count(*) AS n FROM facts GROUP BY kind)',
      OPTIONS,
    ),
  ).toMatchInlineSnapshot(`
    "Step 1
      map     4 tasks: scan facts → partial aggregate → partition by hash
      reduce  4 tasks: receive → aggregate
    Step 2
      map     1 task: step 1 → window → write
    Sizes are estimates here. A run goes by the true size of each finished step, and may choose otherwise."
  `)
  expect(await plan('PIVOT facts ON kind USING count(*)', OPTIONS)).toContain(
    'in one task, since its PIVOT takes its columns from the data',
  )
})

it('chooses a join by the true size of a filtered side', async () => {
  const joinOf = async (filter) =>
    (await stepsOf(`SELECT sum(kind + size) FROM facts LEFT JOIN (FROM others WHERE ${filter}) USING (id)`))
      .map(({ name }) => name)
      .join()
  expect(await joinOf('size % 50 = 1')).toContain('(broadcast)')
  expect(await joinOf('size % 50 <> 1')).toContain('(partitioned)')
})

it('spreads a hot key', async () => {
  const text = 'SELECT count(*), sum(size) FROM facts JOIN others ON skewed = others.id'
  const join = (await stepsOf(text)).find(({ name }) => name.includes('(partitioned)'))
  // The hot key alone has 12,000 rows, and a quarter of all is 8,000.
  expect(join.largestTaskRecordsIn).toBeLessThan(10_000)
  expect(await rows(text, OPTIONS)).toEqual([[16_000, 276_000]])
})

it.each(['kind DESC, id', 'skewed', "repeat('x', 200) || id"])(
  'sorts by %s in ranges of about one size',
  async (keys) => {
    const sort = (await stepsOf(`FROM facts ORDER BY ${keys}`)).at(-1)
    expect(sort.reduces.total).toBe(4)
    expect(sort.largestTaskRecordsIn).toBeLessThan(5000)
  },
)

it('shares the sort under an offset', async () => {
  const text = 'SELECT id FROM facts ORDER BY id DESC OFFSET 15998'
  expect(await plan(text, OPTIONS)).toContain('partition by range')
  expect(await rows(text, OPTIONS)).toEqual([[1], [0]])
})

it('starts no more tasks than a limit needs', async () => {
  expect((await stepsOf('FROM facts WHERE kind = 3 LIMIT 5')).map(({ maps }) => maps.total)).toEqual([1, 1])
})
