import { existsSync, readdirSync } from 'node:fs'
import { beforeAll, describe, expect, it } from 'vitest'
import { queries, TINY } from './harness.ts'

const { box, copy, objects, oracle, rows, run } = queries()

beforeAll(async () => {
  for (const file of [0, 1, 2])
    await copy(`SELECT range AS id FROM range(${file * 10}, ${file * 10 + 10})`, `t/${file}.parquet`)
})

describe('a mistake is refused at its place, before any task', () => {
  it.each([
    ["SELECT 'é'\nFROM 't' WHERE nope > 1", 'q.sql, line 2, column 16: Referenced column "nope" not found'],
    ["CREATE VIEW v AS FROM read_parquet('t') WHERE id.x;\nFROM v", 'q.sql, line 1, column 47:'],
    ['SELECT 1;\n-- two\nSELECT FROM FROM', 'q.sql, line 1, column 1: Only the last statement gives rows'],
    ['-- one\nSELECT 1 +* FROM', 'q.sql, line 2, column'],
    ["FROM 't' WHERE id > $least", 'column 21: $least has no value; give it one with -p least=VALUE'],
    ['CREATE VIEW v AS SELECT 1', 'The last statement gives the rows'],
    ['CREATE TABLE v AS SELECT 1; FROM v', 'use CREATE VIEW'],
    ['SET threads = 8; SELECT 1', 'Only the time zone can be set'],
    ["COPY (SELECT 1) TO 'leak.csv'", 'to write them, use -o'],
    ['INSTALL httpfs', 'Only a query can give the rows'],
    ["FROM glob('t/*')", 'A query reads files only as tables'],
    ["FROM query('FROM ''t/0.parquet''')", 'A query reads files only as tables'],
    ["FROM 'https://127.0.0.1/a.parquet'", 'https:// paths are not supported'],
    ["FROM 'absent.csv'", 'absent.csv does not exist'],
    ['SELECT 1 /* open', /line 1, column .*comment/],
    ['CREATE VIEW memory.v AS SELECT 1; SELECT 1', 'a name without a dot'],
    ['FROM t', /t does not exist!\nWrite a path in quotes/],
    ['-- nothing', 'q.sql has no statement'],
  ])('%s', async (text, message) => {
    const error = await run(text).catch((thrown) => thrown)
    expect(error.message).toMatch(message)
    expect(error.report?.maps.attempts ?? 0).toBe(0)
    expect(existsSync(box.path('leak.csv'))).toBe(false)
  })
})

it('finds its tables past comments and the spaces that come with pasted text', async () => {
  const text = "-- é; FROM 'no'\nSELECT /* ' /* \n */ */ count(*), '\u00a0'\u00a0FROM\u00a0't' -- end"
  expect(await rows(text)).toEqual([[30, '\u00a0']])
})

it('a PIVOT that cannot be bound beforehand opens no other file either', async () => {
  await expect(
    rows("PIVOT (SELECT size FROM read_blob('t/0.parquet')) ON size USING count(*)"),
  ).rejects.toThrow('Permission')
  expect(await rows("SELECT count(*) FROM 't'")).toEqual([[30]])
})

it('takes a number from the command line for one, and does not overlook a parameter in quotes', async () => {
  const { stdout } = await box.ok([
    'sql',
    "SELECT min(id) AS id, $x::VARCHAR AS x FROM 't' WHERE id > $x",
    '-p',
    'x=8.60',
    '--json',
  ])
  expect(stdout).toBe('{"id":9,"x":"8.60"}\n')
  const whole = await box.ok([
    'sql',
    'SELECT greatest($a, $b) AS n, $c AS c',
    '-p',
    'a=9',
    '-p',
    'b=10',
    '-p',
    'c=007',
    '--json',
  ])
  expect(whole.stdout).toBe('{"n":10,"c":"007"}\n')
  await expect(rows("SELECT '$x'", { params: { x: 1 } })).rejects.toThrow(
    'write the parameter without quotes',
  )
})

