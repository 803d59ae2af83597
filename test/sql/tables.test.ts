import { readdirSync, writeFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { describe, expect, it } from 'vitest'
import { queries, TINY } from './harness.ts'

const { oracle, box, copy, objects, rows, run } = queries()
const typesOf = async (table) =>
  (await rows(`DESCRIBE FROM ${table}`)).map(([name, type]) => `${name} ${type}`)
const recordsRead = async (text, options) => (await run(text, options)).counters['mrpeer.map.records.in'] ?? 0
const lines = (count, lineOf) => Array.from({ length: count }, (_, at) => `${lineOf(at)}\n`).join('')

describe('Parquet', () => {
  it('reads only the row groups that can match', async () => {
    await copy('SELECT range AS id FROM range(20480)', 'ids.parquet', 'FORMAT parquet, ROW_GROUP_SIZE 2048')
    const query = "SELECT count(*), min(id) FROM 'ids.parquet' WHERE id BETWEEN 2047 AND 4096"
    expect(await rows(query, TINY)).toEqual([[2050, 2047]])
    expect(await recordsRead(query, TINY)).toBe(3 * 2048)
  })

  it('shows only the tables that were named', async () => {
    await copy('SELECT 1 AS a', 'shown.parquet')
    expect(await rows('SHOW TABLES', { tables: { shown: 'shown.parquet' } })).toEqual([['shown']])
  })

  it('opens no file of a partition that is not asked for', async () => {
    await copy(
      "SELECT range AS id, DATE '2026-01-01' + id::INT % 3 AS day FROM range(9)",
      'days',
      'FORMAT parquet, PARTITION_BY day',
    )
    const folder = 'days/day=2026-01-03'
    writeFileSync(box.path(folder, readdirSync(box.path(folder))[0]), 'damaged')
    expect(await rows("SELECT day, sum(id) FROM 'days' WHERE dayofmonth(day) = 2 GROUP BY ALL")).toEqual([
      ['2026-01-02', 12],
    ])
    await expect(rows("SELECT sum(id) FROM 'days'")).rejects.toThrow(/day=2026-01-03.* is not a Parquet file/)
  })

  it('never rounds a later file to the types of the first', async () => {
    await copy('SELECT 1 AS a', 'mixed/1.parquet')
    await copy('SELECT 1.5::DOUBLE AS a, true AS b', 'mixed/2.parquet')
    await expect(rows("FROM 'mixed'")).rejects.toThrow(
      '"a" is DOUBLE in mixed/2.parquet, and INTEGER in mixed/1.parquet',
    )
    for (const options of [{}, TINY])
      expect(await rows("FROM read_parquet('mixed', union_by_name = true)", options)).toEqual([
        [1, null],
        [1.5, true],
      ])
  })

  it('casts each file to the table, whichever others share its task', async () => {
    for (const [part, value] of ['0.5::DOUBLE', '16777217::BIGINT', '0.5::FLOAT'].entries())
      await copy(`SELECT ${value} AS x`, `casts/p=${part}/0.parquet`)
    expect(await rows("SELECT max(x) FROM 'casts' WHERE p > 0")).toEqual([[16_777_217]])
  })

  it('reads wider integers in a later file, as far as they fit', async () => {
    for (const [part, value] of ['1', '2::BIGINT', '5000000000'].entries())
      await copy(`SELECT ${value} AS x`, `wider/p=${part}/0.parquet`)
    expect(await rows("SELECT sum(x) FROM 'wider' WHERE p < 2")).toEqual([[3]])
    await expect(rows("SELECT sum(x) FROM 'wider'")).rejects.toThrow('5000000000')
  })

  it.each([
    ['SELECT 1 AS "Δ", range AS "δ" FROM range(3000)', 'SELECT sum(Δ), sum(δ) FROM $'],
    [
      'SELECT range AS "a, b", {b: range + 9000} AS a FROM range(3000)',
      'SELECT count(*) FROM $ WHERE "a, b" < 3',
    ],
  ])('tells apart the columns of %s', async (columns, query) => {
    await copy(columns, 'names.parquet', 'FORMAT parquet, ROW_GROUP_SIZE 2048')
    const text = query.replace('$', "'names.parquet'")
    expect(String(await rows(text, TINY))).toBe(String(await oracle(text)))
  })

  it("gives folders' values the types that DuckDB does", async () => {
    await copy('SELECT 1 AS x', 'typed/a=1.5/b=true/c=7/d=2026-01-01/0.parquet')
    const types = 'SELECT typeof(a), typeof(b), typeof(c), typeof(d) FROM'
    expect(await rows(`${types} 'typed'`)).toEqual(await oracle(`${types} 'typed/**/*.parquet'`))
  })

  it('takes a name with quotes and wildcards for itself', async () => {
    await copy('SELECT 1 AS a', "odd/it's [1].parquet")
    await copy('SELECT 2 AS a', "odd/it's 1.parquet")
    expect(await rows("FROM 'odd' ORDER BY a", TINY)).toEqual([[1], [2]])
    expect(await rows('FROM read_parquet($path)', { params: { path: "odd/it's [1].parquet" } })).toEqual([
      [1],
    ])
  })

  it('cuts a file that has a column called file_row_number', async () => {
    await copy(
      'SELECT -range AS file_row_number FROM range(5000)',
      'numbered.parquet',
      'FORMAT parquet, ROW_GROUP_SIZE 2048',
    )
    expect(
      await rows("SELECT count(*), min(numbered.file_row_number) FROM 'numbered.parquet'", TINY),
    ).toEqual([[5000, -4999]])
  })

  it('gives each of two overlapping paths its own files', async () => {
    for (const name of ['a', 'b']) await copy(`SELECT '${name}' AS name`, `two/${name}.parquet`)
    expect(await rows("SELECT (SELECT count(*) FROM 'two'), (SELECT count(*) FROM 'two/a*')")).toEqual([
      [2, 1],
    ])
  })
})

describe('CSV', () => {
  it.each([
    ['clean.csv', 'city,amount\nOslo,5\n"Li\nma",\n'],
    ['excel.csv', '\ufeffSales report\r\n\r\ncity;amount\r\nOslo;5\r\n;\r\n"Li\nma";\r\n'],
    ['packed.tsv.gz', gzipSync('city\tamount\nOslo\t5\n"Li\nma"\t\n')],
    ['part-00000', Buffer.from('\ufeffcity,amount\nOslo,5\n"Li\nma",', 'utf16le')],
  ])('%s has the rows that a job is given', async (name, content) => {
    box.write(name, content)
    for (const options of [{}, { splitBytes: 7 }])
      expect(await objects(`FROM '${name}'`, options)).toEqual([
        { city: 'Oslo', amount: 5 },
        { city: 'Li\nma', amount: null },
      ])
  })

  it('gives a type only where nothing is lost or guessed', async () => {
    box.write(
      'types.csv',
      'b,i,h,d,zip,day,us,at,utc,none\ntrue,-1,9223372036854775808,1,007,2024-02-29,01/02/2024,2024-01-01 10:00,2024-01-01T10:00:00Z,\nFALSE,2,1,2.5e3,100,2024-03-01,03/04/2024,2024-01-02,2024-01-01 10:00:00+01:00,\n',
    )
    expect((await typesOf("'types.csv'")).join(', ')).toBe(
      'b BOOLEAN, i BIGINT, h HUGEINT, d DOUBLE, zip VARCHAR, day DATE, us VARCHAR, at TIMESTAMP, utc TIMESTAMP WITH TIME ZONE, none VARCHAR',
    )
    expect(await rows('SELECT h::VARCHAR, d, "at"::VARCHAR, epoch(utc) FROM \'types.csv\'')).toEqual([
      ['9223372036854775808', 1, '2024-01-01 10:00:00', 1704103200],
      ['1', 2500, '2024-01-02 00:00:00', 1704099600],
    ])
  })

  it('names the file and line of a later value that does not fit', async () => {
    box.write('late.csv', `id,note\n0,"two\nlines"\n${lines(30_000, (at) => `${at},x`)}1.5,x\n`)
    const query = "SELECT sum(id) FROM 'late.csv'"
    await expect(rows(query, { splitBytes: 50_000 })).rejects.toThrow(
      `late.csv, line 30004: '1.5' in the column "id" is no BIGINT`,
    )
    expect(await rows("SELECT sum(id) FROM read_csv('late.csv', sample_size = -1)")).toEqual([[449985001.5]])
  })

  it('takes the options of read_csv', async () => {
    box.write('bare.txt', '007|NA\n8|1.25\n9|oops\n')
    const table =
      "read_csv('bare.txt', delim = '|', header = false, nullstr = 'NA', columns = {'id': 'INTEGER', 'price': 'DECIMAL(4, 2)'})"
    expect(await rows(`FROM ${table} LIMIT 2`, TINY)).toEqual([
      [7, null],
      [8, 1.25],
    ])
    await expect(rows(`FROM ${table}`)).rejects.toThrow(
      `bare.txt, line 3: 'oops' in the column "price" is no DECIMAL(4,2)`,
    )
    await expect(rows("FROM read_csv('bare.txt', ignore_errors = true)")).rejects.toThrow(
      /no option 'ignore_errors'.*TRY_CAST/,
    )
  })

  it('takes columns from folders, and unites files by name', async () => {
    box.write('united/day=NULL/a.csv', 'a,A,day\n1,2,x\n')
    box.write('united/day=2026-01-01/a.csv', 'a,A\n3,4\n')
    expect(await objects("FROM read_csv('united', union_by_name = true)")).toEqual([
      { a: 3, A_1: 4, day: '2026-01-01' },
      { a: 1, A_1: 2, day: null },
    ])
  })

  it('names its own options when it cannot tell', async () => {
    box.write('numbers.csv', '1,2.5\n3,4.5\n')
    await expect(rows("FROM 'numbers.csv'")).rejects.toThrow('use read_csv(…, header = false) if it is data')
  })

  it('reads decimal commas where they can be nothing else', async () => {
    box.write('german.csv', 'price;count;mixed\n1,5;1,234;1,5\n20;2,500;1.25\n')
    expect(await rows("FROM 'german.csv'")).toEqual([
      [1.5, '1,234', '1,5'],
      [20, '2,500', '1.25'],
    ])
    expect(await rows("SELECT sum(count) FROM read_csv('german.csv', decimal_separator = ',')")).toEqual([
      [3.734],
    ])
  })

  it('never takes a point between thousands for a decimal one', async () => {
    box.write('grouped.csv', 'price;count;share\n1.234,5;1.000;0.5\n2,25;12.500;0.125\n3;800;1\n')
    expect(await rows("SELECT sum(price), min(count), sum(share) FROM 'grouped.csv'")).toEqual([
      [1239.75, '1.000', 1.625],
    ])
    const sumWith = (mark) =>
      rows(`SELECT sum(count) FROM read_csv('grouped.csv', decimal_separator = '${mark}')`)
    expect([await sumWith(','), await sumWith('.')]).toEqual([[[14_300]], [[813.5]]])
  })

  it('names a parameter that is no date, before any task starts', async () => {
    box.write('days.csv', 'day\n2026-01-01\n')
    const error = await run("FROM 'days.csv' WHERE day = $day", {
      ...TINY,
      params: { day: '28/12/2025' },
    }).catch((e) => e)
    expect(error.message).toContain('format: the value of $day')
    expect(error.report.maps.total).toBe(0)
  })

  it('says what it passed over', async () => {
    box.write('titled.csv', '# Exported on Monday\nid,name\n1,a\n')
    expect((await box.ok(['sql', "FROM 'titled.csv'"])).stderr).toContain(
      '1 lines above a CSV header were passed over',
    )
  })

  it('with only a header is an empty table', async () => {
    box.write('empty.csv', 'a,b\n')
    expect(await rows("SELECT count(*), max(b) FROM 'empty.csv'")).toEqual([[0, null]])
  })

  it('is read no further than a limit needs', async () => {
    box.write('long.csv', `id\n${lines(100_000, String)}`)
    expect(await recordsRead("FROM 'long.csv' LIMIT 5")).toBe(5)
  })
})

describe('JSON and text', () => {
  const RECORDS = [
    { id: 9007199254740993n, price: 1, at: { x: [1, 2] } },
    { id: 2, price: 2.5, at: null },
  ]
  const TEXTS = ['{"id":9007199254740993,"price":1.0,"at":{"x":[1,2]}}', '{"price":2.5,\t"id":2}']

  it.each([
    ['lines.jsonl', `${TEXTS.join('\r\n\r\n')}\r\n`],
    ['spark.json', TEXTS.join('\n')],
    ['array.json', `[\n${TEXTS.join(',\n').replaceAll(':', ':\n')}\n]`],
  ])('%s gives its objects as rows', async (name, content) => {
    box.write(name, content)
    expect(await objects(`FROM '${name}'`, { splitBytes: 9 })).toEqual(RECORDS)
  })

  it.each([
    ['{"id":1.5}', `1.5 in the column "id" is no`],
    ['{"id":1,"more":2}', "the first records have no field 'more'"],
    ['{"id":', 'the line is not JSON'],
  ])('names the line of %s', async (last, message) => {
    box.write('late.jsonl', `${lines(21_000, (at) => `{"id":${at}}`)}${last}\n`)
    await expect(rows("FROM 'late.jsonl'")).rejects.toThrow(`late.jsonl, line 21001: ${message}`)
  })

  it('has a column for each field, however many and however named', async () => {
    box.write('odd.jsonl', '{"Name":"a","":1,"a/b~":{"x":1,"X":2}}\n{"name":"b"}\n')
    expect(await objects("FROM 'odd.jsonl'", TINY)).toEqual([
      { Name: 'a', column: 1, 'a/b~': '{"x":1,"X":2}', name_1: null },
      { Name: null, column: null, 'a/b~': null, name_1: 'b' },
    ])
    box.write(
      'sparse.jsonl',
      lines(300, (at) => `{"k${at}":${at}}`),
    )
    expect(await rows("SELECT count(*), sum(k0), sum(k299) FROM 'sparse.jsonl'")).toEqual([[300, 0, 299]])
  })

  it('knows a field that a folder overrides', async () => {
    box.write('events/day=2/0.jsonl', '{"id":1,"day":1}\n')
    expect(await rows("SELECT id FROM 'events'")).toEqual([[1]])
  })

  it('reads a folder of documents, some on one line', async () => {
    box.write('documents/a.json', '{"id":1}')
    box.write('documents/b.json', '{\n  "id": 2\n}')
    expect(await rows("FROM 'documents'")).toEqual([[1], [2]])
  })

  it('reads lines, and whole files', async () => {
    box.write('logs/a.log', 'one,"two\r\n\r\nthree\r\n')
    expect(await rows("SELECT line FROM 'logs'")).toEqual([['one,"two'], [''], ['three']])
    expect(await rows("SELECT filename, length(content) FROM read_text('logs/*')")).toEqual([
      ['logs/a.log', 19],
    ])
  })
})
