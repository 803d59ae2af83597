import { expect, test } from 'vitest'
import { defaultReducers, toJson } from '../../../jobs/formats/index.ts'
import { csv } from '../../../jobs/formats/spec.ts'
import { records, written } from './harness.ts'

const text = (output, ...pairs) => written(output, pairs).toString()

test('JSON keeps what JSON.stringify would lose', () => {
  const value = {
    big: 2n ** 70n,
    set: new Set([1]),
    map: new Map([
      ['__proto__', Buffer.of(1)],
      [2, undefined],
    ]),
    at: new Date(0),
  }
  expect(toJson(value)).toBe(
    '{"big":1180591620717411303424,"set":[1],"map":{"__proto__":[1],"2":null},"at":"1970-01-01T00:00:00.000Z"}',
  )
})

const cycle = {}
cycle.self = cycle

test.each([
  [Number.NaN],
  [Float32Array.of(Infinity)],
  [
    new Map([
      [1, 1],
      ['1', 2],
    ]),
  ],
  [cycle],
  [/x/],
  [() => {}],
  [new Date(Number.NaN)],
])('JSON refuses what it cannot hold (%#)', (value) =>
  expect(() => toJson({ value })).toThrow(/cannot be written as JSON/),
)

test('jsonl writes the pair, or the value alone under a null key', () => {
  expect(text('jsonl', ['a', 1], [['c']])).toBe('{"key":"a","value":1}\n{"key":["c"]}\n')
  expect(text('jsonl', [null, { b: 2 }])).toBe('{"b":2}\n')
})

test('CSV spreads keys and values over the columns, quoting where it must', () => {
  expect(
    text(
      csv({ columns: ['a', 'b', 'c'] }),
      [['x,y', 1], 'say "hi"'],
      ['two\nlines', [new Date(0), [1]]],
      [null, [1, 2]],
    ),
  ).toBe('a,b,c\n"x,y",1,"say ""hi"""\n"two\nlines",1970-01-01T00:00:00.000Z,[1]\n,1,2\n')
})

test('CSV has a header even with no pairs, and makes one up when none is given', () => {
  expect(text(csv({ columns: ['a', 'b'], delimiter: ';' }))).toBe('a;b\n')
  expect(text('csv', ['a', 1])).toBe('key,value\na,1\n')
  expect(text('csv', [null, { x: 1, y: 2 }], [null, { y: 4 }])).toBe('x,y\n1,2\n,4\n')
  expect(text(csv({ header: false }), ['a', 1])).toBe('a,1\n')
})

test("an object's properties keep their columns, whatever their order", () => {
  const output = csv({ columns: ['city', 'sum', 'n'] })
  expect(text(output, ['a', { n: 1, sum: 2 }], ['b', { city: 'b', sum: 3, n: 4 }])).toBe(
    'city,sum,n\na,2,1\nb,3,4\n',
  )
  expect(text(output, ['a', { total: 2, count: 1 }], ['b', { count: 4, total: 3 }])).toBe(
    'city,sum,n\na,2,1\nb,3,4\n',
  )
})

test('CSV refuses a pair that does not fit', () => {
  const output = csv({ columns: ['a', 'b'] })
  expect(() => text(output, [1, [2, 3]])).toThrow(/3 field/)
  expect(() => text(output, [1, { b: 2, c: 3 }])).toThrow(/"c" has no place/)
  expect(() => text(output, [1, Uint8Array.of(255)])).toThrow(/not UTF-8/)
})

test('what a spreadsheet would run stays text, and numbers stay numbers', () => {
  const pairs = ['=1+1', '+A1', '-2+3', '@SUM(A1)', '\t=1', ' =1', -5, '-5.5e3', -5n, '-', 'a;=1'].map(
    (key) => [key],
  )
  expect(text(csv({ columns: ['=x'] }), ...pairs).split('\n')).toEqual([
    "'=x",
    "'=1+1",
    "'+A1",
    "'-2+3",
    "'@SUM(A1)",
    `"'\t=1"`,
    "' =1",
    '-5',
    '-5.5e3',
    '-5',
    '-',
    '"a;=1"',
    '',
  ])
  expect(text(csv({ header: false, escapeFormulas: false }), ['=1+1'])).toBe('=1+1\n')
})

