import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import {
  ByteWriter,
  decodeKey,
  decodeValue,
  encodeKey,
  encodeValue,
  prefixEnd,
} from '../../../jobs/codec/index.ts'
import { compareKeys, key, value } from '../arbitraries.ts'

const runs = { seed: 1, numRuns: 2000 }

function encoded(encode, thing) {
  const writer = new ByteWriter(1)
  encode(thing, writer)
  return writer.written()
}

/** Among other bytes, as it would lie in a buffer. */
function roundTrip(encode, decode, thing) {
  const bytes = Buffer.concat([Buffer.of(255), encoded(encode, thing), Buffer.of(255)])
  const decoded = decode(bytes, 1, bytes.length - 1)
  bytes.fill(7)
  return decoded
}

test('encoded keys compare as the keys do', () => {
  fc.assert(
    fc.property(key, key, key, (shared, a, b) => {
      for (const [x, y] of [
        [a, b],
        [
          [shared, a],
          [shared, b],
        ],
        [
          [a, shared],
          [b, shared],
        ],
      ]) {
        expect(Buffer.compare(encoded(encodeKey, x), encoded(encodeKey, y))).toBe(compareKeys(x, y))
      }
    }),
    runs,
  )
})

test('keys come back equal', () => {
  fc.assert(
    fc.property(key, (k) => compareKeys(roundTrip(encodeKey, decodeKey, k), k) === 0),
    runs,
  )
})

test('-0 is 0, and all NaNs are one key', () => {
  const otherNaN = new Float64Array(BigUint64Array.of(0xfff8_0000_0000_0123n).buffer)[0]
  expect(encoded(encodeKey, -0)).toEqual(encoded(encodeKey, 0))
  expect(encoded(encodeKey, otherNaN)).toEqual(encoded(encodeKey, Number.NaN))
})

test('the start of an array key is the shorter key', () => {
  fc.assert(
    fc.property(fc.array(key, { maxLength: 4 }), fc.nat(4), (list, count) => {
      const bytes = encoded(encodeKey, list)
      return bytes
        .subarray(0, prefixEnd(bytes, 0, bytes.length, count))
        .equals(encoded(encodeKey, list.slice(0, count)))
    }),
    runs,
  )
})

test('values arrive as they left', () => {
  fc.assert(
    fc.property(value, (v) => {
      expect(roundTrip(encodeValue, decodeValue, v)).toStrictEqual(v)
    }),
    runs,
  )
})

test('a RegExp match keeps its index, groups and indices, but not the text that was searched', () => {
  const match = /(?<word>b)(c)?/d.exec('ab')
  const copy = roundTrip(encodeValue, decodeValue, match)
  expect({ ...copy }).toEqual({ ...match, input: undefined })
  expect([copy.length, copy.index, copy.groups.word, copy.indices.groups.word]).toEqual([3, 1, 'b', [1, 2]])
  expect(roundTrip(encodeValue, decodeValue, 'abab'.match(/b/g))).toStrictEqual(['b', 'b'])
})

test('arrays, Maps, Sets, Dates and typed arrays keep their own properties', () => {
  const all = [
    [],
    [1],
    Array(500).fill(1),
    new Map([[1, 2]]),
    new Set([1]),
    new Date(1),
    new Int8Array(2),
    new Float64Array(500),
  ]
  for (const bare of all) {
    const v = Object.assign(bare, { unit: 'm', '-1': [2] })
    expect(isDeepStrictEqual(roundTrip(encodeValue, decodeValue, v), v)).toBe(true)
  }
  expect(roundTrip(encodeValue, decodeValue, Object.assign(Array(1), { unit: 'm' })).unit).toBe('m')
})

test('a field named __proto__ stays a field', () => {
  const object = JSON.parse('{"__proto__": {"polluted": true}}')
  expect(isDeepStrictEqual(roundTrip(encodeValue, decodeValue, object), object)).toBe(true)
})

test('what cannot be kept is refused by name', () => {
  class Point {}
  const cycle = []
  cycle.push(cycle)
  expect(() => encoded(encodeKey, undefined)).toThrow('A key cannot be undefined')
  expect(() => encoded(encodeKey, [{}])).toThrow('A key cannot contain an object')
  expect(() => encoded(encodeKey, new Date())).toThrow('an instance of Date')
  expect(() => encoded(encodeKey, cycle)).toThrow('contains itself')
  expect(() => encoded(encodeValue, { at: new Point() })).toThrow('an instance of Point')
  expect(() => encoded(encodeValue, [() => 1])).toThrow('a function')
  expect(() => encoded(encodeValue, cycle)).toThrow('contains itself')
})

test('damaged bytes decode or throw, and never hang or claim memory', () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 })
  const check = (encode, decode) => (thing, changes) => {
    const bytes = encoded(encode, thing)
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte
    try {
      decode(bytes, 0, bytes.length)
    } catch (error) {
      expect(error.message).not.toMatch(/allocation|call stack/)
    }
  }
  fc.assert(fc.property(key, damage, check(encodeKey, decodeKey)), runs)
  fc.assert(fc.property(value, damage, check(encodeValue, decodeValue)), runs)
})

test('every character but a surrogate is written as UTF-8', () => {
  const units = Array.from({ length: 2 ** 16 }, (_, unit) => String.fromCharCode(unit))
  const texts = units.filter((unit) => !/\p{Surrogate}/u.test(unit)).map((unit) => `a${unit}`)
  const writer = new ByteWriter()
  for (const text of texts) writer.writeText(text)
  expect(writer.written().equals(Buffer.from(texts.join('')))).toBe(true)
})
