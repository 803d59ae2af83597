import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { MapReduceWithGuests } from './mapreduce/guests.ts'
import { simulate } from './simulate.ts'

const SEEDS = 15

test(`jobs and pipelines are right with guests that come and go, in ${SEEDS} seeds`, async () => {
  const seen = {
    succeeded: 0,
    guestTasksDone: 0,
    guestTasksLost: 0,
    guestAttemptsAdopted: 0,
  }
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { oracle } = simulate(seed, (world) => new MapReduceWithGuests(world)).application
    for (const event in seen) seen[event] += oracle.tally[event] ?? oracle.outcomes[event]
    await setImmediate()
  }
  expect(seen.succeeded).toBeGreaterThan(SEEDS)
  expect(Object.keys(seen).filter((event) => seen[event] === 0)).toEqual([])
})
