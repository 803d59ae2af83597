// `testPipeline`, and through it what does not depend on how a dataset is spread over tasks.

import { defineJob, definePipeline, sum } from 'mrpeer'
import { describe, expect, it } from 'vitest'
import { Decimal } from '../../../jobs/codec/index.ts'
import { addKey } from '../../../jobs/pipeline/key-types.ts'
import { returnedAsJson } from '../../../jobs/pipeline/planner/returned.ts'
import { testPipeline } from '../../../jobs/testing.ts'

const test = (body, records, options) => testPipeline(definePipeline(body), records, options)
const returned = async (body) => (await test(body)).returned
const range = (count) => [...Array(count).keys()]

describe('testPipeline', () => {
  it('gives what was returned, counted and written', async () => {
    const body = async (p) => {
      const words = p
        .read()
        .flatMap((line, ctx) => {
          ctx.count('lines')
          return line.split(p.params.gap)
        })
        .cache()
      await words
        .map((word) => [word, 1])
        .reduceByKey(sum)
        .write()
      await words.sortBy((word) => word, 'descending').write('jsonl', 'down')
      await words
        .map((word) => ({ word }))
        .distinct()
        .write('csv', { folder: 'rows', partitionBy: 'word' })
      return new Set([await words.count(), await p.once(() => 7)])
    }
    const items = [
      ['be', 1],
      ['to', 2],
    ]
    expect(await test(body, ['to be', 'to'], { params: { gap: ' ' } })).toEqual({
      returned: new Set([3, 7]),
      counters: { lines: 2 },
      written: { '': items, down: ['to', 'to', 'be'], rows: [{ word: 'be' }, { word: 'to' }] },
      items,
    })
  })

  it('picks among named records as among files', async () => {
    const records = { 'shop/a.csv': [1], 'shop/b.csv': [2], 'c.jsonl': [3] }
    const body = (p) =>
      Promise.all([
        p.read('csv', '*.csv').collect(),
        p
          .read('jsonl', p.inputs[2])
          .map((_, ctx) => ctx.file)
          .collect(),
        p.read().count(),
      ])
    expect((await test(body, records)).returned).toEqual([[1, 2], ['c.jsonl'], 3])
    await expect(test((p) => p.read('csv', 'd.csv').count(), records)).rejects.toThrow('not among its input')
    await expect(test((p) => p.read('csv', 'a').union(p.read('csv', 'b')).count(), [1])).rejects.toThrow(
      'by name',
    )
  })

  it('runs jobs, and gives each use its own records', async () => {
    const job = defineJob({
      partition: 'range',
      reducers: 2,
      async map(row, ctx) {
        ctx.count('seen')
        ctx.emit(++row.n, 1)
      },
      reduce: (key, ones, ctx) => ctx.emit(key, [...ones].length),
    })
    const records = [{ n: 1 }, { n: 1 }]
    const result = await test(async (p) => [await p.run(job).collect(), await p.run(job).collect()], records)
    expect(result).toMatchObject({ returned: [[[2, 2]], [[2, 2]]], counters: { seen: 4 } })
    expect(records).toEqual([{ n: 1 }, { n: 1 }])
  })

  it.each([
    [
      (p) =>
        p
          .from([1])
          .map((n) => n.a.b)
          .count()
          .catch(() => 0),
      TypeError,
    ],
    [(p) => void p.from([1]).write(), /returned before the write at .*in-memory.test.ts:\d+ had finished/],
    [(p) => Promise.all([p.from([1]).write(), p.from([2]).write()]), /Two datasets are written/],
    [(p) => p.from([1]).write('xml'), /xml/],
    [(p) => p.from([1]), /ran nothing/],
    [(p) => p.from([1]).take(-1), /take takes a whole number/],
    [(p) => p.from([1]).sample(10), /fraction from 0 to 1, not 10/],
    [(p) => p.from([1]).sample(0.1, {}), /seed is a number or a string/],
    [
      (p) =>
        p
          .from([new URL('file:///')])
          .distinct()
          .count(),
      /instance of URL/,
    ],
  ])('rejects %s', (body, error) => expect(test(body)).rejects.toThrow(error))
})

it('distinct tells RegExp matches apart by their index, and keeps their groups', async () => {
  const matches = ['ab', 'xab', 'abc'].map((text) => text.match(/(?<first>a)b/))
  const { returned } = await testPipeline({ pipeline: (p) => p.from(matches).distinct().collect() }, [])
  expect(returned.map(({ index, groups }) => [index, groups.first]).sort()).toEqual([
    [0, 'a'],
    [1, 'a'],
  ])
})

it('distinct compares rows by content', async () => {
  const different = [
    0,
    '0',
    null,
    [],
    {},
    [{}],
    ['{}'],
    [undefined],
    [['undefined']],
    { a: undefined },
    { a: null },
    { a: 1 },
    { a: '1' },
    { a: 1n },
    { a: [1, 2] },
    { a: [2, 1] },
    new Date(0),
    new Date(1),
    new Map(),
    new Set(),
    new Map([['a', 1]]),
    new Set([['a', 1]]),
    Int8Array.of(1),
    Int16Array.of(1),
    Uint8Array.of(1),
    // The very key that {} is shuffled under.
    Uint8Array.of(0xff, 0x72, 0x6f, 0x77, 9, 7, 0x7b, 0x7d, 0),
  ]
  const alike = [
    {
      a: 1,
      b: {
        c: new Map([
          [{ k: 1 }, new Set([1, 2])],
          ['x', new Date(5)],
        ]),
        d: NaN,
      },
    },
    {
      b: {
        d: NaN,
        c: new Map([
          ['x', new Date(5)],
          [{ k: 1 }, new Set([2, 1])],
        ]),
      },
      a: 1,
    },
  ]
  const items = await returned((p) =>
    p
      .from([...different, ...alike, ...different], 3)
      .distinct()
      .collect(),
  )
  expect(items).toHaveLength(different.length + 1)
  expect(items).toEqual(expect.arrayContaining([...different, alike[0]]))
})

