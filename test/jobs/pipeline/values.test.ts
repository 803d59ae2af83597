import { join } from 'node:path'
import { expect, it } from 'vitest'
import { ROOT } from '../../support/sandbox.ts'
import { pipelines } from './support.ts'

const { run } = pipelines()

it('keeps numbers of every type exact and in order, and matches whole', async () => {
  const report = await run(
    `const prices = p.read('parquet').map((row) => row.price)
     const mixed = p.from([5, -3, -9100000000000000000n], 2)
     const [top, all, up, down, [[, match]]] = await Promise.all([
       prices.top(3),
       prices.sortBy((price) => price).collect(),
       mixed.sortBy((n) => n).collect(),
       mixed.sortBy((n) => n, 'descending').collect(),
       p.from(['a1', 'bb2'], 1).map((s) => [0, s.match(/(?<n>\\d)/)]).reduceByKey((a, b) => (a.index > b.index ? a : b)).collect(),
     ])
     const long = all[3]
     const [copies] = await p.from([long]).map((item) => [item, long, Number(long), sum(long, 1)]).collect()
     return [...[top, all, up, down, copies].map(String), match.index, match.groups.n]`,
    { input: join(ROOT, 'test/jobs/formats/parquet/prices.parquet'), reducers: 2 },
  )
  expect(report.error).toBeFalsy()
  expect(report.returned).toEqual([
    '10000000000000000,120,9.5',
    '-1e-7,0,0.1,0.10000000000000000001,9.5,120,10000000000000000',
    '-9100000000000000000,-3,5',
    '5,-3,-9100000000000000000',
    '0.10000000000000000001,0.10000000000000000001,0.1,1.10000000000000000001',
    2,
    '2',
  ])
})

it('does not skip the record at which a sum inside a fold becomes unsafe', async () => {
  const report = await run('return p.from([[2 ** 53 - 1], [2]], 1).reduce((a, b) => [sum(a[0], b[0])])', {
    skipBadRecords: 9,
  })
  expect(report.error).toMatch(/past 2\^53.*bigints/)
})
