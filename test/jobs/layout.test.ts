// One output has one layout, however its pairs are divided among tasks.

import { readdirSync } from 'node:fs'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Sandbox } from '../support/sandbox.ts'

const box = new Sandbox()
const ROWS = [
  { proto: null, day: 1, bytes: 10 },
  { proto: 'smb', day: 1, bytes: 2.5, note: 'a,b' },
  { proto: 'a/b=é%', day: 2, bytes: 3 },
]
const input = box.write('rows.jsonl', ROWS.map((row) => JSON.stringify(row)).join('\n'))
let client
let serial = 0

beforeAll(async () => {
  client = await box.local({ sequential: true })
})
afterAll(() => box.close())

async function run(definition, options = {}) {
  const source = `import { csv, defineJob, definePipeline, parquet, sum } from 'mrpeer'\nexport default ${definition}`
  const output = box.path(`out-${serial++}`)
  const report = await client.run(box.write(`job-${serial}.ts`, source), {
    input,
    output,
    maxAttempts: 1,
    ...options,
  })
  const names = report.error
    ? []
    : readdirSync(output, { recursive: true }).filter((name) => /(^|\/)part-/.test(name))
  const files = Object.fromEntries(names.sort().map((name) => [name, box.read(`${output}/${name}`)]))
  const linesIn = (folder = '') =>
    names
      .filter((name) => name.startsWith(folder))
      .flatMap((name) => files[name].split('\n').slice(0, -1))
      .sort()
  return { ...report, output, files, linesIn }
}

const job = (fields, options) => run(`defineJob({ input: 'jsonl', ${fields} })`, options)
const COUNT = `map(row, ctx) { ctx.count('rows'); ctx.emit(row.proto, 1) },
  reduce(key, values, ctx) { ctx.emit(key, { n: [...values].length }) }`
const COPY = 'map(row, ctx) { ctx.emit(null, row) }'
/** A map for each row. */
const SPREAD = { reducers: 0, splitBytes: 30 }

async function parquetRows(path) {
  const { linesIn } = await run(`defineJob({ input: 'parquet', output: 'jsonl', ${COPY} })`, { input: path })
  return linesIn().map((line) => JSON.parse(line))
}

test('a null key among others is written as a key, and the job is counted once', async () => {
  const { linesIn, counters, pipeline } = await job(`output: 'jsonl', ${COUNT}`, { reducers: 4 })
  expect(linesIn()).toEqual([
    '{"key":"a/b=é%","value":{"n":1}}',
    '{"key":"smb","value":{"n":1}}',
    '{"key":null,"value":{"n":1}}',
  ])
  expect(counters).toMatchObject({ rows: 3, 'mrpeer.output.records': 3 })
  expect(pipeline).toBeUndefined()
})

test.each([1, 6])('every one of %i CSV parts has the same header', async (reducers) => {
  const { files, linesIn, counters } = await job(`output: 'csv', ${COUNT}`, { reducers })
  expect(Object.values(files).map((text) => text.split('\n')[0])).toEqual(Array(reducers).fill('key,n'))
  expect(linesIn().filter((line) => line !== 'key,n')).toEqual([',1', 'a/b=é%,1', 'smb,1'])
  expect(counters).toMatchObject({ 'mrpeer.map.records.in': 3, 'mrpeer.output.records': 3 })
})

test('properties that the columns rename go to the same ones in every part', async () => {
  const map = 'map({ day }, ctx) { ctx.emit(null, day === 1 ? { a: 1, b: 2 } : { b: 2, a: 1 }) }'
  const { linesIn } = await job(`output: csv({ columns: ['x', 'y'], header: false }), ${map}`, SPREAD)
  expect(linesIn()).toEqual(['1,2', '1,2', '1,2'])
})

test('Parquet parts share a schema that no one of them would have chosen', async () => {
  const { output, files, counters } = await job(`output: 'parquet', ${COPY}`, SPREAD)
  expect(Object.keys(files).length).toBeGreaterThan(2)
  expect(Object.keys(files)[0]).toBe('part-00000.parquet')
  expect(counters['mrpeer.map.records.out']).toBe(3)
  expect(await parquetRows(output)).toEqual(
    expect.arrayContaining(ROWS.map((row) => ({ note: null, ...row }))),
  )
})

test('Parquet columns whose types clash between tasks are named', async () => {
  const map = "map({ day }, ctx) { ctx.emit(null, { id: day === 1 ? 1 : 'one' }) }"
  expect((await job(`output: 'parquet', ${map}`, SPREAD)).error).toMatch(/cannot be written.*id/)
})

test('Parquet with more rows than memory is written whole, also across partitions', async () => {
  const map = 'map({ day }, ctx) { for (let n = 0; n < 2000; n++) ctx.emit(null, { part: n % 7, n }) }'
  const { output } = await job(`output: parquet({ schema: { part: 'int32', n: 'int32' } }), ${map}`, {
    reducers: 0,
    partitionBy: ['part'],
    memoryBytes: 64 * 1024,
  })
  const numbers = (await parquetRows(`${output}/part=3`)).map(({ n }) => n).sort((a, b) => a - b)
  expect(numbers).toEqual(Array.from({ length: 286 * 3 }, (_, at) => 3 + 7 * Math.floor(at / 3)))
})

