// The types of generated columns. Each makes its values from a small number, so that columns made
// apart still have values in common, and joins find partners.

/** Values are made from the numbers below this. */
export const DOMAIN = 40

export interface Type {
  name: string
  /** SQL for the value that stands for `n`, which is SQL for an INTEGER below `DOMAIN`, or for null. */
  from(n: string): string
  /** Types of one family can be compared. */
  family?: 'number' | 'moment' | 'text'
  /** Only where equal values can be spelled differently: SQL for the one spelling that they share. */
  normal?(value: string): string
  isInteger?: boolean
  isCollated?: boolean
  /** Its sum is the same in any order, and does not overflow. */
  isSummable?: boolean
}

/** Mostly `usual`, but the numbers from 3 on stand for the edge cases. */
function scalar(name: string, usual: (n: string) => string, edges: string[] = [], traits = {}): Type {
  const cases = edges.map((edge, index) => `WHEN ${index + 3} THEN '${edge}'::${name}`).join(' ')
  const plain = (n) => `(${usual(n)})::${name}`
  return { name, from: (n) => (cases ? `(CASE ${n} ${cases} ELSE ${plain(n)} END)` : plain(n)), ...traits }
}

const oneOf = (n: string, texts: string[]) => `['${texts.join("', '")}'][${n} % ${texts.length} + 1]`
const unlessNull = (n: string, value: string) => `CASE WHEN ${n} <> 2 THEN ${value} END`

function integer(name: string, edges: bigint[], isSummable = true): Type {
  return scalar(name, (n) => n, edges.map(String), { family: 'number', isInteger: true, isSummable })
}
const signed = (name: string, bits: bigint) => integer(name, [1n - 2n ** bits, 2n ** bits - 1n, -1n])
const unsigned = (name: string, bits: bigint) => integer(name, [2n ** bits - 1n])

/** Quarters, which floats add without rounding. */
const fraction = (name: string, edges: string[]) =>
  scalar(name, (n) => n, ['0.25', '-1.5', ...edges], { family: 'number', isSummable: true })

const moment = (name: string, edges: string[]) =>
  scalar(name, (n) => `DATE '2024-02-20' + ${n}`, edges, { family: 'moment' })

const WORDS = [
  'a',
  'A',
  'á',
  'b',
  '',
  'B',
  'Ä',
  'z',
  'ab',
  'Ab',
  "it''s",
  'a,"b"',
  'NULL',
  ' a',
  '日本🦆',
  'a\\b',
]
const word = (n: string) => oneOf(n, [...WORDS, 'longer than twelve bytes', 'Longer than twelve bytes'])

function collated(collation: string, normal?: Type['normal']): Type {
  const from = (n) => `(${word(n)} COLLATE ${collation})`
  return { name: `VARCHAR COLLATE ${collation}`, from, family: 'text', isCollated: true, normal }
}

export function listOf(element: Type): Type {
  const { name, from, normal } = element
  return {
    name: `${name}[]`,
    from: (n) => `(${unlessNull(n, `[${from(n)}, NULL, ${from(`(${n} // 2)`)}][1:(${n} + 1) % 4]`)})`,
    normal: normal && ((value) => `list_transform(${value}, lambda e: ${normal('e')})`),
  }
}

