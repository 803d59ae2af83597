// The files are written by parquet/make.py.

import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { parquetMetadata } from 'hyparquet'
import { describe, expect, test } from 'vitest'
import { ByteWriter, Decimal, decodeValue, encodeKey, encodeValue } from '../../../jobs/codec/index.ts'
import { checkInput, readSplit, toJson } from '../../../jobs/formats/index.ts'
import { dateText } from '../../../jobs/formats/parquet/time.ts'
import { parquet } from '../../../jobs/formats/spec.ts'
import { accessTo, ctx, file, inputError, plan, readAll, records } from './harness.ts'

const sample = (name) => readFileSync(new URL(`parquet/${name}.parquet`, import.meta.url))
const rowsOf = async (name, options) =>
  (await records(parquet(options), sample(name))).map((row) => ({ ...row }))
const own = (name, value) => Object.fromEntries([[name, value]])

const GROUPS = Array.from({ length: 120 }, (_, n) => ({
  id: n,
  city: n % 7 ? `city ${n % 5}` : null,
  tags: n % 11 ? Array.from({ length: n % 4 }, (_, k) => `tag ${n + k}`) : null,
  half: n / 2,
  even: n % 2 === 0,
  code: Uint8Array.of(n % 3),
}))

describe('types', () => {
  test("DuckDB's arrive exactly, and any may be null", async () => {
    const [full, empty] = await rowsOf('duckdb')
    expect(full).toEqual({
      flag: true,
      tiny: -128,
      u32: 4294967295,
      small64: 42,
      i64: -(2n ** 63n),
      u64: 2n ** 64n - 1n,
      f32: 0.5,
      f64: 0.1,
      d32: -0.05,
      d64: new Decimal('1234567890123456.7'),
      d128: new Decimal('-1234567890123456789012345678.0123456789'),
      whole: 7,
      text: '\ufeffé😀',
      blob: Uint8Array.of(0, 255),
      choice: 'b',
      json: '{"id": 9007199254740993}',
      uuid: '00112233-4455-6677-8899-aabbccddeeff',
      day: '1969-12-31',
      ancient: '-000043-03-15',
      midnight: '24:00:00.000000000',
      micros: '1969-12-31T23:59:59.999999000',
      millis: '2024-02-29T01:02:03.004000000',
      nanos: '2024-02-29T01:02:03.123456789',
      instant: '2024-02-28T23:02:03.000000000Z',
      never: '+294247-01-10T04:00:54.775807000',
      span: { months: 14, days: 3, milliseconds: 5 },
      lists: [[1, null], [], null],
      numbers: new Map([
        [1, 'one'],
        [2, null],
      ]),
      names: new Map([['__proto__', [1]]]),
      struct: { a: [{ b: 1 }, null], ...own('__proto__', 2) },
      nothing: null,
    })
    expect(Object.entries(empty)).toEqual(Object.keys(full).map((name) => [name, null]))
  })

  test.each(['spark', 'spark-legacy'])('those of %s arrive exactly', async (name) => {
    expect(await rowsOf(name)).toEqual([
      {
        id: 9007199254740993n,
        price: new Decimal('-12345678901234567890.12'),
        rate: 1.5,
        instant: '1969-12-31T23:59:59.999999000Z',
        wall: '2024-02-29T01:02:03.000000000',
        day: '2024-02-29',
        blob: Uint8Array.of(0, 255),
        holes: [1, null],
        lists: [[1, 2], [3]],
        items: [{ a: 1 }],
        pairs: new Map([['k', { a: 1, b: null }]]),
      },
    ])
  })

  test('half floats, 32-bit times, and bigints on request', async () => {
    expect(await rowsOf('odd', { columns: ['clock', 'half'] })).toEqual([
      { half: 1.5, clock: '01:02:03.004000000' },
    ])
    const [row] = await rowsOf('duckdb', { columns: ['small64', 'u32'], bigints: true })
    expect(row).toEqual({ small64: 42n, u32: 4294967295 })
  })

  test('a decimal is a number where that is exact, whatever its scale', async () => {
    const prices = (await rowsOf('prices')).map(({ price }) => price)
    expect(prices).toStrictEqual([9.5, 120, 0, -1e-7, 0.1, new Decimal('0.10000000000000000001'), 10n ** 16n])
  })

  test.each(['units', 'units-int96'])('one instant has one text, in every column of %s', async (name) => {
    const instant = '2024-02-29T01:02:03.004000000Z'
    expect(await rowsOf(name)).toEqual([{ ms: instant, us: instant, ns: instant }])
  })

  test("Spark's INT96 reaches the year 290000", async () => {
    expect(await rowsOf('spark-far')).toEqual([
      { far: '+290000-12-30T23:00:00.000001000Z' },
      { far: '9999-12-31T03:00:00.000000000Z' },
    ])
  })

  test('a map with no field for values is a list of its keys', async () => {
    expect(await rowsOf('keys-only')).toEqual([{ keys: [1, 2] }, { keys: [] }, { keys: null }])
  })

  test('a date is written as a Date would write it', () => {
    const property = fc.property(fc.integer({ min: -1e8, max: 1e8 }), (days) => {
      expect(dateText(days)).toBe(new Date(days * 86_400_000).toISOString().split('T')[0])
    })
    fc.assert(property, { seed: 1 })
  })

  test('a row is a value and is JSON, and its plain fields are keys', async () => {
    const [row] = await records('parquet', sample('duckdb'))
    const writer = new ByteWriter()
    encodeValue(row, writer)
    expect(decodeValue(writer.bytes, 0, writer.length)).toEqual({ ...row })
    expect(toJson(row)).toContain('"u64":18446744073709551615,')
    const { span, numbers, names, struct, ...plain } = row
    expect(() => encodeKey(Object.values(plain), writer)).not.toThrow()
  })

  test('rows share no bytes', async () => {
    const rows = await rowsOf('groups-v1')
    rows[0].code[0] = 9
    expect(rows.slice(1)).toEqual(GROUPS.slice(1))
  })
})

