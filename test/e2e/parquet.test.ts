import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import { ROOT, Sandbox } from '../support/sandbox.ts'

const box = new Sandbox()
afterAll(() => box.close())

it('a cluster reads Parquet from its store, a row group to a map, and samples it for ranges', async () => {
  box.write('in/a.parquet', readFileSync(join(ROOT, 'test/jobs/formats/parquet/groups-v1.parquet')))
  box.write(
    'job.ts',
    `import { parquet } from 'mrpeer'
    export default {
      input: parquet({ columns: ['id', 'even'] }),
      map(row, ctx) { ctx.emit(-row.id, row) },
      partition: 'range',
      reducers: 2,
    }`,
  )
  await box.startCluster(1)
  const { json } = await box.ok(['submit', 'job.ts', 'in', '-o', 'out', '--split-size', '1k', '--json'])
  expect(json().maps.total).toBe(3)
  const ids = Array.from({ length: 120 }, (_, index) => 119 - index)
  expect(box.parts('out')).toBe(ids.map((id) => `${-id}\t{"id":${id},"even":${id % 2 === 0}}\n`).join(''))
  expect(box.read('out/part-00001')).not.toBe('')
})

it("a misspelt column is not skipped as a bad record, though Parquet's reader is built apart", async () => {
  const input = join(ROOT, 'test/jobs/formats/parquet/groups-v1.parquet')
  box.write('misspelt.ts', `export default { input: 'parquet', map(row, ctx) { ctx.emit(row.idd) } }`)
  const { code, stderr } = await box.cli([
    'run',
    'misspelt.ts',
    input,
    '-o',
    'none',
    '--skip-bad-records',
    '500',
  ])
  expect(stderr).toContain('has no column "idd"')
  expect(code).toBe(1)
})