it('a failure in a task names the file', async () => {
  await expect(rows("SELECT ('x' || id)::INT FROM 't' WHERE id = 15", TINY)).rejects.toThrow(
    /'x15'.*\n.*while reading t\/1.parquet/,
  )
})

describe.each([
  ['whole', {}],
  ['cut', TINY],
])('%s', (_, options) => {
  it('has views, macros, types and a time zone', async () => {
    const text = `SET TimeZone = 'Asia/Tokyo'; CREATE TYPE size AS ENUM ('small', 'large');
      CREATE MACRO size_of(n) AS if(n < 25, 'small', 'large')::size; CREATE MACRO ids() AS TABLE FROM 't';
      CREATE VIEW later AS FROM ids() WHERE id >= $least; -- the rows:
      SELECT size_of(id) AS size, count(*), hour(to_timestamp(min(id))) FROM later GROUP BY ALL ORDER BY size;`
    expect(await rows(text, { ...options, params: { least: '18' } })).toEqual([
      ['small', 7, 9],
      ['large', 5, 9],
    ])
  })

  it('keeps parameters values', async () => {
    const params = {
      text: "'; DROP VIEW t; --\\",
      big: 2n ** 70n,
      half: 0.5,
      none: null,
      ids: [3, 2n ** 40n],
      at: new Date(0),
      bytes: Uint8Array.of(0, 39),
    }
    const text =
      "SELECT $text AS a, $big, $half, $none IS NULL, epoch($at), hex($bytes), id FROM 't' WHERE id IN $ids"
    expect(await rows(text, { ...options, params })).toEqual([
      [params.text, 2n ** 70n, 0.5, true, 0, '0027', 3],
    ])
  })

  it('describes, summarises and pivots', async () => {
    expect(await objects("DESCRIBE 't'", options)).toMatchObject([
      { column_name: 'id', column_type: 'BIGINT' },
    ])
    expect(await objects("SUMMARIZE 't'", options)).toMatchObject([{ min: '0', max: '29', count: 30 }])
    expect(await objects("PIVOT (SELECT id % 2 AS odd FROM 't') ON odd USING count(*)", options)).toEqual([
      { 0: 15, 1: 15 },
    ])
  })

  it('has one now(), and one value of random() for all readers of a row', async () => {
    const text = `WITH r AS MATERIALIZED (SELECT id, random() AS x, now() AS t FROM 't')
      SELECT count(*), count(DISTINCT a.t) FROM r AS a JOIN r AS b ON a.id = b.id AND a.x = b.x`
    expect(await rows(text, options)).toEqual([[30, 1]])
  })

  it('keeps the order of its input, as one DuckDB does', async () => {
    const text = (table) =>
      `SELECT list(id)::VARCHAR, string_agg(id, '-'), first(id)::INT, last(id)::INT FROM (FROM '${table}' ORDER BY id % 7, id DESC)`
    expect(await rows(text('t'), options)).toEqual(await oracle(text('t/*.parquet')))
    expect(await rows("FROM 't' LIMIT 3 OFFSET 9", options)).toEqual([[9], [10], [11]])
  })
})

it('every type passes between tasks unchanged', async () => {
  // A large enum is slow to spell out, and the rest of these run in one task.
  const all = 'SELECT * EXCLUDE (large_enum, geometry) FROM test_all_types()'
  const text = (
    table,
  ) => `SELECT COLUMNS(*)::VARCHAR FROM (SELECT a.*, row_number() OVER (PARTITION BY id % 4 ORDER BY id, a.int) AS n
    FROM '${table}' FULL JOIN (${all}) AS a ON id = a.utinyint) ORDER BY ALL`
  const report = await run(text('t'), TINY)
  expect(report.reduces.total).toBeGreaterThan(1)
  expect(await rows(text('t'), TINY)).toEqual(await oracle(text('t/*.parquet')))
})

