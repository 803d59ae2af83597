import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest'
import { LogClock } from '../../scheduler/history/clock.ts'

const MINUTE = 60_000
const START = Date.UTC(2030, 0, 1)

beforeEach(() => vi.useFakeTimers({ now: START, toFake: ['Date', 'performance'] }))
afterEach(() => vi.useRealTimers())

/** A master that takes over 20 s after the last entry of a running job, and whose clock is `aheadMs` ahead. */
function successor(aheadMs) {
  const logged = { latestMs: START, hasRunningJob: true, leadOf: () => -aheadMs }
  vi.setSystemTime(START + 20_000 + aheadMs)
  return { logged, clock: new LogClock(logged, 'self') }
}

describe.each([5 * MINUTE, -5 * MINUTE])('under a master whose clock is %i ms ahead', (aheadMs) => {
  it("the log's clock goes on from the last master's, and slowly nears this one's", () => {
    const { clock } = successor(aheadMs)
    expect(clock.now()).toBe(START + 20_000)
    vi.advanceTimersByTime(10_000)
    expect(clock.now()).toBe(START + 30_000 + 100 * Math.sign(aheadMs))
    vi.advanceTimersByTime(500 * MINUTE)
    expect(clock.now()).toBe(Date.now())
  })

  it('it is set once no job runs, but never back past an entry', () => {
    const { clock, logged } = successor(aheadMs)
    Object.assign(logged, { latestMs: clock.now(), hasRunningJob: false })
    expect(clock.now()).toBe(Math.max(Date.now(), logged.latestMs))
    vi.advanceTimersByTime(5 * MINUTE)
    expect(clock.now()).toBe(Date.now())
  })

  it('a step of that clock adds nothing to a running job', () => {
    const { clock } = successor(0)
    vi.setSystemTime(Date.now() + aheadMs)
    expect(clock.now()).toBe(START + 20_000)
  })
})

it('does not carry on a clock that was a day off', () => {
  expect(successor(-24 * 60 * MINUTE).clock.now()).toBe(Date.now())
})

it('takes a late message for no difference of clocks', () => {
  const { clock } = successor(0)
  for (const delayMs of [3000, 2, 1500]) {
    clock.compare('same', Date.now() - delayMs)
    clock.compare('ahead', Date.now() - delayMs + MINUTE)
  }
  expect(clock.unloggedLeads(['same', 'ahead', 'silent'])).toEqual([['ahead', 2 - MINUTE]])
})

it("finds a voter's lead among the reports of 2,000 peers", () => {
  const { clock } = successor(0)
  for (let round = 0; round < 2; round++) {
    for (let peer = 0; peer < 2000; peer++) clock.compare(`p${peer}`, Date.now() + MINUTE)
  }
  expect(clock.unloggedLeads(['p0'])).toEqual([['p0', -MINUTE]])
})
