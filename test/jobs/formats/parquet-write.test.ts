import fc from 'fast-check'
import { parquetMetadata } from 'hyparquet'
import { describe, expect, test } from 'vitest'
import { Decimal } from '../../../jobs/codec/decimal.ts'
import { ByteWriter, decodeValue, encodeValue } from '../../../jobs/codec/index.ts'
import { SpecError } from '../../../jobs/formats/errors.ts'
import { checkSchema, typeFor, unite, widen } from '../../../jobs/formats/parquet/types.ts'
import { ParquetWriter } from '../../../jobs/formats/parquet/write.ts'
import { records } from './harness.ts'

const see = (values) => values.reduce((seen, value) => widen(seen, value, 'c'), undefined)
const infer = (...values) => typeFor(see(values))

function open(schema) {
  const chunks = []
  const writer = new ParquetWriter({ write: (bytes) => chunks.push(bytes) }, Object.entries(schema))
  return { writer, chunks }
}

function fileOf(type, values, groupRows = 1000) {
  const { writer, chunks } = open({ c: type })
  values.forEach((value, index) => {
    writer.write([value])
    if ((index + 1) % groupRows === 0) writer.flush()
  })
  writer.end()
  return Buffer.concat(chunks)
}

const roundTrip = async (...args) => (await records('parquet', fileOf(...args))).map(({ c }) => c)
const footerOf = (bytes) => parquetMetadata(new Uint8Array(bytes).buffer)
const statisticsOf = (type, values) =>
  footerOf(fileOf(type, values)).row_groups[0].columns[0].meta_data.statistics

