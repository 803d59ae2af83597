// SEED=n RUNS=500 tries more pipelines.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { follow, SHAPES, START, USES } from './shapes.ts'
import { Model, pipelines } from './support.ts'

const { box, runFile } = pipelines()
const RUNS = Number(process.env.RUNS ?? 4)
let marks = 0

async function totalsOf(script) {
  const mark = box.path(`mark-${marks++}`)
  const params = { script: JSON.stringify({ ...script, mark }) }
  const report = await runFile(join(import.meta.dirname, 'shaped.ts'), {
    params,
    maxAttempts: 2,
    reducers: 2,
  })
  expect(report.error).toBeUndefined()
  expect(existsSync(mark)).toBe('killAt' in script)
  return report.returned
}

const modelOf = ({ instructions, ks }) =>
  Promise.all(ks.map((k) => follow(new Model(START), instructions, k)))

it('tells apart two closures of every shape', async () => {
  const script = { instructions: Object.keys(SHAPES).map((shape) => ['cache', shape]), ks: [1, 5] }
  expect(await totalsOf({ ...script, isTogether: true })).toEqual(await modelOf(script))
})

it(
  'gives what arrays would, side by side or one by one, and also when the planner is killed',
  async () => {
    const instruction = fc.tuple(
      fc.constantFrom(...Object.keys(USES)),
      fc.constantFrom(...Object.keys(SHAPES)),
    )
    const scripts = fc.record({
      instructions: fc.array(instruction, { minLength: 2, maxLength: 4 }),
      ks: fc.array(fc.integer({ min: 1, max: 7 }), { minLength: 2, maxLength: 3 }),
    })
    const property = fc.asyncProperty(scripts, fc.nat(), fc.boolean(), async (script, chance, isTogether) => {
      const expected = await modelOf(script)
      const killAt = 1 + (chance % expected.flat().length)
      expect(await totalsOf({ ...script, isTogether: true })).toEqual(expected)
      expect(await totalsOf({ ...script, isTogether: false })).toEqual(expected)
      expect(await totalsOf({ ...script, isTogether, killAt })).toEqual(expected)
    })
    await fc.assert(property, { seed: Number(process.env.SEED ?? 12), numRuns: RUNS })
  },
  120_000 + RUNS * 20_000,
)
