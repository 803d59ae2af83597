import { expect, test } from 'vitest'
import { checkInput, checkOutput, readsFiles } from '../../../jobs/formats/index.ts'
import { csv, fixed } from '../../../jobs/formats/spec.ts'
import { accessTo, file, plan, readAll } from './harness.ts'

test('a large file is cut on multiples of the split size', async () => {
  const splits = await plan('csv', accessTo([file('a\n'), file('abc\n'.repeat(6))]), 10)
  expect(splits.map(({ pieces }) => pieces.map(({ file, start, end }) => [file, start, end]))).toEqual([
    [[0, 0, 2]],
    [[1, 0, 10]],
    [[1, 10, 20]],
    [[1, 20, 24]],
  ])
})

test('10,000 small files are a handful of splits, planned without opening one', async () => {
  const files = Array.from({ length: 10_000 }, (_, index) => ({ name: `${index}.csv`, size: 100 }))
  const access = accessTo(files, { segmentBytes: 1 })
  const splits = await plan('csv', access)
  expect(splits).toHaveLength(5)
  expect(splits.flatMap(({ pieces }) => pieces)).toHaveLength(10_000)
  expect(access.requests).toEqual([])
})

test('packed files keep their names, and each has its own format', async () => {
  const input = (path, params) => (path.endsWith('.csv') ? 'csv' : params.kind)
  expect(await readAll(input, [file('x\n1', 'a.csv'), file('', 'b'), file('2', 'c')])).toEqual([
    { file: 'a.csv', offset: 2, record: { x: '1' } },
    { file: 'c', offset: 0, record: 2 },
  ])
})

test('empty input has no splits', async () => {
  expect(await plan('lines', accessTo([]))).toEqual([])
  expect(await plan('lines', accessTo([file('')]))).toEqual([])
})

test('too many splits are refused at once', async () => {
  const access = accessTo([{ name: 'huge', size: 2 ** 40 }], { segmentBytes: 1 })
  await expect(plan('lines', access, 1)).rejects.toThrow(/--split-size/)
})

test('a function that gives no format is named with its file', async () => {
  await expect(readAll(() => undefined, [file('a', 'a.txt')])).rejects.toThrow(/for a\.txt is undefined/)
})

test.each([
  ['tsv', /'tsv'; use one of 'lines'/],
  [null, /input is null/],
  [{ splits() {} }, /splits, read/],
  [fixed(0), /fixed\(\) takes/],
  [csv({ delimiter: '||' }), /delimiter must be one character/],
  [csv({ separator: ';' }), /no option 'separator'/],
  [csv({ columns: ['a', 'a'] }), /distinct/],
])('the input %o is refused', (input, message) => {
  expect(() => checkInput(input)).toThrow(message)
})

test.each(['lines', fixed(1), {}, csv(';')])('the output %o is refused', (output) => {
  expect(() => checkOutput(output)).toThrow(expect.objectContaining({ code: 'USAGE' }))
})

test("the user's reader may be async", async () => {
  const reader = {
    splits: async () => [{ from: 1 }, { from: 5 }],
    async *read({ from }) {
      yield* [from, from + 1]
    },
  }
  checkInput(reader)
  expect(readsFiles(reader)).toBe(false)
  expect((await readAll(reader, [])).map(({ file, offset, record }) => [file, offset, record])).toEqual([
    ['{"from":1}', 0, 1],
    ['{"from":1}', 1, 2],
    ['{"from":5}', 0, 5],
    ['{"from":5}', 1, 6],
  ])
})

test.each([
  [() => undefined, () => [], /splits\(\) must return/],
  [() => [1n], () => [], /must be JSON/],
  [() => [{ to: Infinity }], () => [], /Infinity/],
  [() => ['x'.repeat(70_000)], () => [], /64 KiB/],
  [() => [1], () => 'text', /read\(\) must return/],
])('a reader that gives the wrong thing is told so (%#)', async (splits, read, message) => {
  await expect(readAll({ splits, read }, [])).rejects.toThrow(message)
})
