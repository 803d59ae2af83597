import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { inspect } from 'node:util'
import { describe, expect, test } from 'vitest'
import { csv } from '../../../jobs/formats/spec.ts'
import { file, inputError, readAll, records, written } from './harness.ts'

const rows = async (content, options) => (await records(csv(options), content)).map((row) => ({ ...row }))

test.each([
  ['semicolons', 'city;n\nOslo;1\nRome;2\n'],
  ['tabs', 'city\tn\nOslo\t1\nRome\t2'],
  ['bars', 'city|n\nOslo|1\nRome|2'],
  ['a sep= line', 'sep=:\r\ncity:n\r\nOslo:1\r\nRome:2\r\n'],
  ['a padded header', ' city,n \nOslo,1\nRome,2'],
  ['spaces after commas', 'city, n\nOslo, "1"\nRome, 2'],
  ['blank rows', '\n,\ncity,n\n\nOslo,1\n , \nRome,2\n\n'],
  ['a title', 'Visits in May\ncity,n\nOslo,1\nRome,2'],
  ['a padded title', 'Visits,\n,\ncity,n\nOslo,1\nRome,2'],
  ['a title with a comma over semicolons', 'Visits, May\n\ncity;n\nOslo;1\nRome;2'],
  ['comments', '# made by hand, in May, 2024\ncity,n\nOslo,1\nRome,2'],
  ['empty columns at the right', 'city,n,,\nOslo,1,,\nRome,2,,'],
  ['a delimiter after each row', 'city,n\nOslo,1,\nRome,2,'],
  ['CR line ends', 'city,n\rOslo,1\rRome,2\n'],
  ['two files end to end', 'city,n\r\nOslo,1\r\n\ufeffcity,n\r\nRome,2'],
  ['doubled CRs', 'city,n\r\r\nOslo,1\r\r\nRome,2\r\r\n'],
])('reads a table with %s', async (_, content) => {
  expect(await rows(content)).toEqual([
    { city: 'Oslo', n: '1' },
    { city: 'Rome', n: '2' },
  ])
})

test.each([
  ['decimal commas', 'a;b, c;d\n1,5;2;3', [{ a: '1,5', 'b, c': '2', d: '3' }]],
  [
    'semicolons in values',
    'a,b\n1,x;y\n2,x;z',
    [
      { a: '1', b: 'x;y' },
      { a: '2', b: 'x;z' },
    ],
  ],
  ['one column', 'a\nx;y\nz\n""\nw', [{ a: 'x;y' }, { a: 'z' }, { a: '' }, { a: 'w' }]],
  ['spaces and bare quotes in values', 'a,b\n x ,5" nail', [{ a: ' x ', b: '5" nail' }]],
  ['unnamed columns', ',a,\n0,x,y', [{ column_1: '0', a: 'x', column_3: 'y' }]],
  ['repeated names', 'a,a,a_1\n1,2,3', [{ a_2: '1', a_3: '2', a_1: '3' }]],
  ['names that objects inherit', '__proto__,constructor\n1,2', [{ ['__proto__']: '1', constructor: '2' }]],
  ['years for names', 'city,2023,2024\nOslo,1,2', [{ city: 'Oslo', 2023: '1', 2024: '2' }]],
  ['numbered columns', ',0,1,2\n0,7,9,4', [{ column_1: '0', 0: '7', 1: '9', 2: '4' }]],
  ['a title above years', 'By year\nx,2023,2024\ny,1,2', [{ x: 'y', 2023: '1', 2024: '2' }]],
  ['only a header', 'a,b\n', []],
  ['only blank lines', '\n\n', []],
])('reads %s', async (_, content, expected) => {
  expect(await rows(content)).toEqual(expected)
})

