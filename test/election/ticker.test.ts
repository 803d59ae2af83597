import fc from 'fast-check'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { Clock } from '../../election/clock.ts'
import { TICK_MS } from '../../election/settings.ts'
import { Ticker } from '../../election/ticker.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

/** Sleeps whenever it may, as a cluster does, until a deadline comes. */
function awaitDeadline(deadlineMs) {
  const startMs = Date.now()
  const clock = new Clock(startMs)
  const seen = { clock, wakes: new Set(), reachedAtMs: undefined }
  const ticker = new Ticker((epochMs) => {
    clock.tick(epochMs)
    seen.wakes.add(Date.now())
    if (clock.reached(deadlineMs)) seen.reachedAtMs ??= Date.now() - startMs
    if (epochMs === Date.now() && !seen.isWakingEarly) ticker.skip(clock.spareTicks)
  })
  const wakeEarly = () => {
    seen.isWakingEarly = true
    ticker.wakeEarly()
    seen.isWakingEarly = false
  }
  return { seen, wakeEarly, stop: () => ticker.stop() }
}

test('sleeping moves no deadline, and each event meets the right time', () => {
  const gaps = fc.array(fc.integer({ min: 1, max: 400 }), { maxLength: 20 })
  const property = fc.property(fc.integer({ min: 1, max: 3000 }), gaps, (deadlineMs, gapsMs) => {
    const { seen, wakeEarly, stop } = awaitDeadline(deadlineMs)
    let passedMs = 0
    for (const gapMs of gapsMs) {
      vi.advanceTimersByTime(gapMs)
      passedMs += gapMs
      wakeEarly()
      expect(seen.clock.nowMs).toBe(passedMs - (passedMs % TICK_MS))
    }
    vi.advanceTimersByTime(3000)
    expect(seen.reachedAtMs).toBe(Math.ceil(deadlineMs / TICK_MS) * TICK_MS)
    stop()
  })
  fc.assert(property, { seed: 1 })
})

test('a peer with nothing due wakes for one tick in six', () => {
  const { seen } = awaitDeadline(60_000)
  vi.advanceTimersByTime(43 * TICK_MS)
  expect(seen.clock.nowMs).toBe(43 * TICK_MS)
  expect(seen.wakes.size).toBe(8)
})

test('a pause counts for no more than the sleep that it began in, and ends the sleeping', () => {
  const { seen } = awaitDeadline(60_000)
  vi.advanceTimersByTime(TICK_MS)
  vi.setSystemTime(Date.now() + 10_000)
  vi.advanceTimersToNextTimer()
  expect(seen.clock.nowMs).toBe(7 * TICK_MS)
  expect(seen.clock.spareTicks).toBe(0)
})
