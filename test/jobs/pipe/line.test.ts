import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ByteWriter } from '../../../jobs/codec/index.ts'
import { PairEncoder } from '../../../jobs/engine/shuffle/pair.ts'
import { LineParser, writeLine } from '../../../jobs/pipe/line.ts'
import { SortedLines } from '../../../jobs/pipe/sorted-lines.ts'
import { compareKeys, key, value } from '../arbitraries.ts'

const RUNS = { seed: 1, numRuns: 1000 }
/** The bytes on each side of the two escapes. */
const edge = fc
  .array(fc.constantFrom(9, 10, 32, 33, 34, 125, 126, 127), { maxLength: 3 })
  .map((list) => Uint8Array.from(list))
const anyKey = fc.oneof(key, edge)
const arrayKey = fc.array(anyKey, { minLength: 1, maxLength: 3 })

function lineOf(key, value, groupBy) {
  const out = new ByteWriter()
  writeLine(new PairEncoder().encode(key, value), groupBy, out)
  return out.written().toString('latin1')
}

const parse = (line, groupBy) => new LineParser(groupBy).parse(Buffer.from(line), 0, line.length)

test.each([
  [undefined, anyKey, /^[!-~]+\t[!-~]*\n$/],
  [1, arrayKey, /^[!-~]+\t[!-~]*\t[!-~]*\n$/],
])('with groupBy %s, lines are printable, sort as their keys, and read back', (groupBy, keys, shape) => {
  const property = fc.property(keys, keys, value, (a, b, v) => {
    const [line, other] = [lineOf(a, v, groupBy), lineOf(b, undefined, groupBy)]
    expect(line).toMatch(shape)
    const order = compareKeys(a, b)
    if (order !== 0) expect(line < other).toBe(order < 0)
    const pair = parse(line.slice(0, -1), groupBy)
    expect(compareKeys(pair.key(), a)).toBe(0)
    expect(pair.value()).toEqual(v)
  })
  fc.assert(property, RUNS)
})

test('the first field is the group', () => {
  const groupOf = (key) => lineOf(key, 1, 1).split('\t')[0]
  const property = fc.property(anyKey, anyKey, (group, rest) => groupOf([group, rest]) === groupOf([group]))
  fc.assert(property, RUNS)
})

test('the layout is version 1', () => {
  expect(lineOf(['a b', 'é'], 2, 1)).toBe('@1!09!07a!20b!00\t!07~c3~a9!00\t!05!02\n')
})

test('bigint keys are read as the first release wrote them, but not mixed with those of today', () => {
  function keysOf(text) {
    const attempt = { job: {}, tick() {}, abort: (error) => expect.fail(error.message) }
    const lines = new SortedLines([Buffer.from(text)].values(), attempt)
    return [lines.next().key(), lines.next().key()]
  }
  const old = '@1!06!00!00!00!01!05\t\n'
  expect(keysOf(lineOf(7) + old)).toEqual([7, 5n])
  expect(keysOf(lineOf(5n) + lineOf(7))).toEqual([5n, 7])
  expect(() => keysOf(lineOf(5n) + old)).toThrow('Line 2 of stdin has the key 5n from another version')
})

test.each([
  'word\t1',
  '@2!07a\t',
  '@1\t',
  '@1!07a',
  '@1!07a\t\t',
  '@1!07a b\t',
  '@1!07a\t!0',
  '@1!zz\t',
  '@1!07a\t!04a',
])('%j is not a pair', (line) => expect(parse(line)).toBeUndefined())
