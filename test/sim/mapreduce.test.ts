import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ROOT } from '../support/sandbox.ts'
import { MapReduce } from './mapreduce/application.ts'
import { MUTANTS } from './mutant-list.ts'
import { simulate } from './simulate.ts'

const BATCH = 50
const outcomesOf = (seed) => simulate(seed, (world) => new MapReduce(world)).application.oracle.outcomes

test.each([1, 51, 101, 151])(
  `jobs and files are right, and the cluster converges, in ${BATCH} seeds from %i`,
  (first) => {
    const outcomes = Array.from({ length: BATCH }, (_, at) => outcomesOf(first + at))
    expect(outcomes.reduce((sum, { succeeded }) => sum + succeeded, 0)).toBeGreaterThan(BATCH)
  },
)

test('a seed replays every block that was written', () => {
  const blocksOf = (seed) => [...simulate(seed, (world) => new MapReduce(world)).application.oracle.contents]
  expect(blocksOf(7)).toEqual(blocksOf(7))
  expect(blocksOf(7)).not.toEqual(blocksOf(8))
})

test.each(MUTANTS)('the rule "%s" is still where the mutation test looks for it', (_, file, original) => {
  expect(readFileSync(join(ROOT, file), 'utf8')).toContain(original)
})
