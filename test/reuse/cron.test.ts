import { expect, test } from 'vitest'
import { checkCron, MOST_OVERDUE, nextTime } from '../../scheduler/standing/cron.ts'

const HOUR_MS = 3_600_000
const HOURLY = { cron: '0 * * * *', timeZone: 'UTC' }

test('times that have passed are run in order, unless too many have', () => {
  expect(nextTime(HOURLY, 0, 0)).toEqual({ time: HOUR_MS, followsGap: false })
  expect(nextTime(HOURLY, 0, 50.5 * HOUR_MS)).toEqual({ time: HOUR_MS, followsGap: false })
  expect(nextTime(HOURLY, 0, 1000.5 * HOUR_MS)).toEqual({
    time: (1001 - MOST_OVERDUE) * HOUR_MS,
    followsGap: true,
  })
})

test.each([
  ['2027-03-27', ['2027-03-27T01:30', '2027-03-28T01:00', '2027-03-29T00:30']],
  ['2027-10-30', ['2027-10-30T00:30', '2027-10-31T00:30', '2027-11-01T01:30']],
])('a daily time comes once a day while the clocks change, from %s', (day, expected) => {
  let reachedMs = Date.parse(day)
  const times = expected.map(() => {
    reachedMs = nextTime({ cron: '30 2 * * *', timeZone: 'Europe/Berlin' }, reachedMs, 0).time
    return new Date(reachedMs).toISOString().slice(0, 16)
  })
  expect(times).toEqual(expected)
})

test.each(['daily', '61 * * * *', '0 0 30 2 *', '* * *'])('%s is refused', (cron) => {
  expect(() => checkCron({ cron, timeZone: 'UTC' })).toThrow(/^--schedule .* as in '30 2 \* \* \*'$/)
})
