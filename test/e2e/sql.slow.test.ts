import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { isAlive, until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

const JOIN = `SELECT status, channel, count(*) AS lines, sum(quantity) AS units, count(DISTINCT customer_id) AS buyers
  FROM orders JOIN items USING (order_id) WHERE coupon IS DISTINCT FROM 'none' GROUP BY ALL ORDER BY ALL`

async function all(rows) {
  const found = []
  for await (const row of rows) found.push({ ...row })
  return found
}

/** It finds a peer's task processes in /proc. */
const onLinux = it.runIf(process.platform === 'linux')

onLinux('a join of two large tables in the store outlives its client, its master and a worker', async () => {
  const box = sandbox()
  const [client] = await Promise.all([box.startCluster(5), box.ok(['gen', 'shop', '4m', '-o', 'shop'])])
  await client.fs.put(box.path('shop'), 'mr:/shop')
  const here = { orders: box.path('shop/orders'), items: box.path('shop/items') }
  const expected = await all((await box.local()).sql(JOIN, { tables: here }))

  // Every peer is left with a warm process. One that is frozen then holds its next task, and so the query, in mid-course.
  const warmUp = "SELECT count(*) FROM 'mr:/shop/orders' JOIN 'mr:/shop/items' USING (order_id)"
  await all(client.sql(warmUp, { splitBytes: 1, reducers: 10 }))
  const master = await box.master(client)
  const tasksOf = ({ pid }) =>
    readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')
      .split(' ')
      .filter(Boolean)
      .map(Number)
      .filter((child) => readFileSync(`/proc/${child}/cmdline`, 'utf8').includes('task.cjs'))
  const worker = box.livePeers.find((peer) => peer !== master && tasksOf(peer).length > 0)
  const frozen = tasksOf(worker)
  for (const pid of frozen) process.kill(pid, 'SIGSTOP')

  box.write('join.sql', JOIN)
  const tables = ['--table', 'orders=mr:/shop/orders', '--table', 'items=mr:/shop/items']
  const options = ['--split-size', '100k', '--reducers', 5, '--no-backup-tasks', '--detach', '--json']
  const { id } = (await box.ok(['submit', 'join.sql', ...tables, ...options, '-o', 'mr:/joined'])).json()
  const held = await until('only the frozen task to be left', async () => {
    const job = await client.job(id)
    const isHeld = ({ done, total }) => done > 0 && done === total - 1
    return (isHeld(job.maps) || isHeld(job.reduces) || job.state === 'succeeded') && job
  })
  expect(held.state).toBe('running')
  await Promise.all([master.kill(), worker.kill()])

  const report = await client.wait(id)
  expect(report.pipeline.steps.map(({ name }) => name).join()).toContain('join (partitioned)')
  expect(await all(client.read('mr:/joined'))).toEqual(expected)
  await until('the frozen processes to be killed', () => !frozen.some(isAlive))
})

it('reads of a stored Parquet file only what the query needs', async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  await box.ok([
    'sql',
    'SELECT range AS id, md5(id::VARCHAR) AS text, id % 50 * 2 AS kind, {a: [id]} AS nested FROM range(400000)',
    '-o',
    'mr:/wide',
  ])
  const text =
    "SELECT count(*) AS n, max(nested.a[1]) AS most FROM 'mr:/wide' WHERE kind = $kind AND id >= 380000"
  expect(await all(client.sql(text, { params: { kind: 2 } }))).toEqual([{ n: 400, most: 399951 }])
  // Only a Bloom filter shows that this one is absent.
  expect(await all(client.sql(text, { params: { kind: 3 } }))).toEqual([{ n: 0, most: null }])
  const { counters } = await client.run('q', {
    query: { text, source: 'q' },
    params: { kind: 2 },
    output: 'mr:/out',
  })
  expect(counters['mrpeer.map.records.in']).toBeLessThan(130_000)
})
