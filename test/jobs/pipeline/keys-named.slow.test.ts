import { expect, test } from 'vitest'
import { pipelines } from './support.ts'

const { box, run, runFile } = pipelines()
const PAIRS = `p.from([['a', 1], ['b', 2]])`
const FAIL = `.map((item) => { if (item[0] === 'b') throw new Error('no'); return item })`

test.each([
  [`.reduceByKey(sum)${FAIL}.count()`, "map failed on the key 'b'"],
  [`.reduceByKey(sum)${FAIL}.write()`, "reduce failed on the key 'b'"],
  [`.groupByKey()${FAIL}.write()`, "reduce failed on the key 'b'"],
  [`.sortBy(([, n]) => -n)${FAIL}.count()`, "map failed on the item [ 'b', 2 ]"],
  [`.distinct()${FAIL}.write()`, "reduce failed on the item [ 'b', 2 ]"],
  [`.groupByKey().map(([key]) => key === 'b' && process.exit(3)).count()`, "map failed on the key 'b'"],
])('a failure in %s names what it failed on', async (code, words) => {
  expect((await run(`await ${PAIRS}${code}`)).error).toContain(words)
})

test('a record that is skipped after a shuffle is listed by its key', async () => {
  const { skipped } = await run(`await ${PAIRS}.reduceByKey(sum)${FAIL}.count()`, { skipBadRecords: 1 })
  expect(skipped).toMatchObject([{ key: "'b'", reason: 'Error: no' }])
})

const manyOf = (key) =>
  `p.from([3000]).flatMap((n) => Array.from({ length: n }, (_, at) => [at % 100 ? ${key} : 'k' + at, at]))`

test.each([
  [`${manyOf('[null, 7]')}.groupByKey()`, '[ null, 7 ]'],
  [`${manyOf("'\\n' + 'x'.repeat(5000)")}.groupByKey()`, `'\\n${'x'.repeat(77)}...`],
])('the hot key of %s is told briefly', async (code, key) => {
  const { pipeline } = await run(`await ${code}.count()`, { reducers: 3 })
  const { hotKey } = pipeline.steps.find(({ skew }) => skew).skew
  expect(hotKey.key).toBe(key)
  expect(hotKey.records).toBeGreaterThan(2970 - 128)
  expect(hotKey.records).toBeLessThan(2970)
})

test("a plain job's hot key is the part of the key that it groups by", async () => {
  const job = box.write(
    'grouped.ts',
    `export default { groupBy: 1, reduce() {}, map(line, ctx) { for (let at = 0; at < 3000; at++) ctx.emit([line, at]) } }`,
  )
  const { skew } = await runFile(job, { input: box.write('one.txt', 'hot\n'), reducers: 2 })
  expect(skew.hotKey.key).toBe("[ 'hot' ]")
})

test("a streaming job's hot key is its lines' key", async () => {
  const input = box.write('lines.txt', Array.from({ length: 3000 }, (_, at) => `hot\t${at}\n`).join(''))
  const args = [
    '-input',
    input,
    '-output',
    'streamed',
    '-mapper',
    'cat',
    '-reducer',
    'cat',
    '-numReduceTasks',
    '2',
  ]
  expect((await box.ok(['streaming', ...args, '--json'])).json().skew.hotKey.key).toBe("'hot'")
})
