import { readdirSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { countWords, makeText } from '../../support/words.ts'
import { pipelines } from './support.ts'

const { box, read, run, runFile, returned } = pipelines()
const range = (count) => `Array.from({ length: ${count} }, (_, n) => n)`

describe('a pipeline', () => {
  it('counts words in one step, as a plain job would', async () => {
    const texts = [makeText(1, 500), makeText(2, 500)]
    const input = texts.map((text, at) => box.write(`words/${at}`, text))
    const report = await run(
      `await p.read().flatMap((line) => line.split(/\\s+/)).filter(Boolean).map((word) => [word, 1]).reduceByKey(sum).write()`,
      { input, splitBytes: 2000, reducers: 3 },
    )
    expect(report.steps).toEqual(['read, flatMap, filter, map, reduceByKey, write'])
    expect(box.sortedLines(report.output)).toEqual(countWords(texts))
    expect(readdirSync(box.path(report.output))).toEqual([
      '_SUCCESS',
      'part-00000',
      'part-00001',
      'part-00002',
    ])
  })

  it('sorts across its parts, either way, with keys that begin alike', async () => {
    const keys = [
      '',
      'a',
      'a\0',
      'a\0b',
      'ab',
      'b',
      'é',
      ...Array.from({ length: 300 }, (_, n) => `c${1000 + n}`),
    ]
    const sorted = keys.toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
    const report = await run(
      `const keys = p.from(${JSON.stringify(keys.toReversed())}, 4)
       await Promise.all([keys.sortBy((key) => key).write('text', 'up'), keys.sortBy((key) => key, 'descending').write('text', 'down')])`,
      { reducers: 3 },
    )
    expect(box.parts(`${report.output}/up`).split('\n').slice(0, -1)).toEqual(sorted)
    expect(box.parts(`${report.output}/down`).split('\n').slice(0, -1)).toEqual(sorted.toReversed())
    expect(box.read(`${report.output}/up/part-00001`).split('\n').length).toBeGreaterThan(50)
  })

  it('hands results to its function', async () => {
    const result = await returned(`
      const numbers = p.from(${range(5000)}, 3)
      const none = numbers.filter(() => false)
      return [await numbers.count(), await numbers.reduce(sum), await numbers.top(3), await numbers.top(2, (n) => -n),
        await numbers.top(0), await numbers.filter((n) => n < 3).collect(), await none.count(), await none.top(1),
        (await none.reduce(sum)) === undefined]`)
    expect(result).toEqual([5000, 12_497_500, [4999, 4998, 4997], [0, 1], [], [0, 1, 2], 0, [], true])
  })

  it('takes, samples and tells rows apart, however its input is cut', async () => {
    const rows = Array.from({ length: 3000 }, (_, n) => `${n},${n % 3}\n`)
    const input = box.write('rows.csv', `id,third\n${rows.join('')}`)
    const body = `const rows = p.read('csv')
      const ids = rows.map((row) => Number(row.id))
      const some = ids.sortBy((id) => -id).sample(0.01)
      const thirds = p.read(csv()).filter((row) => row.id < 2).union(p.from([{ third: '0', id: '0' }])).distinct()
      const results = await Promise.all([ids.filter((id) => id % 900 === 0).take(3), ids.sortBy((id) => -id).take(2),
        ids.sample(0.01, 7).collect(), some.collect(), thirds.write('jsonl', 'thirds'), some.write('text', 'some')])
      return results.slice(0, 4)`
    const {
      returned: [first, last, seeded, some],
      output,
    } = await run(body, { input, splitBytes: 8000, reducers: 2 })
    expect([first, last]).toEqual([
      [0, 900, 1800],
      [2999, 2998],
    ])
    expect(box.parts(`${output}/some`)).toBe(some.map((id) => `${id}\n`).join(''))
    expect(box.sortedLines(`${output}/thirds`)).toHaveLength(2)
    expect(seeded.length).toBeGreaterThan(10)
    expect(
      await returned(`return p.read('csv').map((row) => Number(row.id)).sample(0.01, 7).collect()`, {
        input,
      }),
    ).toEqual(seeded)
  })

  it('stops reading once it has taken enough', async () => {
    const report = await run(`return p.read().take(2)`, {
      input: box.write('long', `${'x'.repeat(99)}\n`.repeat(30_000)),
      splitBytes: 2 ** 24,
    })
    expect(report.returned).toHaveLength(2)
    expect(report.counters['mrpeer.map.records.in']).toBeLessThan(30_000)
  })

  it('keeps its output when JSON cannot hold what it returns', async () => {
    const report = await run(`const d = p.from([1]); await d.write(); return { mean: 0 / 0, d, n: 1 }`)
    expect(report.returned).toEqual({ mean: '[left out: NaN]', d: '[left out: a dataset]', n: 1 })
    expect(report.printed).toContain('returned.mean (NaN); returned.d (a dataset)')
    expect(box.parts(report.output)).toBe('1\n')
  })

  it('writes items that are not pairs as each format would have them', async () => {
    const { output } = await run(`
      const rows = p.from([{ city: 'Oslo', n: 1 }])
      await Promise.all([rows.write('text', 'a'), rows.write('jsonl', 'b'), rows.write('csv', 'c'),
        p.from(['x', 7, [1, 2, 3], ['k', [1, 2]]]).write('text', 'd')])`)
    expect(['a', 'b', 'c', 'd'].map((name) => box.parts(`${output}/${name}`))).toEqual([
      '{"city":"Oslo","n":1}\n',
      '{"city":"Oslo","n":1}\n',
      'city,n\nOslo,1\n',
      'x\n7\n1\t2\t3\nk\t[1,2]\n',
    ])
    expect((await read(`${output}/b`, 'jsonl').next()).value).toEqual({ city: 'Oslo', n: 1 })
  })

  it('reads each of its inputs in its own format, by path, name or glob', async () => {
    const input = [
      box.write('shop/orders.csv', 'id,total\r\n1,5\r\n2,7\r\n'),
      box.write('shop/old/names.jsonl', '{"id":"2"}\n'),
    ]
    const result = await returned(
      `return Promise.all([p.read('csv', p.inputs[0]).collect(), p.read('jsonl', 'names.jsonl').collect(),
         p.read('lines', '*.csv').count(), p.read('lines', 'old').count(), p.read().count()])`,
      { input },
    )
    expect(result).toEqual([
      [
        { id: '1', total: '5' },
        { id: '2', total: '7' },
      ],
      [{ id: '2' }],
      3,
      1,
      4,
    ])
    expect((await run(`await p.read('csv', 'order.csv').count()`, { input })).error).toMatch(
      /reads 'order.csv', but that is not among/,
    )
  })

  it('has a part for an empty input, and reads through a reader of its own', async () => {
    const report = await run(
      `await p.read().write()
       return p.read({ splits: () => [1, 2], read: (n) => [n, n * 10] }).collect()`,
      { input: box.write('empty', '') },
    )
    expect(report.returned).toEqual([1, 10, 2, 20])
    expect(box.read(`${report.output}/part-00000`)).toBe('')
  })

  it('takes a job as a step, with all that a job can do', async () => {
    const top = `import { writeFileSync } from 'node:fs'
      const ordered = defineJob({
        partition: 'range', groupBy: 1, reducers: 2,
        async map(n, ctx) { await null; ctx.count('seen'); ctx.emit([n % 3, -n], n) },
        reduce(key, values, ctx) { ctx.emit(key[0], [...values].join()) },
        teardown(ctx) { if (ctx.phase === 'reduce') writeFileSync(ctx.sideOutput('done'), '') },
      })
      const lengths = defineJob({ input: 'csv', map(row, ctx) { ctx.emit(row.a, 1) }, combine: sum })`
    const report = await run(
      `return [await p.from(${range(4)}).flatMap((n) => [n, n + 4]).through(ordered).collect(), await p.run(lengths).collect()]`,
      { top, input: box.write('letters.csv', 'a\nx\nx\n') },
    )
    expect(report.returned).toEqual([
      [
        [0, '6,3,0'],
        [1, '7,4,1'],
        [2, '5,2'],
      ],
      [['x', 2]],
    ])
    expect(report.counters.seen).toBe(8)
    expect(readdirSync(box.path(report.output, '_step-2'))).toEqual([
      '_reduce-00000-done',
      '_reduce-00001-done',
    ])
  })

  it('does not let a fold change what the function still holds', async () => {
    const result = await returned(`
      const one = { n: 1 }
      return p.from(${range(10)}).map((n) => [n % 2, one]).reduceByKey((a, b) => Object.assign(a, { n: a.n + b.n })).collect()`)
    expect(result.sort()).toEqual([
      [0, { n: 5 }],
      [1, { n: 5 }],
    ])
  })

  it('does not let a fold change a piece of one value that two keys were given', async () => {
    const result = await returned(`
      const merge = (a, b) => { for (const day in b) a[day] ? (a[day].n += b[day].n) : (a[day] = b[day]); return a }
      const visits = p.from(['mon', 'tue', 'tue']).map((day) => ({ [day]: { n: 1 } }))
      return visits.flatMap((visit) => [['a', visit], ['b', visit]]).reduceByKey(merge).mapValues(({ tue }) => tue.n).collect()`)
    expect(result.sort()).toEqual([
      ['a', 2],
      ['b', 2],
    ])
  })

  it('computes what is cached or shuffled once, however long it lies unused', async () => {
    const report = await run(`
      const seen = (name) => p.from([1, 2]).map((n, ctx) => (ctx.count(name), n))
      const [plain, cached, shuffled] = [seen('plain'), seen('cached').cache(), seen('shuffled').distinct()]
      const counts = () => Promise.all([plain.count(), cached.count(), shuffled.count()])
      const first = await counts()
      for (let round = 0; round < 12; round++) await p.from([round]).count()
      return [first, await counts()]`)
    expect(report.returned).toEqual([
      [2, 2, 2],
      [2, 2, 2],
    ])
    expect(report.counters).toMatchObject({ plain: 4, cached: 2, shuffled: 2 })
    expect(report.maps.attempts).toBe(report.maps.total)
  })

  it.each([
    ['a fold', 'totals.map(([key, n]) => [key, n + 1]).reduceByKey(sum)'],
    ['a join', 'fixed.join(totals).map(([key, [, n]]) => [key, n + 1]).reduceByKey(sum)'],
    ['a cache', 'totals.mapValues((n) => n + 1).cache()'],
  ])("gives the right answer from %s's loop, however little the peer may keep", async (_, next) => {
    box.write(
      'loop.ts',
      `import { definePipeline, sum } from 'mrpeer'
       export default definePipeline(async (p) => {
         const fixed = p.from([[1, 1]]).groupByKey()
         let totals = p.from([[1, 0]])
         const early = (totals = totals.cache())
         for (let round = 0; round < 30; round++) totals = ${next}
         return [await totals.collect(), await early.collect()]
       })`,
    )
    const env = { MRPEER_KEEP_MB: String(100 / 2 ** 20) }
    const report = (await box.ok(['run', 'loop.ts', '-o', 'loop', '--overwrite', '--json'], { env })).json()
    expect(JSON.parse(report.pipeline.returned)).toEqual([[[1, 30]], [[1, 0]]])
    // The first part was dropped long before its second use, and so was made again.
    expect(report.maps.attempts).toBeGreaterThan(report.maps.total)
  })
})

describe('a join', () => {
  const sides = `const large = p.from(${range(3000)}, 2).map((n) => [n % 1000, n]).cache()
    const small = p.from([[1, 'a'], [2, 'b']])`

  it('broadcasts the small side, whichever that is', async () => {
    const report = await run(`${sides}
      return [await large.join(small).count(), (await small.join(large).top(1))[0]]`)
    expect(report.returned).toEqual([6, [2, ['b', 2002]]])
    expect(report.steps.filter((name) => name.includes('partition'))).toEqual(['from, partition'])
  })

  it.each([1024, 2 ** 24])(
    'gives each item its own objects, with %d bytes of memory',
    async (memoryBytes) => {
      const report = await run(
        `const prices = p.from(${range(100)}).map((id) => [id, { price: 10 }]).reduceByKey((a) => a)
       const counted = prices.mapValues((row, ctx) => (ctx.count('prices'), row))
       const orders = p.from([1, 2, 3]).map((count) => [7, { count }])
       const cost = (order, row) => (row.price *= order.count++)
       return [await orders.leftJoin(counted).map(([, [order, row]]) => cost(order, row)).top(3),
         await prices.leftJoin(orders).filter(([id]) => id === 7).map(([, [row, order]]) => cost(order, row)).top(3)]`,
        { memoryBytes },
      )
      expect(report.returned).toEqual([
        [30, 20, 10],
        [30, 20, 10],
      ])
      expect(report.counters.prices).toBe(100)
    },
  )

  it('does not redo all its earlier rounds in a loop that joins its own result', async () => {
    const report = await run(`
      let labels = p.from([[1, 0], [2, 0]]).reduceByKey(sum)
      for (let round = 0; round < 12; round++) {
        const news = labels.map(([key, label]) => [key, label + 1]).reduceByKey(sum)
        labels = labels.leftJoin(news).mapValues(([, label]) => label)
      }
      return labels.collect()`)
    expect(report.returned.sort()).toEqual([
      [1, 12],
      [2, 12],
    ])
    expect(Math.max(...report.steps.map((name) => name.split('leftJoin').length - 1))).toBeLessThanOrEqual(4)
  })

  it('partitions a side once for all the rounds of a loop', async () => {
    const report = await run(
      `${sides}
      let totals = large.reduceByKey(sum)
      for (let round = 0; round < 8; round++) totals = large.join(totals).map(([key, [n]]) => [key, n]).reduceByKey(sum)
      return totals.map(([, n]) => n).reduce(sum)`,
      { memoryBytes: 1024, reducers: 2 },
    )
    expect(report.returned).toBe(4_498_500)
    const partitions = report.pipeline.steps.filter(({ name }) => name.includes('partition'))
    expect(partitions.map(({ maps }) => maps.attempts)).toEqual([2])
  })

  const HOT = `const hot = p.from([0]).flatMap(function* () {
      for (let n = 0; n < 32_000; n++) yield [n % 2 ? 'hot' : 'lone', 1]
      yield* [['a', 1], ['b', 1]]
    })
    // Too many to be broadcast.
    const padding = p.from(${range(2000)}).map((n) => [n, 0])`
  const HOT_OPTIONS = { memoryBytes: 2 ** 16, reducers: 4 }

  it('of any kind is right where keys are hot', async () => {
    const report = await run(
      `${HOT}
       const few = p.from([['hot', 2], ['hot', 2], ['a', 2], ['c', 2]]).union(padding)
       const joins = [hot.fullJoin(few), few.fullJoin(hot), hot.semiJoin(few), hot.antiJoin(few), few.semiJoin(hot), few.antiJoin(hot)]
       const all = joins.map((d, at) => d.flatMap(([key, value]) => typeof key === 'string' ? [[[at, key, value].join(' '), 1]] : []))
       return Object.fromEntries(await all.reduce((a, b) => a.union(b)).reduceByKey(sum).collect())`,
      HOT_OPTIONS,
    )
    expect(report.error ?? report.returned).toEqual({
      ...{ '0 hot 1,2': 32_000, '0 lone 1,': 16_000, '0 a 1,2': 1, '0 b 1,': 1, '0 c ,2': 1 },
      ...{ '1 hot 2,1': 32_000, '1 lone ,1': 16_000, '1 a 2,1': 1, '1 b ,1': 1, '1 c 2,': 1 },
      ...{ '2 hot 1': 16_000, '2 a 1': 1, '3 lone 1': 16_000, '3 b 1': 1 },
      ...{ '4 hot 2': 2, '4 a 2': 1, '5 c 2': 1 },
    })
    expect(report.steps.filter((name) => name === 'hot keys, broadcast')).toHaveLength(5)
  })

  it('judges the types of its keys over all its tasks', async () => {
    const { error } = await run(`${HOT}\nawait padding.leftJoin(hot).take(1)`, HOT_OPTIONS)
    expect(error).toMatch(/leftJoin at .*\.ts:10 share no type of key.*\(number against string\)/)
    const mixed = `p.from([...${range(200)}, 'x']).map((key) => [key, 0]).reduceByKey(sum).join(p.from(${range(9)}).map((n) => ['y' + n, 0]).reduceByKey(sum))`
    expect(await returned(`return ${mixed}.count()`, { memoryBytes: 1024, reducers: 3 })).toBe(0)
    const input = [box.write('ids.csv', 'id,n\n1,2\n'), box.write('ids.jsonl', '{"id":1}\n')]
    const ids = (format) => `p.read('${format}', 'ids.${format}').map((row) => [row.id, row])`
    const files = await run(`await ${ids('csv')}.join(${ids('jsonl')}).write()`, { input })
    expect(files.error).toContain("the left has keys such as '1', and the right such as 1")
  })

  it.each(['left', 'right'])('spreads a key that is hot on the %s over all the parts', async (side) => {
    const report = await run(
      `const hot = p.from([0]).flatMap(function* () { for (let n = 0; n < 200_000; n++) yield [n % 10 ? 'hot' : n, 1] })
       const other = p.from(${range(1000)}).map((n) => [n === 1 ? 'hot' : n, 1])
       const joined = ${side === 'left' ? 'hot.leftJoin(other)' : 'other.leftJoin(hot)'}
       await joined.map(([key]) => typeof key).write()`,
      { memoryBytes: 2 ** 14, reducers: 4 },
    )
    const lines = box.sortedLines(report.output)
    expect(lines.filter((line) => line === 'string')).toHaveLength(180_000)
    expect(lines.filter((line) => line === 'number')).toHaveLength(side === 'left' ? 20_000 : 999)
    const parts = readdirSync(box.path(report.output)).map((name) => box.read(`${report.output}/${name}`))
    expect(Math.max(...parts.map((part) => part.split('\n').length))).toBeLessThan(60_000)
  })
})

describe('the built-in', () => {
  it('pagerank spreads the rank of pages with no links, and passes over comments', async () => {
    const input = box.write('links.tsv', '# source\ttarget\r\na\tb\r\na\tc\r\n\r\nb\tc\r\n')
    const { output } = await runFile('pagerank', { input, params: { rounds: 1, damping: 0.5 }, reducers: 2 })
    const ranks = box.sortedLines(output).map((line) => line.split('\t'))
    expect(ranks.map(([page]) => page)).toEqual(['a', 'b', 'c'])
    for (const [at, rank] of [8 / 36, 11 / 36, 17 / 36].entries())
      expect(Number(ranks[at][1])).toBeCloseTo(rank, 12)
    const bad = await runFile('pagerank', { input: box.write('spaces.tsv', 'a\tb\na b\n') })
    expect(bad.error).toMatch(/spaces.tsv at offset 4: Error: the row has 1 field/)
  })

  it('pagerank reads commas and quotes, and does not rank a header', async () => {
    const input = box.write('links.csv', 'source,target\n"a","b"\nb,a\n')
    const { output } = await runFile('pagerank', { input, params: { rounds: 0 } })
    expect(box.sortedLines(output)).toEqual(['a\t0.5', 'b\t0.5'])
  })

  it('kmeans reads points however they were saved, and refuses what is not one', async () => {
    const run = (texts) => {
      const input = texts.map((text, at) => box.write(`saved-${at}`, text))
      return runFile('kmeans', { input, params: { k: 1, rounds: 1 } })
    }
    const saved = ['1,5;2,25\n', 'x,y\r\n"1.5",2.25\r\n', 'x y\n 1.5   2.25\n# end\n', '1,5\t2,25\n']
    expect(box.sortedLines((await run(saved)).output)).toEqual(['4\t1.5\t2.25'])
    expect((await run(['1,,2\n'])).error).toMatch(/a field is empty/)
    expect((await run(['# nothing\n'])).error).toMatch(/no record was understood/)
  })

  it('kmeans does not split at a decimal comma', async () => {
    const input = box.write('commas', '1,5\n2,25\n9,75\n')
    const { output } = await runFile('kmeans', { input, params: { k: 1, rounds: 1, decimal: ',' } })
    expect(box.sortedLines(output)).toEqual(['3\t4.5'])
  })

  it('kmeans finds clusters that lie apart', async () => {
    const around = ([x, y]) => [-1, 0, 1].flatMap((dx) => [-1, 1].map((dy) => `${x + dx}, ${y + dy}\n`))
    const input = box.write(
      'points',
      `# x, y\n${[
        [0, 0],
        [50, 0],
        [0, 70],
      ]
        .flatMap(around)
        .join('')}`,
    )
    const { output } = await runFile('kmeans', { input, params: { k: 3 }, splitBytes: 40 })
    expect(box.sortedLines(output)).toEqual(['6\t0\t0', '6\t0\t70', '6\t50\t0'])
  })
})
