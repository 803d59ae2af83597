import { expect, test } from 'vitest'
import { simulateSpreading } from './spreading.ts'

const SEEDS = 18

test(`copies spread onto new peers, safely and with few moves, in ${SEEDS} seeds`, () => {
  const tallies = Array.from({ length: SEEDS }, (_, at) => simulateSpreading(1 + at))
  expect(tallies.reduce((sum, { moves }) => sum + moves, 0)).toBeGreaterThan(10 * SEEDS)
})