test('every format is partitioned, and those with columns leave the partition out', async () => {
  const { files, error } = await run(`definePipeline(async (p) => {
    const rows = p.read('jsonl').map(({ proto, day, bytes }) => ({ proto, day, bytes }))
    for (const format of ['csv', 'jsonl', 'text']) await rows.write(format, { folder: format, partitionBy: ['day', 'proto'] })
    await p.from([['NULL', 1]]).write('pairs', { folder: 'pairs', partitionBy: 'key' })
  })`)
  expect(error).toBeUndefined()
  expect(files).toMatchObject({
    'csv/day=1/proto=__HIVE_DEFAULT_PARTITION__/part-00000': 'bytes\n10\n',
    'csv/day=2/proto=a%2Fb%3Dé%25/part-00000': 'bytes\n3\n',
    'jsonl/day=1/proto=smb/part-00000': '{"bytes":2.5}\n',
    'text/day=1/proto=smb/part-00000': '{"proto":"smb","day":1,"bytes":2.5}\n',
    'pairs/key=%4EULL/part-00000': expect.any(String),
  })
  expect(Object.keys(files)).toHaveLength(10)
})

test.each(['csv', 'jsonl'])(
  'a misspelt partition column fails %s output, and lists the columns',
  async (format) => {
    const { error } = await job(`output: '${format}', ${COPY}`, { partitionBy: ['dya'] })
    expect(error).toMatch(/no column "dya" to partition by; the columns are "proto", "day"/)
  },
)

test('an item is written as a pair only if it was made as one', async () => {
  const lines = ['["x","y"]', '[null,4]']
  const { linesIn, error } = await run(
    `definePipeline(async (p) => {
      const read = p.read('jsonl')
      await Promise.all([
        read.write('jsonl', 'copied'),
        read.filter(() => true).cache().sortBy(String).write('jsonl', 'sorted'),
        read.map(([a, b]) => [a, b]).write('jsonl', 'made'),
        read.reduceByKey((a) => a).filter(([key]) => key === null).write('jsonl', 'folded'),
        p.from([['a', 1], [1, 2, 3]], 2).write('jsonl', 'mixed'),
        read.map(([a]) => [a, 1]).leftJoin(p.from([['x', 2]])).map(([, both]) => both).write('csv', 'joined'),
      ])
    })`,
    { input: box.write('arrays.jsonl', lines.join('\n')) },
  )
  expect(error).toBeUndefined()
  expect(linesIn('copied')).toEqual(lines)
  expect(linesIn('sorted')).toEqual(lines)
  expect(linesIn('made')).toEqual(['{"key":"x","value":"y"}', '{"key":null,"value":4}'])
  expect(linesIn('folded')).toEqual(['{"key":null,"value":4}'])
  expect(linesIn('mixed')).toEqual(['["a",1]', '[1,2,3]'])
  expect([...new Set(linesIn('joined'))]).toEqual(['1,', '1,2', 'key,value'])
})

test('the command says how many cells it guarded', async () => {
  const path = box.write(
    'guard.ts',
    "export default { output: 'csv', map(line, ctx) { ctx.emit('=A1', '-5%') } }",
  )
  const { stdout } = await box.ok(['run', path, input, '-o', 'guarded', '--sequential'])
  expect(stdout).toMatch(/Notices\n +3 +CSV cells/)
})

test('a pair that lacks the column is in the partition of null, even if all of its task do', async () => {
  const { files } = await job(`output: 'jsonl', ${COPY}`, { ...SPREAD, partitionBy: ['note'] })
  expect(new Set(Object.keys(files).map((name) => name.split('/')[0]))).toEqual(
    new Set(['note=__HIVE_DEFAULT_PARTITION__', 'note=a%2Cb']),
  )
})

test.each(['key', 'value'])(
  "a property called %s never takes the place of a JSON line's own",
  async (name) => {
    const map = `map(_, ctx) { ctx.emit('a', { ${name}: 1, unit: 'kg' }) }`
    expect((await job(`output: 'jsonl', ${map}`, { partitionBy: [name] })).error).toContain(
      'is not one column',
    )
  },
)

test('a record that CSV cannot hold is skipped like any other bad one', async () => {
  const map = `map({ bytes }, ctx) {
    ctx.emit(bytes, bytes === 10 ? { at: 1 } : bytes === 3 ? { at: new Date(NaN) } : { at: 2, stray: 1 })
  }`
  const { linesIn, skipped } = await job(`output: csv({ columns: ['n', 'at'] }), ${map}`, {
    reducers: 0,
    skipBadRecords: 2,
    maxAttempts: 2,
  })
  expect(skipped).toHaveLength(2)
  expect(linesIn()).toEqual(['10,1', 'n,at'])
})