test.each([
  ['a,b;c\n1,2;3', /line 1 could be split.*delimiter/, { delimiter: ';' }, { 'a,b': '1,2', c: '3' }],
  ['1,2\n3,4', /line 1, "1,2", has numbers/, { header: false }, { column_1: '1', column_2: '2' }],
  [
    'Oslo,10\nLima,4',
    /line 1, "Oslo,10", has numbers/,
    { header: false },
    { column_1: 'Oslo', column_2: '10' },
  ],
  [
    'Sales, May\na,b,c\n1,2,3',
    /line 2, "a,b,c", with csv\({ skipLines: 1/,
    { skipLines: 1 },
    { a: '1', b: '2', c: '3' },
  ],
  ['tags\na;b\nc;d', /skipLines: 0/, { skipLines: 0 }, { tags: 'a;b' }],
  ['a,b\n"x,1\n2,3', /byte 4 never ends.*quotes: false/, { quotes: false }, { a: '"x', b: '1' }],
])('stops at the unclear %j until an option settles it', async (content, message, options, first) => {
  await expect(rows(content)).rejects.toMatchObject(inputError(message))
  expect((await rows(content, options))[0]).toEqual(first)
})

test('given columns match the header, replace it, or stand in for it', async () => {
  const columns = ['a', 'b']
  expect(await rows('A,B\n1,2', { columns })).toEqual([{ a: '1', b: '2' }])
  await expect(rows('x,y\n1,2', { columns })).rejects.toThrow(/header: false/)
  expect(await rows('x,y\n1,2', { columns, header: true })).toEqual([{ a: '1', b: '2' }])
  expect(await rows('x,y', { columns, header: false })).toEqual([{ a: 'x', b: 'y' }])
})

test('a ragged or misquoted row fails alone', async () => {
  const entries = await readAll('csv', [file('a,b\n1\n1,2,3\n"x"y,2\n1,2\r3\n1,2,\n4,5\n6,7\n')])
  expect(entries.map(({ error }) => error)).toEqual(
    [/1 field.*ragged/, /3 field/, /closing quote/, /line end/, /3 field/]
      .map((pattern) => expect.stringMatching(pattern))
      .concat(undefined, undefined),
  )
})

test('ragged rows are taken on request', async () => {
  expect(await rows('a,b\n1\n2,3,4', { ragged: true })).toEqual([
    { a: '1', b: '' },
    { a: '2', b: '3' },
  ])
})

test('a line break in a field breaks the promise of multiline: false', async () => {
  await expect(rows('a,b\n1,"x\ny"\n', { multiline: false })).rejects.toThrow(/no closing quote/)
})

describe('a row', () => {
  const read = async () => (await records('csv', 'City,n\nOslo,1', { name: 'a.csv' }))[0]

  test('names its columns when asked for one that it lacks', async () => {
    const row = await read()
    expect(() => row.town).toThrow('a.csv has no column "town"; its columns are "City", "n"')
    expect('town' in row).toBe(false)
  })

  test('answers to a name in another letter case', async () => {
    const row = await read()
    expect([row.city, 'city' in row]).toEqual(['Oslo', true])
  })

  test('is otherwise a plain object', async () => {
    const row = Object.assign(await read(), { added: true })
    const plain = { City: 'Oslo', n: '1', added: true }
    expect(JSON.stringify(row)).toBe(JSON.stringify(plain))
    expect(inspect([row])).toBe(inspect([plain]))
    expect(structuredClone(row)).toStrictEqual(plain)
    expect(String(row)).toBe(String(plain))
    expect(written('jsonl', [[null, row]])).toEqual(written('jsonl', [[null, plain]]))
  })

  test('can be emitted as a value', async () => {
    expect(await records('pairs', written('pairs', [[1, await read()]]))).toStrictEqual([
      [1, { City: 'Oslo', n: '1' }],
    ])
  })
})

const spectrum = new URL('../../../../shared/data/csv-spectrum/', import.meta.url)

test.skipIf(!existsSync(spectrum))('csv-spectrum parses right (skipped where it is absent)', async () => {
  const names = readdirSync(spectrum).filter((name) => name.endsWith('.csv'))
  expect(names).toHaveLength(11)
  for (const name of names) {
    const expected = JSON.parse(readFileSync(new URL(name.replace('.csv', '.json'), spectrum), 'utf8'))
    expect(await rows(readFileSync(new URL(name, spectrum))), name).toEqual(expected)
  }
})

test('a last row of totals is refused until the job says what it is, wherever the file is cut', async () => {
  const content = 'city,n,note\nTotal,1,\nRome,2,\nTOTAL:,"3,000",\r\n,,\n\n'
  for (let splitBytes = 1; splitBytes <= content.length; splitBytes++) {
    const cities = async (options) =>
      (await records(csv(options), content, { splitBytes })).map((row) => row.city)
    await expect(cities({})).rejects.toMatchObject(inputError(/at byte 29, looks like totals/))
    expect(await cities({ totals: true })).toEqual(['Total', 'Rome'])
    expect(await cities({ totals: false })).toEqual(['Total', 'Rome', 'TOTAL:'])
  }
  expect(await rows('firm,n,land\nShell,1,UK\nTotal,2,France')).toHaveLength(2)
})
