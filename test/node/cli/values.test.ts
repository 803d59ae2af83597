import { expect, test } from 'vitest'
import {
  addresses,
  duration,
  integer,
  mapNumbers,
  param,
  pastTime,
  size,
} from '../../../node/cli/grammar/values.ts'

test.each([
  [size, '1', 1],
  [size, '100b', 100],
  [size, '64m', 64 * 2 ** 20],
  [size, '64MB', 64 * 2 ** 20],
  [size, '1.5GiB', 1.5 * 2 ** 30],
  [duration, '500ms', 500],
  [duration, '1.5m', 90_000],
  [pastTime, '2026-05-01', new Date(2026, 4, 1).getTime()],
  [pastTime, '2026-05-01 22:30', new Date(2026, 4, 1, 22, 30).getTime()],
  [pastTime, '2026-05-01T22:30:00.5+02:00', Date.UTC(2026, 4, 1, 20, 30, 0, 500)],
  [pastTime, '1777674600000', 1777674600000],
  [integer(), '-3', -3],
  [integer(0), '0', 0],
  [mapNumbers, '4,0,3-5', [0, 3, 4, 5]],
  [param, 'pattern=a=b', { pattern: 'a=b' }],
  [addresses, 'a:1, [::1]:2', ['a:1', '[::1]:2']],
])('%o reads "%s"', (parse, text, value) => expect(parse(text)).toEqual(value))

test.each([
  [size, ['', '0', '-1', '1.5', '1e3', '0x10', '64 m', '64x', 'm', '99999999t']],
  [duration, ['', '30', '0s', '-1s', '1w', '25d', '9999h']],
  [integer(1, 9), ['', '0', '10', '1.0', '1x', ' 1', '1e0']],
  [mapNumbers, ['', '1,', '5-3', '-1', '0-99999999999', 'a']],
  [pastTime, ['', '12', '1w', 'May', '2026-02-30', '2026-05-01 25:00', '1/5/2026']],
  [param, ['', 'name', '=value']],
  [addresses, ['', 'a', 'a:1,']],
])('%o refuses %j', (parse, texts) => {
  for (const text of texts) expect(() => parse(text), text).toThrow('Expected')
})

test('any name may be a parameter', () => {
  expect(Object.entries(param('a=2', param('__proto__=1')))).toEqual([
    ['__proto__', '1'],
    ['a', '2'],
  ])
})