describe('inferring a type', () => {
  test.each([
    [[null, undefined], 'string'],
    [[1, null, -(2n ** 63n), 2 ** 60], 'int64'],
    [[1, 2n ** 63n], 'decimal(38,0)'],
    [[1, 2n ** 60n, 0.5], 'double'],
    [[1, Number.NaN], 'double'],
    [[1, 1e30], 'double'],
    [[0.5, 0.25, 2n ** 60n + 1n], 'decimal(38,2)'],
    [[0.1, 0.125, 7, new Decimal('12345678901234567890.5')], 'decimal(38,3)'],
    [[true], 'boolean'],
    [[Buffer.of(1)], 'bytes'],
    [[new Date(0)], 'timestamp'],
    [[[], new Set([1]), Float64Array.of(0.5)], ['double']],
    [[{ a: null }, { b: [{ x: 1 }], a: true }, {}], { a: 'boolean', b: [{ x: 'int64' }] }],
    [[{}], 'json'],
    [[new Map([[1, 'a']])], 'map<int64,string>'],
    [[new Map([['a', [{ x: 1 }]]])], 'map<string,[{"x":"int64"}]>'],
  ])('%o is %j', (values, type) => {
    expect(infer(...values)).toEqual(type)
    expect(() => fileOf(type, values)).not.toThrow()
  })

  test.each([
    [[{ a: [1, 'a'] }], /"c.a\[\]" has both numbers and strings.*'json' or 'string' with parquet\(\{ schema/],
    [[{}, []], /both objects and lists/],
    [[{ id: 1 }, { ID: 2 }], /"c.id" and "c.ID" differ only by case/],
    [[10n ** 38n], /neither a double nor a decimal/],
    [[Number.NaN, 2n ** 60n + 1n], /neither a double nor a decimal/],
    [[/a/], /no type holds/],
    [[new Map([[[1], 1]])], /keys are lists/],
    [[Object.fromEntries(Array.from({ length: 10_001 }, (_, n) => [`f${n}`, n]))], /10000.*Map.*'json'/],
  ])('refusal %#', (values, message) => {
    expect(() => infer(...values)).toThrow(message)
  })

  test('does not depend on how the rows are cut into tasks, and gives a type that holds them', () => {
    const number = fc.oneof(
      fc.integer(),
      fc.bigInt(),
      fc.double(),
      fc.nat(9999).map((n) => n / 100),
    )
    const field = fc.option(fc.oneof({ arbitrary: number, weight: 9 }, fc.array(number, { maxLength: 2 })))
    const rows = fc.array(fc.dictionary(fc.constantFrom('a', 'b', '__proto__'), field), { maxLength: 2 })
    const outcome = (find) => {
      try {
        return JSON.stringify(typeFor(find()))
      } catch (error) {
        expect(error.message).toMatch(/^the Parquet column/)
        return undefined
      }
    }
    const sent = (values) => {
      const writer = new ByteWriter()
      encodeValue(see(values), writer)
      return decodeValue(writer.bytes, 0, writer.length)
    }
    const property = fc.property(rows, rows, rows, (a, b, c) => {
      const all = [...a, ...b, ...c]
      const type = outcome(() => see(all))
      expect(outcome(() => unite(unite(sent(a), sent(b), 'c'), sent(c), 'c'))).toBe(type)
      expect(outcome(() => unite(sent(a), unite(sent(b), sent(c), 'c'), 'c'))).toBe(type)
      if (!type) return
      fileOf(JSON.parse(type), all)
      const seen = see(all)
      for (const row of all) expect(widen(seen, row, 'c')).toBe(seen)
    })
    fc.assert(property, { seed: 1, numRuns: 200 })
  })
})

test('a wrong schema is refused with the list of types', () => {
  const wrong = ['int', 'decimal(39,0)', 'decimal(2,3)', [], ['string', 'string'], {}, 'map<string,int>', 7]
  for (const type of wrong) expect(() => checkSchema({ a: { b: type } })).toThrow(/"a.b.*'int64'/)
  for (const schema of [null, [], {}, { a: 'json', A: 'json' }])
    expect(() => checkSchema(schema)).toThrow(SpecError)
  checkSchema({ a: 'map<decimal(9,2), map<string,["date"]>>' })
})

describe('writing', () => {
  test('any nesting of values and nulls reads back the same', async () => {
    const scalars = Object.entries({
      boolean: fc.boolean(),
      int32: fc.integer(),
      int64: fc.oneof(fc.maxSafeInteger(), fc.bigInt(2n ** 53n, 2n ** 63n - 1n)),
      float: fc.float(),
      double: fc.oneof(fc.double(), fc.constantFrom(0, -0, Number.NaN)),
      string: fc.string({ unit: 'binary' }),
      bytes: fc.uint8Array(),
    })
    const { shape } = fc.letrec((tie) => ({
      shape: fc
        .oneof(
          { maxDepth: 3 },
          fc.constantFrom(...scalars),
          tie('shape').map(([type, value]) => [[type], fc.array(value, { maxLength: 3 })]),
          fc
            .tuple(tie('shape'), tie('shape'))
            .map(([a, b]) => [
              { list: a[0], 'a.b': b[0] },
              fc.record({ list: a[1], 'a.b': b[1] }, { noNullPrototype: true }),
            ]),
        )
        .map(([type, value]) => [type, fc.option(value)]),
    }))
    const column = shape.chain(([type, value]) =>
      fc.tuple(fc.constant(type), fc.array(value, { maxLength: 30 })),
    )
    const property = fc.asyncProperty(
      column,
      fc.integer({ min: 1, max: 30 }),
      async ([type, values], rows) => {
        expect(await roundTrip(type, values, rows)).toEqual(values)
      },
    )
    await fc.assert(property, { seed: 1, numRuns: 80 })
  })

  test('-0 stays apart from 0 among many repeats', async () => {
    const values = Array.from({ length: 200 }, (_, n) => [n % 2 ? -0 : 0])
    expect(await roundTrip(['double'], values)).toEqual(values)
  })

  test.each([
    ['int32', ['-7', '', 1n, '1.0', '1e3'], [-7, null, 1, 1, 1000]],
    ['int64', ['9223372036854775807', 2 ** 60], [2n ** 63n - 1n, 2n ** 60n]],
    ['double', ['0.1', '0.10000000000000001', '-Infinity', 2n ** 70n], [0.1, 0.1, -Infinity, 2 ** 70]],
    ['float', [0.1, '0.5'], [Math.fround(0.1), 0.5]],
    ['boolean', ['TRUE', 'false', ''], [true, false, null]],
    ['string', ['', 1, 2n, true, [1, 'a']], ['', '1', '2', 'true', '[1,"a"]']],
    ['json', ['a', { n: 2n ** 64n }, null], ['"a"', '{"n":18446744073709551616}', null]],
    ['date', ['0001-02-03', new Date(-86_400_000)], ['0001-02-03', '1969-12-31']],
  ])('%s takes %o', async (type, values, expected) => {
    expect(await roundTrip(type, values)).toEqual(expected)
  })

  test('decimals and timestamps are exact', async () => {
    for (const type of ['decimal(9,2)', 'decimal(18,2)', 'decimal(38,2)']) {
      expect((await roundTrip(type, [-0.07, '1.150', 3n, 0])).map(Number)).toEqual([-0.07, 1.15, 3, 0])
    }
    const wide = '-123456789012345678901234567890123456.78'
    expect(String(await roundTrip('decimal(38,2)', [new Decimal(wide)]))).toBe(wide)
    const times = ['1969-12-31T23:59:59.999999000Z', '2026-05-01 12:30+02:00', '2026-05-01', new Date(1)]
    expect((await roundTrip('timestamp', times)).map((text) => text.slice(0, 26))).toEqual([
      '1969-12-31T23:59:59.999999',
      '2026-05-01T10:30:00.000000',
      '2026-05-01T00:00:00.000000',
      '1970-01-01T00:00:00.001000',
    ])
  })

  test('fields may have the names of what objects inherit', async () => {
    const type = JSON.parse('{"__proto__":"int32","constructor":"int32"}')
    const rows = await roundTrip(type, [JSON.parse('{"__proto__":1}'), {}])
    expect(JSON.stringify(rows)).toBe(
      '[{"__proto__":1,"constructor":null},{"__proto__":null,"constructor":null}]',
    )
  })

  test.each([
    ['int32', 2 ** 31, 'out of range'],
    ['int64', 2n ** 63n, 'out of range'],
    ['int64', '1e999999999', 'out of range'],
    ['int64', 1.5, 'not a whole number'],
    ['int64', '0x10', 'not a finite number'],
    ['int64', true, 'not a number'],
    ['float', 1e39, 'out of range'],
    ['double', 2n ** 53n + 1n, 'more digits'],
    ['double', '9007199254740993', 'more digits'],
    ['double', '1e-999', 'more digits'],
    ['double', ' ', 'not a number'],
    ['decimal(4,2)', 0.1 + 0.2, 'over 2 decimal places'],
    ['decimal(4,2)', 100, 'out of range'],
    ['string', 'a\ud800', 'surrogate'],
    ['bytes', 'a', 'not a Uint8Array'],
    ['json', Number.NaN, 'cannot be written as JSON'],
    ['date', '2026-02-30', 'not a valid date'],
    ['date', new Date(1), 'midnight'],
    ['timestamp', new Date(Number.NaN), 'not a valid date'],
    ['timestamp', '2026-05-01T00:00:00.000000001Z', 'finer than a microsecond'],
    ['timestamp', 1_700_000_000, 'neither a Date'],
    [['int32'], 'abc', 'not an array'],
    [{ a: 'int32' }, { b: 1 }, 'the field "b"'],
    ['map<string,int32>', new Map([[null, 1]]), 'null key'],
    ['map<int32,int32>', { 1: 1, '01': 2 }, 'twice'],
  ])('%j refuses %o, and keeps nothing of the row', async (type, value, reason) => {
    const { writer, chunks } = open({ id: 'int32', c: type })
    expect(() => writer.write([1, value])).toThrow(new RegExp(`column "c" .*${reason}`))
    expect(writer.bufferedBytes).toBe(0)
    writer.write([2])
    writer.end()
    expect(await records('parquet', Buffer.concat(chunks))).toEqual([{ id: 2, c: null }])
  })

  test('a row is copied when it is written, and leaves with its row group', async () => {
    const { writer, chunks } = open({ c: ['bytes'] })
    const list = [Buffer.alloc(1000, 1)]
    writer.write([list])
    list.pop().fill(2)
    expect(writer.bufferedBytes).toBeGreaterThan(1000)
    expect(chunks).toEqual([])
    writer.flush()
    writer.flush()
    expect([writer.bufferedBytes, chunks.length]).toEqual([0, 1])
    writer.end()
    expect(await records('parquet', Buffer.concat(chunks))).toEqual([{ c: [new Uint8Array(1000).fill(1)] }])
  })

  test('bounds hold every value, or are left out', () => {
    expect(statisticsOf('double', [0, null])).toMatchObject({ min_value: -0, max_value: 0, null_count: 1n })
    expect(statisticsOf('double', [1, Number.NaN]).max_value).toBeUndefined()
    expect(statisticsOf('string', ['😀', '\uffff'])).toMatchObject({ min_value: '\uffff', max_value: '😀' })
    expect(statisticsOf('string', ['a'.repeat(100)]).max_value).toBe(`${'a'.repeat(63)}b`)
    expect(statisticsOf('string', ['a'.repeat(5000)]).max_value).toBeUndefined()
    expect(statisticsOf('decimal(38,0)', [-2, 1])).toMatchObject({ min_value: -2, max_value: 1 })
  })
})