describe('row groups', () => {
  test.each(['groups-v1', 'groups-v2'])('%s gives the same numbered rows however it is cut', async (name) => {
    const expected = GROUPS.map((row, offset) => [offset, row])
    for (const options of [{}, { splitBytes: 1 }, { splitBytes: 3000, segmentBytes: 100 }]) {
      const entries = await readAll('parquet', [file(sample(name))], options)
      expect(entries.map(({ offset, record }) => [offset, { ...record }])).toEqual(expected)
    }
  })

  test('are never cut, and small files are packed together', async () => {
    const groups = file(sample('groups-v1'))
    expect(await plan('parquet', accessTo([groups]), 1)).toHaveLength(3)
    expect(await plan('parquet', accessTo([groups, groups]))).toHaveLength(1)
  })

  test('only the footer and the chosen columns are staged, neighbours together', async () => {
    const bytes = sample('groups-v1')
    const input = parquet({ columns: ['half', 'id', 'tags'] })
    const access = accessTo([file(bytes)], { segmentBytes: 2 ** 20 })
    const [split] = await plan(input, access)
    for await (const batch of readSplit(input, split, access, ctx)) {
      expect(Object.keys(batch.record(0))).toEqual(['half', 'id', 'tags'])
    }
    const { row_groups, metadata_length } = parquetMetadata(bytes)
    const sizes = row_groups.map(({ columns }) =>
      columns.map((c) => Number(c.meta_data.total_compressed_size)),
    )
    const chunks = sizes.flatMap(([id, , tags, half]) => [id, tags + half])
    expect(access.requests.map(({ length }) => length)).toEqual([8, metadata_length + 8, ...chunks])
  })

  test('a table may have no rows, and a name may say how its pages are packed', async () => {
    expect(await rowsOf('empty')).toEqual([])
    expect(
      await records('parquet', sample('groups-v1'), { name: 'a.parquet.gz', splitBytes: 1 }),
    ).toHaveLength(120)
  })
})

