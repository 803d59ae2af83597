import { expect, test } from 'vitest'
import { Ledger } from './ledger.ts'
import { simulate } from './simulate.ts'

const BATCH = 50

test.each([1, 51, 101, 151])(`the election is safe and converges in ${BATCH} seeds from %i`, (first) => {
  for (let seed = first; seed < first + BATCH; seed++) simulate(seed, (world) => new Ledger(world))
})

test('a seed replays its history', () => {
  const [first, again, other] = [7, 7, 8].map((seed) => {
    const lines: string[] = []
    simulate(
      seed,
      (world) => new Ledger(world),
      (line) => lines.push(line),
    )
    return lines
  })
  expect(again).toEqual(first)
  expect(other).not.toEqual(first)
})
