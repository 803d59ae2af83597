import fc from 'fast-check'
import { expect, test } from 'vitest'
import { max, min, sum } from '../../../jobs/api/index.ts'
import { numericOf } from '../../../jobs/codec/decimal.ts'
import { ByteWriter, Decimal, decodeKey, encodeKey } from '../../../jobs/codec/index.ts'
import { toJson } from '../../../jobs/formats/json.ts'
import { KeyMap } from '../../../jobs/pipeline/key-map.ts'
import { testJob } from '../../../jobs/testing.ts'
import { written } from '../formats/harness.ts'
import { inlineJobs } from '../inline.ts'

const { run } = inlineJobs()
const { MAX_SAFE_INTEGER, MAX_VALUE, MIN_VALUE } = Number
const LONG = new Decimal('0.10000000000000000001')

function encoded(key) {
  const writer = new ByteWriter(1)
  encodeKey(key, writer)
  return writer.written()
}

const ASCENDING = [
  ...[
    -Infinity,
    -(10n ** 401n),
    -(10n ** 400n),
    -MAX_VALUE,
    -9100000000000000001n,
    -9100000000000000000n,
    -3,
    -3n,
  ],
  ...[new Decimal('-0.100000000000000000011'), new Decimal('-0.10000000000000000001'), -0.1, -MIN_VALUE],
  ...[new Decimal(`-0.${'0'.repeat(400)}1`), 0, 0n, new Decimal(`0.${'0'.repeat(400)}1`), MIN_VALUE],
  ...[
    new Decimal('0.09999999999999999999'),
    0.1,
    LONG,
    5,
    5n,
    2 ** 53,
    2n ** 53n,
    new Decimal('9007199254740992.5'),
  ],
  ...[2n ** 53n + 1n, 2n ** 63n - 1n, 2 ** 63, 2n ** 63n, 2n ** 63n + 1n, MAX_VALUE, 10n ** 400n, Infinity],
]

test('numbers, bigints and Decimals are keys in one order, alone and in arrays, and keep their types', () => {
  for (const wrap of [(key) => key, (key, at) => [key, at % 2 ? [] : null], (key) => [[key]]]) {
    const keys = ASCENDING.map(wrap)
    const sorted = keys.map(encoded).reverse().sort(Buffer.compare)
    expect(sorted.map((bytes) => decodeKey(bytes, 0, bytes.length))).toStrictEqual(keys)
  }
})

test('decimals of any scale compare as their values do, however near they are', () => {
  const near = fc.bigInt(-2000n, 2000n)
  const property = fc.property(
    fc.integer(),
    fc.nat(25),
    near,
    near,
    fc.nat(40),
    (digits, zeros, x, y, scale) => {
      const [a, b] = [x, y].map((offset) => BigInt(digits) * 10n ** BigInt(zeros) + offset)
      const key = encoded(numericOf(a, scale))
      expect(key.compare(encoded(numericOf(b * 100n, scale + 2)))).toBe(Math.sign(Number(a - b)))
      expect(key).toEqual(encoded(numericOf(a * 10n, scale + 1)))
      expect(decodeKey(key, 0, key.length)).toStrictEqual(numericOf(a, scale))
    },
  )
  fc.assert(property, { seed: 1, numRuns: 1000 })
})

test('a Decimal is found by its value, and is a number in JSON', () => {
  const map = new KeyMap()
  map.set(LONG, 'found')
  expect([map.get(new Decimal(LONG.text)), map.get(0.1)]).toEqual(['found', undefined])
  expect(toJson({ price: LONG })).toBe('{"price":0.10000000000000000001}')
})

test('a Decimal is one field in CSV', () => {
  expect(String(written('csv', [[LONG, LONG]]))).toMatch(/^key,value\s+0.10{18}1,0.10{18}1\s+$/)
})

test('min and max follow the order of keys', () => {
  ASCENDING.forEach((low, at) => {
    for (const high of ASCENDING.slice(at + 1))
      expect([min(low, high), min(high, low), max(low, high), max(high, low)]).toEqual([low, low, high, high])
  })
})

test.each([
  [MAX_SAFE_INTEGER, -2, 9007199254740989],
  [9007199254740991n, 2n, 9007199254740993n],
  [2, 9007199254740993n, 9007199254740995n],
  [1e300, 1e300, 2e300],
  [Infinity, 1n, Infinity],
  [1n, 0.5, 1.5],
  [LONG, 1, new Decimal('1.10000000000000000001')],
  [LONG, -Infinity, -Infinity],
  [new Decimal('12345678901234567.89'), 0.01, new Decimal('12345678901234567.9')],
  [new Decimal('12345678901234567.89'), 0.11, 12345678901234568n],
  [-0.1, LONG, 1e-20],
  [9007199254740993n, -0.5, new Decimal('9007199254740992.5')],
])('the sum of %s and %s is %s', (a, b, total) => expect(sum(a, b)).toStrictEqual(total))

test('safe integers may not add to an unsafe one, even where records may be skipped', async () => {
  const unsafe = /past 2\^53.*bigints/
  expect(() => sum(-MAX_SAFE_INTEGER, -2)).toThrow(unsafe)
  const job = { map: (n, ctx) => ctx.emit('k', n), combine: sum }
  await expect(testJob(job, [MAX_SAFE_INTEGER, 2])).rejects.toThrow(unsafe)
  expect((await testJob(job, [MAX_SAFE_INTEGER])).pairs).toEqual([['k', MAX_SAFE_INTEGER]])
  const emit = "map: (line, ctx) => ctx.emit('k', Number(line))"
  for (const [fields, splitBytes] of [
    [`${emit}, combine: sum`, 1000],
    [`${emit}, combine: sum`, 10],
    [`${emit}, reduce(key, all, ctx) { ctx.emit(key, [...all].reduce(sum)) }`, 1000],
  ]) {
    await expect(
      run(fields, '9007199254740991\n2\n', { splitBytes, skipBadRecords: 9 }),
    ).rejects.toMatchObject({
      permanent: true,
      message: expect.stringMatching(unsafe),
    })
  }
})

test("the numbers and bigints of a 'jsonl' column add up exactly", async () => {
  const fields = "input: 'jsonl', map: (n, ctx) => ctx.emit('k', n), combine: sum"
  expect(await run(fields, '1\n9007199254740993\n3\n')).toBe('k\t9007199254740997\n')
})
