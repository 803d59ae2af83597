// Partitions that are replaced keep the columns of the table around them.

import { readdirSync, readFileSync, rmSync } from 'node:fs'
import { parquetMetadata } from 'hyparquet'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Sandbox } from '../support/sandbox.ts'

const box = new Sandbox()
const input = box.write('one', 'x\n')
const DAY_1 = { day: 1, amt: 1.25, n: 7, tags: ['a'] }
let client
let serial = 0

beforeAll(async () => {
  client = await box.local({ sequential: true })
})
afterAll(() => box.close())

const job = (format) =>
  `{ output: ${format}, map(_, ctx) { for (const row of JSON.parse(ctx.params.rows)) ctx.emit(null, row) } }`

/** Gives a function that writes rows into one output, and gives the job's error. */
function table(definition, options = {}) {
  const output = box.path(`out-${serial++}`)
  const write = async (rows, other = definition, more = {}) => {
    const source = `import { csv, definePipeline, parquet } from 'mrpeer'\nexport default ${other}`
    const report = await client.run(box.write(`job-${serial++}.ts`, source), {
      ...{ input, output, partitionBy: ['day'], overwritePartitions: true, reducers: 1 },
      params: { rows: JSON.stringify(rows) },
      ...options,
      ...more,
    })
    return report.error
  }
  return { output, write }
}

function schemaIn(folder) {
  const bytes = new Uint8Array(readFileSync(`${folder}/${readdirSync(folder)[0]}`))
  return parquetMetadata(bytes.buffer).schema
}

async function rowsIn(folder) {
  const rows = []
  for await (const row of client.read(folder)) rows.push(row)
  return rows
}

test.each([1, 2])('Parquet from %i reducers takes the types and order that are there', async (reducers) => {
  const { output, write } = table(job("'parquet'"), { reducers })
  await write([DAY_1])
  expect(await write([{ n: null, amt: 2, day: 2 }])).toBeUndefined()
  expect(await write([])).toBeUndefined()
  expect(schemaIn(`${output}/day=2`)).toEqual(schemaIn(`${output}/day=1`))
  expect(await rowsIn(output)).toEqual([DAY_1, { day: 2, amt: 2, n: null, tags: null }])
})

test('what does not fit the table is refused, with the way out', async () => {
  const { output, write } = table(job("'parquet'"))
  const declaring = (columns) => job(`parquet({ schema: { day: 'int32', ${columns} } })`)
  await write([{ day: 1, n: 7, amt: 1.25 }])
  const row = { day: 2, n: 1 }
  expect(await write([{ day: 2, n: 0.5 }])).toMatch(/"n" has the type int64.*--overwrite$/)
  expect(await write([{ ...row, more: 1 }])).toMatch(/no column "more".*--overwrite$/)
  expect(await write([row], declaring("n: 'int32', amt: 'double'"))).toMatch(/"n" is "int64".*"int32"/)
  expect(await write([row], declaring("n: 'int64'"))).toMatch(/"amt" is "double".*missing/)
  expect(await write([row], job("'csv'"))).toContain('another format')
  await expect(write([row], undefined, { overwritePartitions: false })).rejects.toThrow(
    'exists; pass --overwrite-partitions',
  )
  expect(readdirSync(output)).toEqual(['_SUCCESS', 'day=1'])

  expect(await write([row], declaring("amt: 'double', n: 'int64'"))).toBeUndefined()
  expect(schemaIn(`${output}/day=2`)).toEqual(schemaIn(`${output}/day=1`))
  rmSync(`${output}/_SUCCESS`)
  await expect(write([row])).rejects.toThrow('put an empty _SUCCESS')
})

test("the types of another program's Parquet are not guessed", async () => {
  const { output, write } = table(job("'parquet'"))
  box.write(`${output}/_SUCCESS`, '')
  box.write(
    `${output}/day=1/a.parquet`,
    readFileSync(new URL('formats/parquet/duckdb.parquet', import.meta.url)),
  )
  expect(await write([{ day: 2, n: 1 }])).toMatch(/another program wrote.*parquet\(\{ schema \}\)/)
  expect(
    await write([{ day: 2, n: 1 }], job("parquet({ schema: { day: 'int32', n: 'int32' } })")),
  ).toBeUndefined()
})

test("each of a pipeline's tables keeps its own columns, and a folder that is replaced whole does not", async () => {
  const { output, write } = table(`definePipeline(async (p) => {
    const rows = p.from(JSON.parse(p.params.rows), 2)
    await rows.write('parquet', 'typed')
    await rows.write(csv({ delimiter: ';' }), 'plain')
    await rows.write('csv', { folder: 'whole', partitionBy: [] })
  })`)
  await write([{ day: 1, amt: 1.25, 'a;"b"\n': 'x', '=c': 'y' }])
  expect(await write([{ '=c': 'z', amt: 2, day: 2 }])).toBeUndefined()
  const textIn = (folder) => box.read(`${output}/${folder}/${readdirSync(`${output}/${folder}`)[0]}`)
  expect(schemaIn(`${output}/typed/day=2`)).toEqual(schemaIn(`${output}/typed/day=1`))
  expect(textIn('plain/day=2')).toBe(`amt;"a;""b""\n";'=c\n2;;z\n`)
  expect(textIn('whole')).toMatch(/^'=c,amt,day\n/)
})

test('CSV refuses a column that its header lacks', async () => {
  const { write } = table(job("'csv'"))
  await write([{ day: 1, a: 1 }])
  expect(await write([{ day: 2, b: 1 }])).toMatch(/no column "b", only "a".*--overwrite$/)
})

test.each([
  [null, 5],
  [[], [10]],
  [{ x: null }, { x: 5 }],
  [7, '007'],
])('a column of %j does not change the kind of a later %j', async (old, fresh) => {
  const { write } = table(job("'parquet'"))
  await write([{ day: 1, n: old }])
  expect(await write([{ day: 2, n: fresh }])).toMatch(
    /"n" is .* in the table that is there, and .* in the new/,
  )
})

test('a CSV table takes no parts that would be read otherwise than they were meant', async () => {
  const { write } = table(job("'csv'"))
  const rows = [{ day: 2, b: 2, a: 1 }]
  await write([{ day: 1, a: 1, b: 2 }])
  expect(await write(rows, job("'jsonl'"))).toContain('is not JSON Lines')
  expect(await write(rows, job('csv({ header: false })'))).toContain('csv({ columns })')
  expect(await write(rows, job("csv({ header: false, columns: ['day', 'a', 'b'] })"))).toContain(
    'has a header',
  )
})

test("a key does not take the column of an earlier property 'key'", async () => {
  const { write } = table(job("'csv'").replace('emit(null', "emit('u'"))
  await write([{ day: 1, key: 'Enter', n: 1 }])
  expect(await write([{ day: 2, n: 2 }])).toContain('has its keys in "key_"')
})

test("a pipeline's folder that gets no rows is not replaced", async () => {
  const pipeline = "definePipeline((p) => p.from(JSON.parse(p.params.rows), 2).write('csv', 'day=1'))"
  const { output, write } = table(pipeline, { partitionBy: [] })
  await write([{ a: 1 }])
  expect(await write([])).toBeUndefined()
  expect(box.parts(`${output}/day=1`)).toBe('a\n1\n')
})
