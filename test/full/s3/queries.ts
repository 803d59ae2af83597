import { readdirSync, readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { DuckDBInstance } from '@duckdb/node-api'
import { expect, it } from 'vitest'
import { sandbox } from '../../e2e/fixtures.ts'
import { expectNothing, relay, weed } from './fixtures.ts'

const QUERY = `SELECT day, name, count(*) AS sales, sum(amount)::BIGINT AS total
  FROM sales JOIN shops USING (shop) WHERE day > 0 GROUP BY ALL ORDER BY ALL`
const TABLES = { sales: 's3://data/sales', shops: 's3://data/shops.csv.gz' }

/** Puts the tables in S3, and gives the rows that DuckDB finds in them. */
async function tablesInS3(box) {
  const settings = { autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' }
  const duck = await (await DuckDBInstance.create(':memory:', settings)).connect()
  await duck.run(`
    CREATE TABLE sales AS SELECT range % 3 AS day, range % 7 AS shop, range AS amount FROM range(30000);
    CREATE TABLE shops AS SELECT range AS shop, 'shop, no. ' || range AS name FROM range(6);
    COPY sales TO '${box.path('sales')}' (FORMAT parquet, PARTITION_BY day, ROW_GROUP_SIZE 2048);
    COPY shops TO '${box.path('shops.csv')}'`)
  for (const name of readdirSync(box.path('sales'), { recursive: true }))
    if (name.endsWith('.parquet')) await weed.put(`sales/${name}`, readFileSync(box.path(`sales/${name}`)))
  await weed.put('shops.csv.gz', gzipSync(box.read('shops.csv')))
  return (await duck.runAndReadAll(QUERY)).getRowsJS().map((row) => row.map(String))
}

async function rowsOf(client, text, options) {
  const rows = []
  for await (const row of client.sql(text, options)) rows.push(Object.values(row).map(String))
  return rows
}

it.each([
  ['this machine', (box) => box.local()],
  ['a cluster', (box) => box.startCluster(2)],
])('reads and writes tables in S3 from %s', async (place, start) => {
  const box = sandbox()
  const expected = await tablesInS3(box)
  const client = await start(box)
  const options = { tables: TABLES, splitBytes: 20_000, reducers: 2 }
  expect(await rowsOf(client, QUERY, options)).toEqual(expected)
  expect(relay.seen.filter((line) => /^GET \/data\/sales\/day(=|%3D)1/.test(line))).not.toEqual([])

  const output = `s3://data/totals of ${place}`
  const report = await client.run(box.write('totals.sql', QUERY), { ...options, output })
  expect(report).toMatchObject({ state: 'succeeded' })
  expect(await rowsOf(client, 'FROM totals ORDER BY ALL', { tables: { totals: output } })).toEqual(expected)
})

it('leaves nothing in S3 of a query that fails', async () => {
  const box = sandbox()
  await tablesInS3(box)
  const query = box.write('fails.sql', "SELECT if(amount = 29999, error('the last sale'), amount) FROM sales")
  const client = await box.local()
  const report = await client.run(query, { tables: TABLES, splitBytes: 20_000, output: 's3://data/failed' })
  expect(report).toMatchObject({ state: 'failed', error: expect.stringContaining('the last sale') })
  await expectNothing('failed')
})