describe('faults', () => {
  const groups = sample('groups-v1')
  const changed = (bytes, at, byte) => Buffer.from(bytes).fill(byte, at, at + 1)

  test.each([
    ['text', 'a,b\n1,2\n3,4\n', /^input is not a Parquet file/],
    ['one byte', 'P', /is not a Parquet file/],
    ['a cut file', groups.subarray(0, -1), /is a truncated Parquet file/],
    ['a lost start', groups.subarray(-100), /is damaged in its footer/],
    ['a lost middle', Buffer.concat([groups.subarray(0, 99), groups.subarray(-2000)]), /is damaged/],
    ['two files joined', Buffer.concat([groups, groups]), /several Parquet files/],
    ['a changed byte', changed(groups, 100, 0xff), /damaged in the column "id" at byte 4 .*checksum/],
    ['gzip', gzipSync(groups), /unpack it first/],
    ['encryption', sample('encrypted'), /is an encrypted Parquet file/],
    ['an encrypted column', sample('encrypted-column'), /"secret" is encrypted/],
    ['a repeated name', sample('odd'), /"twin" appears twice/],
  ])('%s is refused', async (_, content, message) => {
    await expect(records('parquet', content)).rejects.toMatchObject(inputError(message))
  })

  test('a column that cannot be read matters only if it is chosen', async () => {
    expect(await rowsOf('encrypted-column', { columns: ['open'] })).toEqual([{ open: 1 }])
    await expect(rowsOf('odd', { columns: ['latin1'] })).rejects.toMatchObject(
      inputError(/"latin1" .* not UTF-8/),
    )
  })

  test('a missing column is named, with those that there are', async () => {
    const missing = inputError(/^input has no column "town"; its columns are "id", "city", /)
    await expect(rowsOf('groups-v1', { columns: ['town'] })).rejects.toMatchObject(missing)
    const [row] = await records(parquet({ columns: ['id'] }), groups)
    expect(() => row.city).toThrow('no column "city" among those that parquet() chose')
    expect('city' in row).toBe(false)
  })

  test('a row group past the limit is refused before it is fetched', async () => {
    // The last column's stored size, as Thrift writes it, becomes 2^31, in a file that claims to be that long.
    const { metadata_length, row_groups } = parquetMetadata(groups)
    const footer = groups.subarray(-metadata_length - 8, -8)
    const zigzag = new ByteWriter()
    zigzag.writeByte(0x16)
    zigzag.writeVarint(2 * Number(row_groups[2].columns[5].meta_data.total_compressed_size))
    const at = footer.lastIndexOf(zigzag.written()) + 1
    const grown = [
      footer.subarray(0, at),
      Buffer.of(128, 128, 128, 128, 16),
      footer.subarray(at + zigzag.length - 1),
    ]
    const tail = Buffer.concat([...grown, Buffer.alloc(4), Buffer.from('PAR1')])
    tail.writeUInt32LE(tail.length - 8, tail.length - 8)
    const { path } = file(tail).local
    const size = 2 ** 32
    const stage = async (_, position, length) => ({
      path,
      offset: Math.max(position - size + tail.length, 0),
      length,
    })
    const access = { files: [{ name: 'huge', size }], encoding: 'utf-8', stage }
    await expect(plan('parquet', access)).rejects.toMatchObject(
      inputError(/row 80 .* over the limit of 1024 MiB/),
    )
  })

  test('a changed byte gives rows or a message, wherever it is', async () => {
    const bytes = sample('groups-v2')
    const property = fc.asyncProperty(fc.nat(bytes.length - 1), fc.nat(255), async (at, byte) => {
      const outcome = await records('parquet', changed(bytes, at, byte)).catch((error) => error)
      expect(outcome.name ?? outcome.length).toBeOneOf(['InputError', 120])
    })
    await fc.assert(property, { seed: 1, numRuns: 300 })
  })

  test.each(['lines', 'bytes', 'file', 'csv', 'jsonl', 'pairs'])(
    'Parquet is not read as %s',
    async (input) => {
      for (const splitBytes of [100, 2 ** 20]) {
        await expect(records(input, groups, { splitBytes })).rejects.toMatchObject(
          inputError(/input: 'parquet'/),
        )
      }
    },
  )

  test('text may start as Parquet does', async () => {
    expect(await records('lines', 'PAR1,PAR2\n')).toEqual(['PAR1,PAR2'])
  })

  test.each([[['id']], [{ columns: [] }], [{ columns: 'id' }], [{ colums: ['id'] }]])(
    'parquet(%j) is refused',
    (options) => {
      expect(() => checkInput(parquet(options))).toThrow(/^parquet\(\)/)
    },
  )
})