it('spills past its memory, again and again in one process', async () => {
  const text = `WITH many AS MATERIALIZED (SELECT count(*) AS n FROM (SELECT DISTINCT range, md5(range::VARCHAR) FROM range(2000000)))
    SELECT a.n FROM many AS a JOIN many AS b ON a.n = b.n`
  for (const _ of [1, 2])
    expect(await rows(text, { memoryBytes: 2 ** 20, reducers: 1 })).toEqual([[2_000_000]])
})

it('keeps the sign of a zero between tasks', async () => {
  const zeros =
    "SELECT id, if(id % 2 = 0, 0, '-0.0'::DOUBLE) AS zero, row_number() OVER (PARTITION BY zero, id % 5) AS n FROM 't'"
  expect(await rows(`SELECT count(*) FILTER (signbit(zero)), max(n) FROM (${zeros})`, TINY)).toEqual([
    [15, 6],
  ])
})

describe('output', () => {
  it('is partitioned as a job names its folders, and reads back', async () => {
    const text = "SELECT id, ['a/b', 'null', NULL][id % 3 + 1] AS kind FROM 't'"
    for (const format of ['parquet', 'csv', 'jsonl']) {
      const { output } = await run(text, { ...TINY, format, partitionBy: ['KIND'] })
      expect(readdirSync(box.path(output)).sort()).toEqual([
        '_SUCCESS',
        'kind=%6Eull',
        'kind=__HIVE_DEFAULT_PARTITION__',
        'kind=a%2Fb',
      ])
      expect(await rows(`FROM '${output}' ORDER BY id`)).toEqual(await rows(text))
    }
  })

  it.each(['parquet', 'csv'])(
    'in %s replaces partitions only with the columns of the others',
    async (format) => {
      const options = { format, output: `kept-${format}`, partitionBy: ['day'] }
      await run('SELECT range AS day, 1 AS n FROM range(3)', options)
      const replacing = { ...options, overwritePartitions: true }
      await expect(run('SELECT 1 AS day, 5 AS n, 2 AS extra', replacing)).rejects.toThrow(
        /gives n.*extra.*and the table that is there has n/,
      )
      await run('SELECT 1 AS day, 5 AS n', replacing)
      expect(await rows(`SELECT sum(n) FROM '${options.output}'`)).toEqual([[7]])
    },
  )

  it('gives a program any interval', async () => {
    const text = `SELECT unnest([-INTERVAL '14 months 3 days 26:01:01.000250', INTERVAL 5 MILLISECONDS, NULL])`
    expect(await rows(text)).toEqual([
      [{ months: -14, days: -3, milliseconds: -93_661_000.25 }],
      [{ months: 0, days: 0, milliseconds: 5 }],
      [null],
    ])
  })

  it('keeps wide integers exact, and refuses an interval that Parquet would round', async () => {
    expect(await rows('SELECT sum(9007199254740993), [(2 ** 70)::HUGEINT + 1]')).toEqual([
      [9007199254740993n, [2n ** 70n + 1n]],
    ])
    await expect(run('SELECT INTERVAL 1 MICROSECOND AS wait')).rejects.toThrow(
      'cannot hold an interval in "wait"',
    )
  })

  it('in CSV has no formula', async () => {
    const { output } = await run("SELECT '=1+1' AS a, -5 AS b, '-inf'::DOUBLE AS c, 'x,\"y\"' AS d", {
      format: 'csv',
    })
    expect(box.parts(output)).toBe(`a,b,c,d\n'=1+1,-5,-Infinity,"x,""y"""\n`)
  })
})

it('leaves nothing for the next query, not even a log', async () => {
  const name = await rows('SELECT current_database()', TINY)
  await rows("FROM enable_logging('QueryLog')")
  await rows('SELECT 1')
  expect(await rows('SELECT count(*) FROM duckdb_logs()')).toEqual([[0]])
  expect(await rows('SELECT current_database()', TINY)).toEqual(name)
})

it('takes grouping() in a single grouping set', async () => {
  const text = "SELECT id, grouping(id) FROM 't' WHERE id = 3 GROUP BY GROUPING SETS ((id))"
  expect(await rows(text, TINY)).toEqual([[3, 0]])
})
