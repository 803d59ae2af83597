// DuckDB, pyarrow and Spark read what we write, and we read what they write.
// Needs Java, and a Python with those three: INTEROP_PYTHON, or else python3.

import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { Command, ROOT, Sandbox } from '../support/sandbox.ts'
import { DECLARED, ROWS } from './interop/rows.ts'

const HERE = join(ROOT, 'test/full/interop')

/** Filters that a reader answers from the statistics where it can, with the ids of the rows that pass. */
const FILTERS = {
  'big > 9223372036854775806': [0],
  'odd > 1': [1],
  'odd = 0': [2, 3, 6, 7],
  'wide < 0': [0, 1, 2, 3],
  [`text = '${'z'.repeat(200)}'`]: [7],
  'text IS NULL': [5],
  "time < '1969-06-01'": [0, 1],
  'point.x = 7': [7],
}

const CANNOT_WRITE = ['pyarrow-jsonl-whole', 'pyarrow-jsonl-partitioned', 'duckdb-jsonl-partitioned']

const box = new Sandbox()
let client
let report

beforeAll(async () => {
  client = await box.local({ sequential: true })
  const { error } = await client.run(join(HERE, 'write.ts'), { output: box.path('ours'), maxAttempts: 1 })
  expect(error).toBeUndefined()
  mkdirSync(box.path('theirs'))
  const python = new Command(
    [
      process.env.INTEROP_PYTHON ?? 'python3',
      join(HERE, 'tools.py'),
      'ours',
      'theirs',
      ...Object.keys(FILTERS),
    ],
    { cwd: box.dir, env: { ...process.env, SPARK_LOCAL_IP: '127.0.0.1', LC_ALL: 'C.UTF-8' } },
  )
  box.commands.push(python)
  const { code, stderr, json } = await python.ended
  expect(code, stderr).toBe(0)
  report = json()
}, 300_000)
afterAll(() => box.close())

/** What JSON cannot hold becomes text, as in `plain` of tools.py. */
function plain(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex')
  if (value instanceof Date) return value.toISOString()
  if (value instanceof Map) return plain(Object.fromEntries(value))
  if (Array.isArray(value)) return value.map(plain)
  if (value && typeof value === 'object') return mapFields(value, plain)
  return typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))
    ? String(value)
    : value
}

const mapFields = (row, change) =>
  Object.fromEntries(Object.entries(row).map(([name, field]) => [name, change(field, name)]))
const byId = (rows) => (Array.isArray(rows) ? rows.toSorted((a, b) => a.id - b.id) : rows)

async function readWithMrpeer(folder, format) {
  const job = box.write(
    `copy-${format}.ts`,
    `export default { input: '${format}', output: 'pairs', reducers: 0, map(row, ctx) { ctx.emit(null, row) } }`,
  )
  const output = box.path(`read-${folder}`)
  const { error } = await client.run(job, { input: box.path('theirs', folder), output, maxAttempts: 1 })
  expect(error).toBeUndefined()
  const rows = []
  for await (const [, row] of client.read(output, 'pairs')) rows.push(row)
  return byId(rows)
}

/** Our reader gives a timestamp and a field of CSV as text, which each tool spells in its own way. */
function parsed(field, name, format) {
  if (name === 'time') return new Date(field)
  if (format !== 'csv' || field === null) return field
  if (field === '') return null
  if (name === 'big') return Number.isSafeInteger(Number(field)) ? Number(field) : field
  return ['id', 'real', 'flag'].includes(name) ? JSON.parse(field) : field
}

describe.each(['duckdb', 'pyarrow', 'spark'])('%s', (tool) => {
  for (const [format, rows] of Object.entries(ROWS)) {
    for (const folder of [`${format}-whole`, `${format}-partitioned`]) {
      test(`reads ${folder}`, () => {
        expect(byId(report[tool][folder])).toEqual(plain(rows))
      })

      if (CANNOT_WRITE.includes(`${tool}-${folder}`)) continue
      test(`writes ${folder}`, async () => {
        const read = await readWithMrpeer(`${tool}-${folder}`, format)
        const values = read.map((row) => mapFields(row, (field, name) => parsed(field, name, format)))
        expect(plain(values)).toEqual(plain(rows))
      })
    }
  }

  test('reads the types of a schema', () => {
    const rows = DECLARED.rows.map((row) => ({ ...row, any: row.any && JSON.stringify(row.any) }))
    expect(byId(report[tool]['parquet-declared'])).toEqual(rows)
  })
})

test.each(['duckdb', 'spark'])('%s skips no row because of the statistics', (tool) => {
  expect(report[tool].ids).toEqual(FILTERS)
})