test("the user's writer makes the part's bytes", () => {
  const writer = {
    open(out, { params }) {
      out.writeText(`<${params.kind}>`)
      return { write: (key, value) => out.write(Uint8Array.of(key, value)), end: () => out.writeText('.') }
    },
  }
  expect(text(writer, [97, 98])).toBe('<jsonl>ab.')
  expect(() => text({ open: () => ({ async write() {} }) }, [1])).toThrow(/write\(\) cannot be async/)
  expect(() => text({ open() {} })).toThrow(/must return/)
})

test('only CSV asks for one part', () => {
  expect(['csv', csv(), 'text', { open() {} }].map(defaultReducers)).toEqual([1, 1, undefined, undefined])
})

test('properties find their columns whatever their case and order', () => {
  const output = csv({ columns: ['city', 'Total Cents', 'Count'] })
  expect(text(output, ['Oslo', { count: 1, totalCents: 10 }])).toBe('city,Total Cents,Count\nOslo,10,1\n')
})

test('amounts and telephone numbers are left alone, and the guarded cells are counted', () => {
  const kept = [
    '-1,234.50',
    '-5%',
    '+47 22 33 44 55',
    '+1 (555) 123-4567',
    '-$12',
    '-1 234,50 €',
    '--',
    '\tindented',
  ]
  const guarded = ['+1-555-1234', '-1*2', '-A1', "-cmd|' /C calc'!A0", '+(1)&B2']
  let count = 0
  const pairs = [...kept, ...guarded].map((key) => [key])
  const bytes = written(csv({ header: false }), pairs, (_, by) => (count += by))
  expect(bytes.toString().replaceAll('"', '').split('\n')).toEqual([
    ...kept,
    ...guarded.map((cell) => `'${cell}`),
    '',
  ])
  expect(count).toBe(guarded.length)
})

test('properties that are numbers go to their columns by name, and never by position', () => {
  const pair = [null, { country: 'NO', 2019: 1, 2020: 2 }]
  expect(text(csv({ columns: ['Land', '2019', '2020'] }), pair)).toBe('Land,2019,2020\nNO,1,2\n')
  expect(() => text(csv({ columns: ['Land', 'before', 'after'] }), pair)).toThrow(
    /puts names that are numbers first/,
  )
})

test('a missing key or value leaves its columns empty, wherever it comes', () => {
  expect(text('csv', [1, undefined], [2, 'b'])).toBe('key,value\n1,\n2,b\n')
  expect(text(csv({ columns: ['a', 'b'] }), [1, undefined])).toBe('a,b\n1,\n')
  expect(text('csv', [null, { n: 1 }], [['a', 'b'], { m: 2 }], [['c', 'd'], null])).toBe(
    'key_1,key_2,n,m\n,,1,\na,b,,2\nc,d,,\n',
  )
})

test('no two columns have one name, and rows of different forms are refused', () => {
  expect(text('csv', ['a', { Key: 1 }])).toBe('key_,Key\na,1\n')
  expect(() => text('csv', ['a', [1]], ['b', [1, 2]])).toThrow(/one value has 1 field\(s\) and another has 2/)
  expect(() => text('csv', ['a', 1], ['b', { n: 1 }])).toThrow(/some values are objects/)
})

test.each([
  [['genres'], [['Drama|Comedy'], ['Drama'], ['a;b']]],
  [
    ['key', 'value'],
    [
      ['errors', '2'],
      ['total', '2'],
    ],
  ],
  [
    ['level', 'n'],
    [
      ['errors', '2'],
      ['Total', '2'],
    ],
  ],
  [
    ['host', '50', '90'],
    [
      ['a', '7', '12'],
      ['b', '9', '31'],
    ],
  ],
  [
    ['#', 'name'],
    [
      ['1', 'a'],
      ['#', 'name'],
      ['2', 'b'],
    ],
  ],
])('CSV under %j reads back as it was written', async (columns, rows) => {
  const bytes = written(
    csv({ columns }),
    rows.map((row) => [row]),
  )
  expect((await records('csv', bytes)).map((row) => columns.map((name) => row[name]))).toEqual(rows)
})

test('properties go to columns by order only if the first value has them all', () => {
  const output = csv({ columns: ['id', 'Mail', 'Tel'] })
  expect(() => text(output, ['a', { phone: 5 }], ['b', { email: 'e', phone: 6 }])).toThrow(
    /"email" has no place/,
  )
})

test('a value with no key may fill the whole row', () => {
  expect(text('csv', [null, ['T', 3]], ['b', 1])).toBe('key,value\nT,3\nb,1\n')
})
