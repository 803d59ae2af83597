// Rows with the values that tools most often disagree about.

const PLACES = ['a/b', 'k=v', '100%', '%41', 'two words', 'é', null, 'a+b']
const TEXTS = [
  'say "hi"',
  'two\nlines',
  'a,b;c\td',
  'back\\slash\\',
  ' 😀 é ',
  null,
  '\uffff',
  'z'.repeat(200),
]
const BIGS = [2n ** 63n - 1n, 1n - 2n ** 63n, 2n ** 53n + 1n, 0, -1, null, 7, 8]
const REALS = [0.1, -1.5e-7, 1e300, null, 2, 0.1 + 0.2, -3, 4]
const TAGS = [['a', null], [], null, ['"'], ['b'], ['c', 'd'], [null], []]
const ODDS = [1, Number.NaN, -0, 0, Number.NEGATIVE_INFINITY, null, -0, -0]

const flat = PLACES.map((place, id) => ({
  id,
  place,
  text: TEXTS[id],
  big: BIGS[id],
  real: REALS[id],
  flag: id === 3 ? null : id % 2 === 0,
}))

const nested = flat.map((row) => ({
  ...row,
  tags: TAGS[row.id],
  point: row.id === 1 ? null : { x: row.id === 2 ? null : row.id, path: [{ y: 0.5 }, { y: null }] },
}))

const typed = nested.map((row) => ({
  ...row,
  odd: ODDS[row.id],
  wide: BigInt(row.id - 4) * 10n ** 30n + 10n ** 29n,
  time: new Date(Date.UTC(1968 + row.id, 0, 1, 2, 3, 4, 5)),
  bytes: Uint8Array.of(row.id * 32, 255),
  counts: row.id === 0 ? null : new Map(row.id === 1 ? [] : [['k', [row.id, null]]]),
  nothing: null,
}))

/** For each format, all that it can hold. */
export const ROWS = { csv: flat, jsonl: nested, parquet: typed }

/** The types that are never inferred. */
export const DECLARED = {
  schema: {
    id: 'int32',
    half: 'float',
    price: 'decimal(9,2)',
    total: 'decimal(18,4)',
    day: 'date',
    any: 'json',
  },
  rows: [
    { id: 0, half: 0.5, price: '-0.07', total: '12345678901234.5678', day: '1969-12-31', any: [1, 'a'] },
    { id: 1, half: -2, price: '1.15', total: '-0.0001', day: '2026-05-01', any: null },
  ],
}