function structOf(field: Type): Type {
  const { name, from, normal } = field
  return {
    name: `STRUCT(a ${name}, b INTEGER)`,
    from: (n) => `(${unlessNull(n, `{a: ${from(n)}, b: nullif(${n} // 20, 1)}`)})`,
    normal:
      normal && ((v) => `(CASE WHEN ${v} IS NOT NULL THEN {a: ${normal(`(${v}).a`)}, b: (${v}).b} END)`),
  }
}

export const BOOLEAN = scalar('BOOLEAN', (n) => `${n} % 2 = 0`)
export const INTEGER = signed('INTEGER', 31n)
export const BIGINT = signed('BIGINT', 63n)
export const HUGEINT = signed('HUGEINT', 70n)
export const DOUBLE = fraction('DOUBLE', ['1048576.75'])
export const DECIMAL = fraction('DECIMAL(18,3)', ['123456789012.345'])
export const TEXT = scalar('VARCHAR', word, [], { family: 'text' })
export const DATE = moment('DATE', ['1969-12-31', '1900-01-01'])

/** What a CSV or JSON reader, or a Hive folder's name, gives back without being told the type. */
export const SNIFFED: Type[] = [
  BOOLEAN,
  DATE,
  { ...BIGINT, from: (n) => `(${n} - 2)::BIGINT` },
  { ...DOUBLE, from: (n) => `(${n} / 2 + 0.25)` },
  { ...TEXT, from: (n) => oneOf(n, ['a', 'b', 'á', 'ab', 'a b', 'z']) },
]

/** What a Parquet file holds. */
export const STORED: Type[] = [
  BOOLEAN,
  signed('TINYINT', 7n),
  signed('SMALLINT', 15n),
  INTEGER,
  BIGINT,
  unsigned('UTINYINT', 8n),
  unsigned('USMALLINT', 16n),
  unsigned('UINTEGER', 32n),
  unsigned('UBIGINT', 64n),
  fraction('FLOAT', []),
  DOUBLE,
  fraction('DECIMAL(4,2)', ['99.99']),
  fraction('DECIMAL(9,2)', ['-9999999.99']),
  DECIMAL,
  fraction('DECIMAL(38,10)', ['12345678901234567890.0123456789']),
  TEXT,
  scalar('BLOB', (n) => `encode(${word(n)})`, ['\\x00', '\\xFF\\x00a']),
  scalar('UUID', (n) => `md5(${n}::VARCHAR)`, ['00000000-0000-0000-0000-000000000000']),
  DATE,
  scalar('TIME', (n) => `TIME '00:00' + to_minutes(${n} * 35)`, ['23:59:59.999999']),
  moment('TIMESTAMP', ['1969-12-31 23:59:59.999999', '2024-02-20 00:00:00.000001']),
  moment('TIMESTAMP_MS', ['1969-12-31 23:59:59.999']),
  moment('TIMESTAMPTZ', ['2024-03-31 02:30:00.5+02']),
  scalar('INTERVAL', (n) => `to_days(${n} % 20)`, ['1 year', '0.001 seconds']),
  listOf(INTEGER),
  listOf(TEXT),
  structOf(TEXT),
  listOf(structOf(DATE)),
  scalar('MAP(VARCHAR, INTEGER)', (n) => unlessNull(n, `MAP {'k': ${n}, 'l': NULL}`), ['{}']),
]

const SPANS = [
  '1 month',
  '30 days',
  '720 hours',
  '1 day',
  '24 hours',
  '-1 day',
  '-24 hours',
  '-1 microsecond',
]
const INTERVAL: Type = {
  name: 'INTERVAL, any',
  from: (n) => `${oneOf(n, [...SPANS, '1 year 2 days 3 microseconds', '2000 hours'])}::INTERVAL`,
  normal: (value) => `normalized_interval(${value})`,
}
const FLOATS = ['0.0', 'nan', '1', 'inf', '-inf', '0.1', '2', '1e-30']
const anyFloat = (name: string): Type => ({
  name: `${name}, any`,
  from: (n) => `${oneOf(n, ['-0.0', ...FLOATS])}::${name}`,
  normal: (value) => `(CASE WHEN ${value} = 0 THEN 0 ELSE ${value} END)`,
})
const ENUM = scalar("ENUM('z', 'a', 'b', 'A')", (n) => oneOf(n, ['a', 'b', 'z', 'A']))
const BIT = scalar('BIT', (n) => `bin(${n})`, ['00', '000000001'])
const TIMETZ = scalar('TIMETZ', (n) =>
  oneOf(n, ['12:00:00+02', '10:00:00+00', '00:00:00.5-11:30', '23:00:00+14']),
)
export const ARRAY = scalar('INTEGER[2]', (n) => unlessNull(n, `[${n}, nullif(${n} % 3, 0)]`))
const EITHER = 'UNION(i INTEGER, s VARCHAR)'
const either = (n: string, type: string) =>
  `CASE WHEN ${n} % 2 = 0 THEN ${n}::${type} ELSE ${word(n)}::${type} END`

/** What Parquet does not hold, or does not give back as it was. These arise only from expressions. */
export const COMPUTED: Type[] = [
  HUGEINT,
  scalar('HUGEINT', (n) => n, [`${2n ** 127n - 1n}`, `${1n - 2n ** 127n}`], { name: 'HUGEINT, any' }),
  scalar('UHUGEINT', (n) => n, [`${2n ** 128n - 1n}`, `${2n ** 64n + 1n}`]),
  scalar('BIGNUM', (n) => n, [`${10n ** 50n + 1n}`, `${-(10n ** 45n)}`]),
  INTERVAL,
  TIMETZ,
  scalar('TIME_NS', (n) => `'01:02:03.0000000' || (${n} + 10)`),
  moment('TIMESTAMP_S', ['1969-12-31 23:59:59']),
  scalar('TIMESTAMP_NS', (n) => `'2024-02-20 00:00:00.0000000' || (${n} + 10)`, [
    '1969-12-31 23:59:59.999999999',
  ]),
  scalar('DATE', (n) => `DATE '2024-02-20' + ${n}`, ['infinity', '-infinity', '0044-03-15 (BC)'], {
    name: 'DATE, any',
  }),
  BIT,
  ENUM,
  ARRAY,
  scalar(EITHER, (n) => either(n, EITHER)),
  { name: 'TUPLE', from: (n) => `(${unlessNull(n, `row(${n} // 2, ${word(n)})`)})` },
  scalar('JSON', (n) => `'{"a": [' || ${n} || ']}'`, ['null', '"a"', '[ ]']),
  scalar('VARIANT', (n) => either(n, 'VARIANT')),
  scalar('GEOMETRY', (n) => `'POINT(' || ${n} || ' 0.5)'`, ['LINESTRING(0 0, 1 1)']),
  anyFloat('DOUBLE'),
  anyFloat('FLOAT'),
  collated('nocase', (value) => `lower(${value})`),
  collated('noaccent', (value) => `strip_accents(${value})`),
  collated('nocase.noaccent', (value) => `lower(strip_accents(${value}))`),
  collated('de'),
  collated('sv'),
  listOf(HUGEINT),
  listOf(INTERVAL),
  listOf(ENUM),
  listOf(listOf(BIT)),
  // Within a struct, DuckDB's own joins and sorts give a zero either sign.
  structOf({ name: 'DOUBLE, any but -0', from: (n) => `${oneOf(n, FLOATS)}::DOUBLE` }),
  structOf(listOf(TIMETZ)),
]

export function areComparable(a: Type, b: Type): boolean {
  return a.name === b.name || (!!a.family && a.family === b.family && !(a.isCollated && b.isCollated))
}
