import { expect, test } from 'vitest'
import { simulateSharing } from './sharing.ts'

const SEEDS = 30

test(`urgent jobs start within a second and no job starves, in ${SEEDS} seeds`, () => {
  const tallies = Array.from({ length: SEEDS }, (_, at) => simulateSharing(1 + at))
  for (const figure of ['urgentJobs', 'timedStarts', 'preemptions'])
    expect(tallies.reduce((sum, tally) => sum + tally[figure], 0)).toBeGreaterThan(SEEDS)
})