it('samples are independent of each other, of the task and of the record', async () => {
  const counts = await returned((p) => {
    const all = p.from(range(4000), 2)
    const shared = (a, b) =>
      a
        .map((n) => [n, 0])
        .semiJoin(b.map((n) => [n, 0]))
        .count()
    const half = all.sample(0.5)
    return Promise.all([
      all.sample(0.25, 1).count(),
      all.sample(0.5, 1).sample(0.5, 1).count(),
      shared(all.sample(0.5, 1), all.sample(0.5, 2)),
      shared(...[1, 2].map(() => all.sample(0.5))),
      shared(
        half,
        half.map((n) => (n + 2000) % 4000),
      ).then((count) => 1000 + (count - 1000) / 2),
      all
        .union(all)
        .sample(0.5, 3)
        .map((n) => [n, 1])
        .reduceByKey(sum)
        .filter(([, n]) => n === 2)
        .count(),
      p
        .from([0])
        .flatMap(() => range(4000))
        .sample(0.25, 'x')
        .count(),
    ])
  })
  // This is over five standard deviations, since the samples with no seed depend on this file's path.
  for (const count of counts) expect(Math.abs(count - 1000)).toBeLessThan(160)
})

describe.each(['join', 'leftJoin', 'fullJoin', 'semiJoin', 'antiJoin'])('%s', (kind) => {
  const joined = (left, right, isMerged) =>
    returned((p) => {
      const [a, b] = [left, right].map((keys) => p.from(keys, 2).map((key) => [key, 0]))
      return (isMerged ? a.reduceByKey(sum) : a)[kind](b).count()
    })

  it('fails if the sides share no type of key', async () => {
    for (const isMerged of [false, true]) {
      for (const [left, right, words] of [
        [['1'], [1], "such as '1', and the right such as 1 (string against number)"],
        [[1], [1n], '1n (number against bigint)'],
        [[null, '1'], [null, 1], "such as '1', and"],
        [[['a', '1']], [['a', 1]], "[ 'a', '1' ], and the right such as [ 'a', 1 ] (string against number)"],
        [[[null, ['1']]], [[null, [1]]], '(string against number)'],
        [[[1]], [1], '(array of 1 against number)'],
      ]) {
        const { message } = await joined(left, right, isMerged).catch((error) => error)
        expect(message).toMatch(
          new RegExp(`the ${kind} at .*in-memory.test.ts:\\d+ share no type.*Number\\(key\\)`),
        )
        expect(message).toContain(words)
      }
    }
  })

  it('does not if any of their keys do, or one has none', async () => {
    for (const [left, right] of [
      [['1', 2], [1]],
      [['1'], [1, 'x']],
      [[], [1]],
      [[null], [1]],
      [[['a', null]], [['b', 1]]],
      [[['a']], [['a', 'b']]],
      [
        [['a'], ['a', 1]],
        [['b'], ['a', 'b']],
      ],
    ]) {
      const unmatched = { leftJoin: left.length, antiJoin: left.length, fullJoin: left.length + right.length }
      expect(await joined(left, right)).toBe(unmatched[kind] ?? 0)
    }
  })

  it('matches null keys', async () => {
    expect(await joined([null], [null])).toBe(kind === 'antiJoin' ? 0 : 1)
  })
})

it('a Decimal is a number among the types of key', () => {
  const types = new Map()
  for (const key of [new Decimal('1.5'), 2]) addKey(types, key)
  expect([...types.keys()]).toEqual(['number'])
})

describe('what a function returns', () => {
  const ring = { n: 1 }
  ring.next = ring
  let doubled = [1]
  for (let i = 0; i < 60; i++) doubled = [doubled, doubled]
  const LARGE = '[left out: too large for the limit of 16 KiB]'

  it.each([
    [NaN, '[left out: NaN]', 'returned (NaN)'],
    [
      { mean: [1, -Infinity], n: 2 },
      { mean: [1, '[left out: -Infinity]'], n: 2 },
      'returned.mean[1] (-Infinity)',
    ],
    [ring, { n: 1, next: '[left out: a cycle]' }, 'returned.next (a cycle)'],
    [new Map([['f', () => {}]]), { f: '[left out: a function]' }, "returned.get('f')"],
    [
      {
        get a() {
          throw new Error('no')
        },
      },
      { a: '[left out: a getter that throws]' },
      'returned.a',
    ],
    [range(10_000), LARGE, 'returned (too large'],
    [{ doubled, text: 'x'.repeat(20_000), n: 2 }, { doubled: LARGE, text: LARGE, n: 2 }, 'returned.text'],
    [{ a: 'x'.repeat(9001), b: 'x'.repeat(9000) }, { a: LARGE, b: 'x'.repeat(9000) }, 'returned.a'],
  ])('loses only what JSON cannot hold: %#', (value, expected, words) => {
    const { json, warning } = returnedAsJson(value)
    expect(JSON.parse(json)).toEqual(expected)
    expect(warning).toContain(words)
  })

  it('is otherwise whole', () => {
    const twice = { at: new Date(0), none: undefined }
    const json = '{"at":"1970-01-01T00:00:00.000Z"}'
    expect(returnedAsJson([twice, twice, new Set([1n])])).toEqual({ json: `[${json},${json},[1]]` })
  })
})
