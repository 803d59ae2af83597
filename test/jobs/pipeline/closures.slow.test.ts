import { describe, expect, it } from 'vitest'
import { ROOT } from '../../support/sandbox.ts'
import { pipelines } from './support.ts'

const { box, run, returned } = pipelines()
const D = 'const d = p.from(Array.from({ length: 100 }, (_, n) => n + 1), 4)'
const PICOMATCH = `import picomatch from ${JSON.stringify(`${ROOT}/node_modules/picomatch/index.js`)}`

describe('branches that the same code makes each get their own result', () => {
  it.each([
    [
      'from once',
      `return Promise.all(['a', 'b', 'c'].map((id) => p.once(() => id.toUpperCase())))`,
      ['A', 'B', 'C'],
    ],
    [
      'through this',
      `class Above { constructor(t) { this.t = t } count() { return d.filter((x) => x > this.t).count() } }
       return Promise.all([10, 50, 90].map((t) => new Above(t).count()))`,
      [90, 50, 10],
    ],
    [
      'through a template',
      `const rows = p.from(["name='a'", "name='b'", "name='b'", "name='c'", "name='c'", "name='c'"])
       return Promise.all(['a', 'b', 'c'].map((who) => rows.filter((row) => row === \`name='\${who}'\`).count()))`,
      [1, 2, 3],
    ],
    [
      "through a package's closure",
      `const names = p.from(['a.js', 'a.ts', 'b.ts', 'a.md', 'b.md', 'c.md'])
       return Promise.all(['*.js', '*.ts', '*.md'].map((glob) => {
         const matches = picomatch(glob)
         return names.filter((name) => matches(name)).count()
       }))`,
      [1, 2, 3],
    ],
    [
      'in whatever order they ask',
      `return Promise.all([1, 2, 3].map(async (by) => {
         await new Promise((resolve) => setTimeout(resolve, Math.random() * 30))
         return p.from([10]).map((n) => n * by).reduce(sum)
       }))`,
      [10, 20, 30],
    ],
  ])('%s', async (_, body, expected) => {
    expect(await returned(`${D}\n${body}`, { top: PICOMATCH })).toEqual(expected)
  })

  it('even if they are the same step', async () => {
    const values = await returned('return Promise.all([1, 2].map(() => p.once(() => Math.random())))')
    expect(new Set(values).size).toBe(2)
  })
})

describe('a value that differs in every process is the same in every task', () => {
  const NOW = 'Date.now() + Math.random()'

  it.each([
    ['in a template', `const t = ${NOW}`, `() => \`run='\${t}'\``],
    ['through this', `const o = { t: ${NOW}, stamp() { return () => this.t } }`, 'o.stamp()'],
    ['behind a helper', `const noise = { list: [${NOW}] }; const get = () => noise.list[0]`, '() => get()'],
    ['in a method', `const t = ${NOW}; const rules = { get: () => t }`, '() => rules.get()'],
    ['in a class', `const t = ${NOW}; const rule = new (class { get() { return t } })()`, '() => rule.get()'],
    ['as a bound argument', `const t = ${NOW}`, '((at) => at).bind(null, t)'],
    [
      'in a private field',
      `const o = new (class { #t = ${NOW}; get() { return this.#t } })()`,
      '() => o.get()',
    ],
    ['in a global', `globalThis.stamp = ${NOW}`, '() => globalThis.stamp'],
    ['at the top level', '', '() => born'],
    ['from once', `const value = await p.once(async () => ({ at: ${NOW} }))`, '() => value.at'],
  ])('%s', async (_, before, closure) => {
    const [own, seen] = await returned(
      `${D}\n${before}\nconst stamp = ${closure}\nreturn [stamp(), await d.map(stamp).distinct().collect()]`,
      { top: `const born = ${NOW}` },
    )
    expect(seen).toEqual([own])
  })
})

describe('a closure', () => {
  it('has the variables of its own round', async () => {
    const result = await returned(`
      const numbers = p.from([1, 2, 3], 2).cache()
      let factor = 1
      const totals = []
      while (factor < 100) totals.push((factor = await numbers.map((n) => n * factor).reduce(sum)))
      return totals`)
    expect(result).toEqual([6, 36, 216])
  })

  it("does not mind a variable that it only names, nor a library's own state", async () => {
    box.write(
      'node_modules/noisy/index.js',
      'const born = Math.random(); exports.twice = (n) => (born < 2 ? 2 * n : 0)',
    )
    const result = await returned(
      `let start = Math.random()
       const doubled = p.from([1]).map((n) => ({ start: twice(n), note: 'start' }))
       start = 0
       return doubled.collect()`,
      { top: `import { twice } from 'noisy'` },
    )
    expect(result).toEqual([{ start: 2, note: 'start' }])
  })

  it('can use p, and can reach a dataset that it does not use', async () => {
    const input = box.write('input.txt', 'x\n')
    const result = await returned(
      `const { sideFile } = p
       const path = p.sideFile('side')
       const all = { lines: p.read(), text: (file) => readFileSync(file, 'utf8') }
       return all.lines.map(() => [p.params.who, p.inputs, [p.sideFile('side'), sideFile('side'), path].map((file) => all.text(file))]).collect()`,
      {
        top: `import { readFileSync } from 'node:fs'`,
        input,
        params: { who: 'me' },
        files: [box.write('side', 's')],
      },
    )
    expect(result).toEqual([['me', [input], ['s', 's', 's']]])
  })

  it('can use a large value, in more than one step', async () => {
    const result = await returned(`
      const squares = new Map(await p.from([0]).flatMap(() => Array.from({ length: 50_000 }, (_, n) => [n, n * n])).collect())
      const total = (items) => p.from(items, 2).map((n) => squares.get(n)).reduce(sum)
      return [...(await Promise.all([total([1, 2]), total([3, 4])])), await total([49_999])]`)
    expect(result).toEqual([5, 25, 49_999 ** 2])
  })
})

