import { expect, test } from 'vitest'
import { compareSeeds } from './random/compare.ts'

const SEEDS_PER_TEST = 25
const FIRST_SEEDS = Array.from({ length: 200 / SEEDS_PER_TEST }, (_, index) => index * SEEDS_PER_TEST)

// `npm run sql:random -- --from SEED --seeds 1` replays one.
test.each(FIRST_SEEDS)('random queries from seed %i give the rows that one DuckDB does', async (first) => {
  const outcomes = []
  for await (const outcome of compareSeeds(first, SEEDS_PER_TEST)) outcomes.push(outcome)
  expect(outcomes.flatMap(({ disagreement }) => disagreement ?? []).join('\n\n')).toBe('')
  // Agreement proves little if the queries give nothing, or run whole in one task.
  expect(outcomes.filter(({ rows, tasks }) => rows > 0 && tasks > 1).length).toBeGreaterThan(
    SEEDS_PER_TEST / 2,
  )
})
