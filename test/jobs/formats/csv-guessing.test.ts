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
  ['kind,n / errors,2 / "total",2', {}, 'kind¦n / errors¦2 / total¦2', { 'csv.totals.kept': 1 }],
  ['#id,score / A,B / C,3 / D,4', {}, '#id¦score / A¦B / C¦3 / D¦4', {}],
  ['#id,score / A,B / C,3 / D,4', { header: true }, '#id¦score / A¦B / C¦3 / D¦4', {}],
  ['#sample,depth / s1,failed / s2,30', {}, '#sample¦depth / s1¦failed / s2¦30', {}],
  ['Sales report,, / city,a,b / Oslo,1,2', {}, 'city¦a¦b / Oslo¦1¦2', above(1)],
  [
    'Sales report / Exported by Ann / city,n / Oslo,1',
    {},
    'city¦n / Oslo¦1',
    { 'csv.lines.above.header': 2 },
  ],
  ['city,mass / name,kg / Oslo,1', { header: true }, 'city¦mass / name¦kg / Oslo¦1', {}],
  ['x / 1,5 / 2,25', { decimalComma: true }, 'x / 1,5 / 2,25', {}],
  [
    'name,born,died / Ann,1900,1980 / Bob,1910,1995',
    {},
    'name¦born¦died / Ann¦1900¦1980 / Bob¦1910¦1995',
    {},
  ],
  ['game,NA,EU / Go,1,2', {}, 'game¦NA¦EU / Go¦1¦2', {}],
  ['a,n / x,1 / Re: y,2', { totals: true }, 'a¦n / x¦1 / Re: y¦2', {}],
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
  ['People,by land,final / land,2019,2020 / NO,5,6', { skipLines: 1 }, '2019¦2020¦land / 5¦6¦NO'],
  ['Ann,1,2,3 / Bob,7,9,4', { header: false }, 'column_1¦column_2¦column_3¦column_4 / Ann¦1¦2¦3 / Bob¦7¦9¦4'],
  ['city,1,2,3 / Oslo,7,9,4', { header: true }, '1¦2¦3¦city / 7¦9¦4¦Oslo'],
  ['Film genres / a|b / c|d', { skipLines: 0 }, 'Film genres / a|b / c|d'],
  ['a\tb / r1\t1\t2 / r2\t3\t4', { rowNames: true }, 'column_1¦a¦b / r1¦1¦2 / r2¦3¦4'],
  [SALES, { totals: true }, 'city¦amount¦rate / Oslo¦10¦2 / Lima¦4¦3'],
  [`${SALES} / Source: the census, 2024`, { totals: true }, 'city¦amount¦rate / Oslo¦10¦2 / Lima¦4¦3'],
])('stops at %j, and names %j', async (text, options, table) => {
  const [[name, value]] = Object.entries(options)
  await expect(read(text)).rejects.toMatchObject(inputError(new RegExp(`${name}: ${value}`)))
  expect((await read(text, options))[0]).toBe(table)
})

test.each([
  ['city,n / "Washington, D.C.",10 / "Lima, Peru",4 / "Total",14', 'totals: true'],
  ['city,n / Oslo,1000000 / Lima,4000 / "Total","1,004,000"', 'totals: true'],
  ['Sales report,March 2024 / city,amount / Oslo,10 / Lima,4', 'skipLines: 1'],
  ['Report date,2024-03-01 / city,amount / Oslo,10 / Lima,4', 'skipLines: 1'],
  ['Sales report, March 2024 / city, amount / Oslo, 1 / Lima, 2', 'skipLines: 1'],
  ['#by,Ann / #in,May / city,amount / Oslo,10', 'skipLines: 2'],
  ['Oslo,2000 / Lima,400 / Rome,7000', 'header: false'],
  ['Ann,1,2 / Bob,5,3 / Cy,7,7', 'header: false'],
  ['08:00,Oslo / 09:00,Lima', 'header: false'],
  ['Oslo,NA / Lima,400 / Rome,7000', 'header: false'],
])('stops at %j, and advises %s', async (text, advice) => {
  await expect(read(text)).rejects.toMatchObject(inputError(new RegExp(advice)))
})

test.each([
  'full name / Ann Lee / Bob Ray / Smith,John / Doe,Jane',
  'full name / Smith,John / Doe,Jane',
  'tags / red / blue / size|colour / 10|red / 12|blue',
  'name,, / Ann,Oslo,none given / Bob,Lima,3 / Cy,Rome,4',
])('the top of %j is not taken for a title', async (text) => {
  for (const header of [undefined, true]) await expect(read(text, { header })).rejects.toThrow('skipLines: 0')
})

test.each(['Source: census,2024', 'Source,census'])('%j does not hide the totals above it', async (note) => {
  const text = `city,n / Oslo,10 / Lima,4 / Total,14 / ${note}`
  for (const splitBytes of [undefined, 1, 7, 30]) {
    await expect(read(text, {}, splitBytes)).rejects.toThrow('looks like totals')
    await expect(read(text, { totals: true }, splitBytes)).rejects.toThrow(`comment: "${note}"`)
    const [table] = await read(text, { totals: true, comment: note }, splitBytes)
    expect(table).toBe('city¦n / Oslo¦10 / Lima¦4')
  }
})

test.each([
  ['2024', '7'],
  ['NA', '7'],
  ['08:00', '09:00'],
  ['2024-01-01', '2024-01-02'],
])('our own column named %s reads back', async (name, value) => {
  const output = written(csv({ columns: ['city', name] }), [[['Oslo', value]]])
  expect((await records('csv', output)).map((row) => row[name])).toEqual([value])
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

test.each(['Grand Total,14', 'Average,7', 'Generated,2024-01-01'])(
  'totals above %j stop the job wherever the file is cut',
  async (below) => {
    const text = `city,n / Oslo,10 / Lima,4 / Total,14 / ${below}`
    const options = { totals: true, comment: below.startsWith('Grand') ? undefined : below }
    for (let splitBytes = 1; splitBytes <= text.length; splitBytes++) {
      await expect(read(text, {}, splitBytes)).rejects.toThrow('looks like totals')
      expect((await read(text, options, splitBytes))[0]).toBe('city¦n / Oslo¦10 / Lima¦4')
    }
  },
)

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
  [
    ['k', 'n'],
    [
      ['a, b', '1'],
      ['c', '2'],
      ['total', '3'],
    ],
  ],
  [
    ['k', 'n'],
    [
      ['a', '1'],
      ['total', '1'],
      ['z', '5'],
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
