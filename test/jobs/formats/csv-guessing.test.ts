import { expect, test } from 'vitest'
import { csv } from '../../../jobs/formats/spec.ts'
import { inputError, records, written } from './harness.ts'

/** ` / ` separates lines, and in what is expected, `¦` separates cells. */
async function read(text, options = {}, splitBytes = undefined) {
  const notices = {}
  const rows = await records(csv(options), `${text.replaceAll(' / ', '\n')}\n`, { notices, splitBytes })
  const table = [Object.keys(rows[0] ?? {}), ...rows.map(Object.values)]
  return [table.map((cells) => cells.join('¦')).join(' / '), notices]
}

const EMAILS = 'email / a@x.org / b@x.org / c@x.org / d@x.org;d@y.org / e@x.org;e@y.org'
const GENRES = 'genres / Drama|Comedy / Action|Drama / Comedy|Crime'
const SALES = 'city,amount,rate / Oslo,10,2 / Lima,4,3 / Total,14,-'
const above = (count) => ({ 'csv.lines.above.header': count })
const numbered = { 'csv.headers.numbered': 1 }

test.each([
  [EMAILS, {}, EMAILS, {}],
  [EMAILS, { header: true }, EMAILS, {}],
  [GENRES, {}, GENRES, {}],
  ['genres / a|b / c|d', { header: true }, 'genres / a|b / c|d', {}],
  ['# exported 2024-01-01, by Ann / city,n / Oslo,1', {}, 'city¦n / Oslo¦1', above(1)],
  ['# exported 2024-01-01, by Ann / a,b / x,y', {}, 'a¦b / x¦y', above(1)],
  ['# note / name / Ann', {}, 'name / Ann', above(1)],
  ['#tag,n / #a,1 / b,2', {}, '#tag¦n / #a¦1 / b¦2', {}],
  ['a,n / # note / #N/A,1', { comment: '#' }, 'a¦n / #N/A¦1', { 'csv.comments': 1 }],
  ['Staff list / a,b / x,y', {}, 'a¦b / x¦y', above(1)],
  ['Sales, May / city;n / Oslo;1,5 / Rome;2,5', {}, 'city¦n / Oslo¦1,5 / Rome¦2,5', above(1)],
  ['City, State\tLat, Long / Waco, TX\t31, -97', {}, 'City, State¦Lat, Long / Waco, TX¦31, -97', {}],
  ['People / country,2019,2020 / NO,5,6', {}, '2019¦2020¦country / 5¦6¦NO', { ...above(1), ...numbered }],
  ['0,1,2 / 7,8,3', {}, '0¦1¦2 / 7¦8¦3', numbered],
  ['"a","b" / "r1",1,2 / "r2",3,4', {}, 'column_1¦a¦b / r1¦1¦2 / r2¦3¦4', {}],
  ['"a" "b" / "1" 5 "x y"', { ragged: true }, 'column_1¦a¦b / 1¦5¦x y', {}],
  ['key,value / errors,2 / total,9', {}, 'key¦value / errors¦2 / total¦9', {}],
  ['kind,n / errors,2 / total,9', {}, 'kind¦n / errors¦2 / total¦9', { 'csv.totals.kept': 1 }],
  ['kind,n / errors,2 / "total",2', {}, 'kind¦n / errors¦2 / total¦2', {}],
  ['a,b / "C:\\dir\\",1 / "D:\\",2', {}, 'a¦b / C:\\dir\\¦1 / D:\\¦2', {}],
  ['a,b / "5\\"",1', {}, 'a¦b / 5"¦1', {}],
  ['a,b / "x\\",y",1', {}, 'a¦b / x",y¦1', {}],
  ['a,b / "x,\\\\",1', { escape: '\\' }, 'a¦b / x,\\¦1', {}],
  ['1,5;2,25 / 3,5;4,5', { header: false }, 'column_1¦column_2 / 1,5¦2,25 / 3,5¦4,5', {}],
])('reads %j with %j', async (text, options, table, notices) => {
  expect(await read(text, options)).toEqual([table, notices])
})

