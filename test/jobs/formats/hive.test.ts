import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { folderColumnsOf } from '../../../jobs/formats/hive.ts'
import { parquet } from '../../../jobs/formats/spec.ts'
import { accessTo, file, plan, readAll, records } from './harness.ts'

const PARQUET = readFileSync(new URL('parquet/groups-v1.parquet', import.meta.url))
const NULL = '__HIVE_DEFAULT_PARTITION__'

test.each([
  [
    ['1', '-2.5', NULL],
    [1, -2.5, null],
  ],
  [
    ['1', '007'],
    ['1', '007'],
  ],
  [
    ['1', '9007199254740993'],
    ['1', '9007199254740993'],
  ],
  [['NaN'], ['NaN']],
  [
    ['1', ''],
    ['1', ''],
  ],
  [
    ['true', 'false', NULL],
    [true, false, null],
  ],
  [
    ['true', '1'],
    ['true', '1'],
  ],
  [
    ['a%2Fb+c%3D', 'S%C3%A3o', '50%', '%FF', 'a=b', '%2541'],
    ['a/b+c=', 'São', '50%', '%FF', 'a=b', '%41'],
  ],
  [[`%5F${NULL.slice(1)}`], [NULL]],
])('the folders %j hold %j', (texts, values) => {
  const paths = texts.map((text) => `t/k%20y=${text}/part`)
  expect(folderColumnsOf(paths)).toEqual(values.map((value) => [['k y', value]]))
})

test.each([
  ['/home/run=3/data', '/home/run=3/data/day=1/x/a=b.csv', { day: 1 }],
  ['/home/run=3/data/*/*', '/home/run=3/data/day=1/x/a', { day: 1 }],
  ['/home/run=3/data/a', '/home/run=3/data/a', {}],
  ['t/year=2/day=1/', 't/year=2/day=1/a', { year: 2, day: 1 }],
  ['t/day=1/a', 't/day=1/a', { day: 1 }],
  ['.', './day=1/x/a', { day: 1 }],
  ['mr:day=1', 'mr:day=1/a', { day: 1 }],
  ['s3://b/run=3/t/day=*', 's3://b/run=3/t/day=1/x/a', { day: 1 }],
])('the input %s gives %s the columns %j', (input, path, columns) => {
  expect(Object.fromEntries(folderColumnsOf([path], [input])[0])).toEqual(columns)
})

test('every split of every file agrees on the type, and only objects get the columns', async () => {
  const files = [file('{"a":1}\n{"day":"own"}\n[1]\nnull\n', 't/_n=1/day=1/a'), file('{}', 't/_n=2/day=x/a')]
  expect((await readAll('jsonl', files, { splitBytes: 5 })).map(({ record }) => record)).toEqual([
    { a: 1, _n: 1, day: '1' },
    { day: 'own', _n: 1 },
    [1],
    null,
    { _n: 2, day: 'x' },
  ])
  const [row] = await records('json', '[{}]', { name: '__proto__=1/a' })
  expect(Object.entries(row)).toEqual([['__proto__', 1]])
})

test('CSV rows get strings, which the guard knows', async () => {
  const [row] = await records('csv', 'city,n\nOslo,2\n', { name: `t/day=1/city=x/by=${NULL}/a.csv` })
  expect({ ...row }).toEqual({ city: 'Oslo', n: '2', day: '1', by: null })
  expect(row.Day).toBe('1')
  expect(() => row.dya).toThrow('its columns are "city", "n", "day", "by"')
})

test('parquet() chooses among the columns of the file and of its folders', async () => {
  const plain = await records('parquet', PARQUET)
  const [own] = Object.keys(plain[0])
  const options = { name: `t/day=1/by=x/${own}=hidden/a`, splitBytes: 100 }
  const read = async (input) => (await records(input, PARQUET, options)).map((row) => ({ ...row }))
  expect(await read('parquet')).toEqual(plain.map((row) => ({ ...row, day: 1, by: 'x' })))
  expect(await read(parquet({ columns: [own, 'by'] }))).toEqual(
    plain.map((row) => ({ [own]: row[own], by: 'x' })),
  )
  expect(await read(parquet({ columns: ['day'] }))).toEqual(plain.map(() => ({ day: 1 })))
  await expect(read(parquet({ columns: ['dya'] }))).rejects.toThrow(/no column "dya".*"day", "by"/)
  const [row] = await records(parquet({ columns: ['day'] }), PARQUET, options)
  expect(() => row.by).toThrow('its columns are "day"')
})

test('other formats and other paths plan nothing more', async () => {
  const whole = [{ pieces: [{ file: 0, start: 0, end: 2 }] }]
  expect(await plan('lines', accessTo([file('{}', 'day=1/a')]))).toEqual(whole)
  expect(await plan('jsonl', accessTo([file('{}', 't/day=1.jsonl')]))).toEqual(whole)
})
