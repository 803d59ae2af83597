import { expect, test } from 'vitest'
import { formatAddress, parseAddress } from '../../../node/net/address.ts'

test.each([
  ['10.0.0.5:7400', '10.0.0.5', 7400],
  ['[::1]:0', '::1', 0],
  ['node-1.example.org:65535', 'node-1.example.org', 65535],
])('%s is an address', (text, host, port) => {
  expect(parseAddress(text)).toEqual({ host, port })
  expect(formatAddress({ host, port })).toBe(text)
})

test.each([
  '',
  'alpha',
  ':7400',
  '::1:7400',
  '[x]:1',
  'a:65536',
  'a:-1',
  '300.1.1.1:1',
  'a/tcp/1:2',
  'a b:1',
])('"%s" is not', (text) =>
  expect(() => parseAddress(text)).toThrow(expect.objectContaining({ code: 'USAGE' })),
)