test.each([
  ['Oslo,185000 / Lima,400', { header: false }, 'column_1¦column_2 / Oslo¦185000 / Lima¦400'],
  ['Ann,1990 / Bob,1985', { header: false }, 'column_1¦column_2 / Ann¦1990 / Bob¦1985'],
  ['a,2024-01-01 / b,2024-01-02', { header: false }, 'column_1¦column_2 / a¦2024-01-01 / b¦2024-01-02'],
  ['0,1 / 1,2', { header: false }, 'column_1¦column_2 / 0¦1 / 1¦2'],
  ['Sales report, March 2024 / city,n / Oslo,1', { skipLines: 1 }, 'city¦n / Oslo¦1'],
  ['Film genres / a|b / c|d', { skipLines: 0 }, 'Film genres / a|b / c|d'],
  ['a\tb / r1\t1\t2 / r2\t3\t4', { rowNames: true }, 'column_1¦a¦b / r1¦1¦2 / r2¦3¦4'],
  [SALES, { totals: true }, 'city¦amount¦rate / Oslo¦10¦2 / Lima¦4¦3'],
  [`${SALES} / Source: the census, 2024`, { totals: true }, 'city¦amount¦rate / Oslo¦10¦2 / Lima¦4¦3'],
])('stops at %j, and names %j', async (text, options, table) => {
  const [[name, value]] = Object.entries(options)
  await expect(read(text)).rejects.toMatchObject(inputError(new RegExp(`${name}: ${value}`)))
  expect((await read(text, options))[0]).toBe(table)
})

test('ragged rows do not shift the columns under a short header', async () => {
  await expect(read('a,b / r1,1,2 / r2,3,4', { ragged: true })).rejects.toThrow('rowNames: true')
})

test.each([
  [
    'My list / a,n / x,1 / a,n / #" / y,2 / Total,3 / "Note: a\nb" / Source: us,',
    { totals: true, comment: '#' },
    'a¦n / x¦1 / y¦2',
    { ...above(1), 'csv.headers.repeated': 1, 'csv.comments': 1, 'csv.footer.rows': 3 },
  ],
  ['a,n / x,1 / Total,3', {}, 'a¦n / x¦1 / Total¦3', { 'csv.totals.kept': 1 }],
  ['a,b / "x\\"\n\\"y",1 / "\\\\,",2', {}, 'a¦b / x"\n"y¦1 / \\,¦2', {}],
])('%j is read and counted the same at every split size', async (text, options, table, notices) => {
  for (let splitBytes = 1; splitBytes <= text.length; splitBytes++) {
    expect(await read(text, options, splitBytes)).toEqual([table, notices])
  }
})

test('the totals of a long file stop the job, unless its top already adds up to more', async () => {
  const long = `a,n / ${'x,1 / '.repeat(1500)}`
  for (const splitBytes of [undefined, 2000]) {
    await expect(read(`${long}Total,1500`, {}, splitBytes)).rejects.toThrow('totals: true')
    expect((await read(`${long}Total,9`, {}, splitBytes))[1]).toEqual({ 'csv.totals.kept': 1 })
  }
})

test('a broken row, which may be skipped, does not hide the totals', async () => {
  await expect(read('a,n / x,1 / y,2,5 / z,1 / Total,7')).rejects.toThrow('totals: true')
})

test.each([
  [['genres'], [['Drama|Comedy'], ['Action|Drama']]],
  [
    ['key', 'value'],
    [
      ['errors', '2'],
      ['total', '2'],
    ],
  ],
  [['c', 'a;b'], [['1', 'x;y\nz;w\nu;v']]],
  [
    ['path', 'n'],
    [
      ['C:\\a,b\\', '1'],
      ['say \\"x\\"', '2'],
    ],
  ],
])('our own output under %j reads back', async (columns, rows) => {
  const output = written(
    csv({ columns }),
    rows.map((row) => [row]),
  )
  expect((await records('csv', output)).map(Object.values)).toEqual(rows)
})