describe('p.from', () => {
  it('takes its items as they are at the call', async () => {
    const result = await returned(`
      const items = [{ n: 1, tags: new Set(['a']) }]
      const before = p.from(items)
      items[0].n = 2
      items[0].tags.add('b')
      items.push(items[0])
      return before.map(({ n, tags }) => [n, tags.size]).collect()`)
    expect(result).toEqual([[1, 1]])
  })

  it('gives the very objects that a closure knows', async () => {
    const result = await returned(`
      class Point {}
      const items = [{}, new Point()]
      const names = new Map([[items[0], 'plain'], [items[1], 'point']])
      return p.from(items).map((item) => [names.get(item), item instanceof Point]).collect()`)
    expect(result).toEqual([
      ['plain', false],
      ['point', true],
    ])
  })
})

describe('a mistake is named', () => {
  it.each([
    [`p.from([1]).map((n) => n)`, /ran nothing/],
    [`await p.read().count()`, /reads files: name its input/],
    [`await p.from([1]).filter(async () => false).count()`, /filter cannot take an async function/],
    [`await p.from([1]).filter(() => Promise.resolve(false)).count()`, /filter's function gave a promise/],
    [
      `await p.from(['ab']).flatMap((word) => word).count()`,
      /must give an array or a generator, not a string/,
    ],
    [
      `await p.from([1]).reduceByKey(sum).count()`,
      /Step 1 \(from, reduceByKey\).*needs pairs of \[key, value\], but was given 1/,
    ],
    [`await p.from([1]).map((n) => Promise.resolve(n)).count()`, /map's function gave a promise/],
    [
      `let d = p.from([1, 4]), most\nfor (const _ of [1, 2]) { most = (await d.top(1))[0]; d = d.map((n) => n / most) }\nawait d.count()`,
      /The variable most was set again after map/,
    ],
    [
      `let cut\nconst all = []\nfor (cut = 1; cut < 3; cut++) all.push(p.from([1]).filter((n) => n > cut).count())`,
      /The variable cut was set again after filter/,
    ],
    [
      `const s = {}\nlet e = p.from([1])\nfor (const k of [2, 3, 4]) { s.k = k; e = e.map((x) => x * s.k) }\nawait e.collect()`,
      /\bs(\.k)?\b.* after map/,
    ],
    [
      `const steps = async () => { for (let n = 0; n < 20; n++) await p.from([n]).collect() }
       await steps()\nlet k = 1\nconst e = p.from([1]).map((x) => x * k)\nk = 2\nawait steps()\nawait e.collect()`,
      /The variable k was set again after map/,
    ],
    [
      `let k = 1\nconst e = p.from([1]).map((x) => x * k)\nk = 2\nawait e.count().catch(() => {})`,
      /The variable k was set again after map/,
    ],
    [
      `const point = new (class { x = 1 })()\nconst e = p.from([point])\npoint.x = 2\nawait e.count()`,
      /after from/,
    ],
    [`await p.from([1]).map((n) => { n + 1 }).write()`, /write was given undefined/],
    [`await p.from([[1, 1]]).join([[1, 2]]).count()`, /join takes a dataset/],
    [`await p.from([1]).write(); await p.from([2]).write()`, /Two datasets are written to the output folder/],
    [`await p.from([1]).write('text', '../up')`, /plain name of a folder/],
    [
      `const a = p.from([1]); await a.map(() => { try { a.count() } catch {} }).count()`,
      /cannot use a dataset/,
    ],
    [`await p.once(() => p.from([1]).count())`, /cannot use a dataset/],
    [
      `for (const _ of [1, 2]) await p.from([1]).map(() => 'x'.repeat(9 * 2 ** 20)).collect()`,
      /collects more than 16 MiB/,
    ],
    [
      `for (let n = 0; n <= 10_000; n++) p.from([n]).collect()\nawait p.once(() => 1)`,
      /more than 10000 steps/,
    ],
    [`const a = p.from([1]); await a.map(() => void a.count()).count()`, /cannot use a dataset/],
    [
      `await p.from([1, 2], 2).flatMap(() => Array(9).fill('x'.repeat(2 ** 20))).collect()`,
      /collects more than 16 MiB/,
    ],
    [
      `await p.from([1]).count()\nthrow new Error('no more')`,
      /^The pipeline's function failed: Error: no more\n.*pipeline-\d+\.ts:5/,
    ],
  ])('%s', async (body, message) => {
    expect((await run(body, { maxAttempts: 2 })).error).toMatch(message)
  })
})
