import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { ROOT } from '../support/sandbox.ts'
import { MapReduce } from './mapreduce/application.ts'
import { MUTANTS } from './mutant-list.ts'
import { simulate } from './simulate.ts'

const SEEDS = 90
const run = (seed) => simulate(seed, (world) => new MapReduce(world)).application

test(`jobs, pipelines and files are right, and the cluster converges, in ${SEEDS} seeds`, async () => {
  const tally = { succeeded: 0, preempted: 0 }
  const rareEvents = []
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { oracle, referees } = run(seed)
    tally.succeeded += oracle.outcomes.succeeded
    for (const { preempted } of referees) tally.preempted += preempted.size
    rareEvents.push(oracle.tally)
    // The runner's own messages need a turn.
    await setImmediate()
  }
  expect(tally.succeeded).toBeGreaterThan(SEEDS)
  expect(tally.preempted).toBeGreaterThan(SEEDS / 5)
  expect(Object.keys(rareEvents[0]).filter((event) => !rareEvents.some((seen) => seen[event] > 0))).toEqual(
    [],
  )
})

test('a seed replays every block that was written', () => {
  const blocksOf = (seed) => [...run(seed).oracle.contents]
  expect(blocksOf(7)).toEqual(blocksOf(7))
  expect(blocksOf(7)).not.toEqual(blocksOf(8))
})

test.each(MUTANTS)('the rule "%s" is still where the mutation test looks for it', (_, file, original) => {
  expect(readFileSync(join(ROOT, file), 'utf8')).toContain(original)
})
