import { gzipSync } from 'node:zlib'
import { expect, it } from 'vitest'
import { recordReader } from '../../../node/client/records.ts'
import { sandbox } from '../../e2e/fixtures.ts'

function outputOf(files) {
  const box = sandbox()
  for (const [name, text] of Object.entries({ _SUCCESS: '', ...files })) box.write(`out/${name}`, text)
  return async (below = '', format = undefined) => {
    const records = []
    for await (const record of recordReader()(box.path('out', below), format)) records.push(record)
    return records
  }
}

it('reads partitions in order, from any depth', async () => {
  const read = outputOf({
    'sales/_a=10/b=x/part-00000': 'd\n',
    'sales/_a=2/b=y/part-00000.gz': gzipSync('c\n'),
    'sales/_a=2/b=x/part-00001': 'b\n',
    'sales/_a=2/b=x/part-00000': 'a\n',
    'sales/_a=2/b=x/part-00002': '',
    'sales/_tmp/part-00000': 'hidden\n',
    'refunds/part-00000': 'r\n',
  })
  expect(await read('sales')).toEqual(['a', 'b', 'c', 'd'])
  expect(await read('sales/_a=2/b=x')).toEqual(['a', 'b'])
  await expect(read()).rejects.toThrow('only refunds/, sales/;')
  await expect(read('sales/_a=3')).rejects.toMatchObject({ code: 'NOT_FOUND' })
})

it('gives no rows only for an output that has none', async () => {
  expect(await outputOf({ '_map-00000-rejects': 'x' })()).toEqual([])
  await expect(outputOf({ 'a=1/part-00000.xyz': 'x' })()).rejects.toThrow('a=1/part-00000.xyz')
})

it('gives partition columns, of one type in all the parts', async () => {
  const read = outputOf({ 'day=1/id=7/part-00000': '{"n":1}\n', 'day=2/id=x/part-00000': '{"n":2}\n' })
  const last = { n: 2, day: 2, id: 'x' }
  expect(await read('', 'jsonl')).toEqual([{ n: 1, day: 1, id: '7' }, last])
  expect(await read('day=2', 'jsonl')).toEqual([last])
})

it("knows a query's CSV and JSON Lines by their names, and guesses nothing from the rows", async () => {
  const csv = outputOf({ 'part-00000.csv': '1,a;b\n2, x\n', 'part-00001.csv': '1,a;b\n3,5\nTotal,5\n' })
  expect((await csv()).map((row) => ({ ...row }))).toEqual([
    { 1: '2', 'a;b': ' x' },
    { 1: '3', 'a;b': '5' },
    { 1: 'Total', 'a;b': '5' },
  ])
  expect(await outputOf({ 'part-00000.jsonl': '{"n":1}\n' })()).toEqual([{ n: 1 }])
})
