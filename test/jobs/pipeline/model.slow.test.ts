import { join } from 'node:path'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { testPipeline } from '../../../jobs/testing.ts'
import { follow, INSTRUCTIONS, seedPairs } from './script.ts'
import scripted from './scripted.ts'
import { Model, pipelines } from './support.ts'

const { runFile, read } = pipelines()
const text = JSON.stringify

it('gives what arrays would, however the operations are put together', async () => {
  const instruction = fc.tuple(fc.constantFrom(...Object.keys(INSTRUCTIONS)), fc.nat(1), fc.nat(9))
  const scripts = fc.array(instruction, { minLength: 3, maxLength: 7 })
  // With the least memory nothing is small enough to be broadcast.
  const options = fc.record({
    reducers: fc.integer({ min: 1, max: 3 }),
    memoryBytes: fc.constantFrom(1024, 2 ** 24),
  })
  const property = fc.asyncProperty(scripts, options, async (script, chosen) => {
    const made = follow(script, [new Model(seedPairs(30, 3)), new Model(seedPairs(9, 5))])
    fc.pre(made.every(({ items }) => items.length < 3000))
    const report = await runFile(join(import.meta.dirname, 'scripted.ts'), {
      ...chosen,
      params: { script: text(script) },
    })
    expect(report.error).toBeUndefined()
    expect(report.returned).toEqual(made.slice(-3).map(({ items }) => items.length))
    const pairs = []
    for await (const pair of read(report.output)) pairs.push(text(pair))
    expect(pairs.sort()).toEqual(
      made
        .at(-1)
        .items.map((item) => text(item))
        .sort(),
    )
    const tested = await testPipeline(scripted, [], { params: { script: text(script) } })
    expect([tested.returned, tested.items.map((item) => text(item)).sort()]).toEqual([report.returned, pairs])
  })
  await fc.assert(property, { seed: Number(process.env.SEED ?? 8), numRuns: Number(process.env.RUNS ?? 24) })
})
