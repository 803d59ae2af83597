// `mrpeer sql` and `client.sql`. What queries mean is tested elsewhere.

import { readdirSync } from 'node:fs'
import { expect, it, onTestFinished, vi } from 'vitest'
import { until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

const ORDERS = 'city,amount\nOslo,5\nLima,20\nOslo,7\n'
const TOTALS = 'SELECT city, sum(amount)::INT AS total FROM orders GROUP BY ALL ORDER BY city'
const ENDLESS = 'SELECT max(hash(range)) FROM range(1000000000000000)'

function withStdin(box, args, text) {
  const command = box.spawn(args, { stdio: 'pipe' })
  command.child.stdin.end(text)
  return command.ended
}

async function all(rows) {
  const found = []
  for await (const row of rows) found.push(row)
  return found
}

it('prints rows, or writes them, on this machine', async () => {
  const box = sandbox()
  box.write('orders.csv', ORDERS)
  const sql = async (...args) => (await box.ok(['sql', '--table', 'orders=orders.csv', ...args])).stdout
  expect(await sql(TOTALS)).toBe('city | total\n-----+------\nLima |    20\nOslo |    12\n(2 rows)\n')
  expect(await sql("SELECT $word AS b, 'mr:/no/path' AS a", '-p', "word=';--", '--json')).toBe(
    `{"b":"';--","a":"mr:/no/path"}\n`,
  )
  await sql(TOTALS, '-o', 'out', '--format', 'csv')
  expect(await all((await box.local()).read(box.path('out')))).toMatchObject([
    { city: 'Lima', total: '20' },
    { city: 'Oslo', total: '12' },
  ])
  expect(readdirSync(box.path('tmp'))).toEqual([])
})

it("runs stdin's statements in turn, up to the first error", async () => {
  const script = `CREATE MACRO twice(n) AS 2 * n; -- a comment; with a semicolon
SELECT twice(2) AS a; SELECT length(';') AS b;

  SELECT missing;
SELECT 3 AS c`
  const { code, stdout, stderr } = await withStdin(sandbox(), ['sql', '--format', 'csv'], script)
  expect({ code, stdout }).toEqual({ code: 1, stdout: 'a\n4\nb\n1\n' })
  expect(stderr).toContain('missing')
  expect(stderr).toContain('stdin, line 4, column 10')
})

it('stops quietly when the reader leaves', async () => {
  const box = sandbox()
  const command = box.spawn(['sql', `FROM range(200000); ${ENDLESS}`, '--format', 'jsonl'])
  command.child.stdout.once('data', () => command.child.stdout.destroy())
  const { code, stderr } = await command.ended
  expect(code).toBe(0)
  expect(stderr).not.toContain('mrpeer:')
  expect(readdirSync(box.path('tmp'))).toEqual([])
})

it('gives a program rows, and leaves none behind', async () => {
  const box = sandbox()
  const tables = { orders: box.write('orders.csv', ORDERS) }
  const client = await box.local({ slots: 1 })
  vi.stubEnv('TMPDIR', box.path('tmp'))
  onTestFinished(() => vi.unstubAllEnvs())

  const large = client.sql('FROM orders WHERE amount > $least ORDER BY amount', {
    tables,
    params: { least: 5 },
  })
  expect(await all(large)).toEqual([
    { city: 'Oslo', amount: 7 },
    { city: 'Lima', amount: 20 },
  ])
  for await (const _ of client.sql('FROM range(10)')) break
  await expect(all(client.sql('SELEC 1'))).rejects.toMatchObject({ name: 'MrpeerError' })
  await expect(
    all(client.sql("SELECT error('no luck') FROM orders", { tables, maxAttempts: 1 })),
  ).rejects.toThrow('no luck')
  const stop = new AbortController()
  const endless = client.sql(ENDLESS, { signal: stop.signal, onProgress: () => stop.abort() })
  await expect(all(endless)).rejects.toMatchObject({ name: 'AbortError' })
  expect(readdirSync(box.path('tmp'))).toEqual([])
})

it('uses the cluster for a path in its store, and cancels there at Ctrl-C', async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  await box.ok(['sql', `FROM '${box.write('orders.csv', ORDERS)}'`, '-o', 'mr:/orders'])
  expect((await box.ok(['sql', "SELECT count(*) AS n FROM 'mr:/orders'", '--json'])).json()).toEqual({ n: 3 })
  expect(await all(client.sql(TOTALS, { tables: { orders: 'mr:/orders' } }))).toEqual([
    { city: 'Lima', total: 20 },
    { city: 'Oslo', total: 12 },
  ])

  const command = box.spawn(['sql', ENDLESS, '--peer', box.peers[0].address])
  const { id } = await until('the query to run', async () =>
    (await client.jobs()).find(({ state }) => state === 'running'),
  )
  expect((await command.kill('SIGINT')).code).toBe(130)
  expect((await client.job(id)).state).toBe('cancelled')
})
