import { expect, it, onTestFinished, vi } from 'vitest'
import { scale } from '../bench/scale.ts'
import { Sandbox } from '../support/sandbox.ts'

function printed() {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {})
  onTestFinished(() => log.mockRestore())
  return () => log.mock.calls.join('\n')
}

it('runs the four jobs alone, built in and on two peers, and their outputs agree', async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  vi.stubEnv('BENCH_DATA', box.path('data'))
  const { engines } = await import('../bench/engines.ts')
  const output = printed()
  await engines({ mib: 2, runs: 1, rivals: [] })
  expect(output().match(/all outputs agree/g)).toHaveLength(4)
})

it('runs word count as a pipeline and PageRank on two peers, and their outputs agree', async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  vi.stubEnv('BENCH_DATA', box.path('data'))
  vi.resetModules()
  const { fusion, pagerank } = await import('../bench/pipelines.ts')
  const output = printed()
  await fusion({ mib: 2, runs: 1 })
  await pagerank({ edges: 5000, runs: 1, rivals: [] })
  expect(output().match(/; the \w+ agree/g)).toHaveLength(2)
})

it("runs the shop's queries on peers and alone, and their rows agree with DuckDB's", async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  vi.stubEnv('BENCH_DATA', box.path('data'))
  vi.resetModules()
  const { sql, sqlBalance, sqlMemory, sqlSmall } = await import('../bench/sql.ts')
  const output = printed()
  await sql({ orders: 20_000, runs: 1, rivals: ['duckdb'] })
  await sqlBalance({ orders: 20_000, runs: 1, peers: 2 })
  await sqlMemory({ orders: 2000, queries: ['order-by'] })
  await sqlSmall({ runs: 1, peers: 1 })
  expect(output().match(/all rows agree/g)).toHaveLength(3)
})

it("finishes a simulated job through a failover, with a reduce's requests bounded by the peers and not by M", async () => {
  const output = printed()
  await scale({ peers: 20, maps: 4000, reduces: 50 })
  expect(Number(/Shuffle requests of one reduce \| (\d+)/.exec(output())[1])).toBeLessThan(20 * 20)
})
