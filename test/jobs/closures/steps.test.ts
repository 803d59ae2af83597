import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { BUNDLE_HEADER } from '../../../jobs/bundle-format.ts'
import { JobBundle } from '../../../jobs/engine/job-bundle.ts'
import { closures } from './support.ts'

const { space, bundle, plan, receive, travel } = closures()

test('a large value is stored once, and only for the steps that use it', async () => {
  const path = await bundle(
    `const big = new Map(Array.from({ length: 20_000 }, (_, i) => [\`k\${i}\`, { i }])), text = 'x'.repeat(99_999)
    const state = { big, k: 2 }, round = (k) => () => big.get('k7').i * k
    return [round(1), round(2), () => state.k, () => text.length, () => state.big.size + table.length]`,
    { top: 'const table = Array(50_000).fill(1)' },
  )
  const { encoder, root } = await plan(path)
  const steps = root.map((each) => encoder.encode(each))
  const hashes = steps.map(({ values }) => [...values.keys()])
  expect(hashes.map(({ length }) => length)).toEqual([1, 1, 0, 1, 2])
  expect(hashes[1]).toEqual(hashes[0])
  expect(hashes[4]).toContain(hashes[0][0])
  for (const { bytes } of steps) expect(bytes.length).toBeLessThan(500)
  const answers = await Promise.all(steps.map(async (step) => (await receive(path, step))()))
  expect(answers).toEqual([7, 14, 2, 99_999, 70_000])
})

test("externals and side files are the task's own", async () => {
  const path = await bundle(
    'return (p, file) => { const o = { [file]: "at " + file + ".idx" }; return () => [p.name, o] }',
  )
  const { encoder, root } = await plan(path)
  const encodeAt = (file) => {
    const handle = new (class Handle {})()
    const externals = (value) => (value === handle ? { handle: 1 } : undefined)
    return encoder.encode({ run: root(handle, file) }, { externals, aliases: [['words', file]] })
  }
  expect(encodeAt('/a/words')).toEqual(encodeAt('/b/words'))
  const { run } = await receive(path, encodeAt('/a/words'), {
    externals: (name) => ({ name }),
    aliases: [['words', '/c/w']],
  })
  expect(run()).toEqual([{ handle: 1 }, { '/c/w': 'at /c/w.idx' }])
})

test('a call site is the nearest line of the job itself', async () => {
  const { root } = await plan(
    await bundle('const here = p.callSite()\nreturn [here, call(p.callSite)]', {
      top: "import call from 'caller'",
      files: { 'node_modules/caller/index.js': 'module.exports = (f) => f()' },
    }),
  )
  expect(root).toEqual([expect.stringMatching(/job\.ts:3$/), expect.stringMatching(/job\.ts:4$/)])
})

test("the frames of a function and of its copy are in the user's file", async () => {
  const path = await bundle('let n = 0\nconst fail = () => n++ + n++ + [].at(0).x\nreturn () => [fail()]')
  const job = new JobBundle(path)
  const encoder = await job.loadEncoder()
  const original = await encoder.definition.pipeline()
  const copy = (await job.loadDecoder()).decode(encoder.encode(original).bytes, {})
  const framesOf = async (run) => job.framesOf(await (async () => run())().catch((thrown) => thrown))
  const plain = await framesOf(await (await job.load()).pipeline())
  expect(plain).toEqual([
    expect.stringMatching(/at fail \(.*job\.ts:4:39\)$/),
    expect.stringMatching(/job\.ts:5:15$/),
  ])
  expect([await framesOf(original), await framesOf(copy)]).toEqual([plain, plain])
})

test('encoding leaves the variables as they were', async () => {
  const { original } = await travel('let n = 1; return () => n++')
  expect(original()).toBe(1)
})

test.each([
  ['job.ts', "import { defineJob } from 'mrpeer'; export default defineJob({ map() {} })"],
  ['job.cjs', "module.exports = require('mrpeer').defineJob({ map() {} })"],
  ['bare.ts', 'export default { pipeline() {} }'],
])('%s is bundled as a plain job', async (name, text) => {
  const path = await space.bundle(space.write(name, text))
  expect(readFileSync(path, 'utf8').startsWith(BUNDLE_HEADER)).toBe(true)
  await expect(new JobBundle(path).loadEncoder()).rejects.toThrow('definePipeline')
})

test('a pipeline may be CommonJS', async () => {
  const text = "const t = Math.random(); module.exports = require('mrpeer').definePipeline(() => () => t)"
  const path = await space.bundle(space.write('job.cjs', text))
  const { encoder, root } = await plan(path)
  expect((await receive(path, encoder.encode(root)))()).toBe(root())
})
