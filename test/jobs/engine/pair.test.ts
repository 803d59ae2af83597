// The routines that work on four bytes at a time, each against a plain model.

import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ByteWriter, decodeValue, viewOf } from '../../../jobs/codec/index.ts'
import { writeText } from '../../../jobs/engine/output/text.ts'
import { areEqual, compareBytes, hashBytes, Pair, PairEncoder } from '../../../jobs/engine/shuffle/pair.ts'

const SEEDED = { seed: 5, numRuns: 2000 }
const fewBytes = fc.uint8Array({ min: 0, max: 1, maxLength: 14, size: 'max' })
/** A view, a start and an end, with other bytes on both sides. */
const padded = (bytes) => [viewOf(Buffer.of(0xff, ...bytes, 0xfe)), 1, bytes.length + 1] as const

function asText(key, value) {
  const out = new ByteWriter(1)
  writeText(new PairEncoder().encode(key, value), out)
  return out.written().toString()
}

test('keys compare as their bytes do', () => {
  fc.assert(
    fc.property(fewBytes, fewBytes, fc.nat(), (a, other, at) => {
      const changed = a.map((byte, i) => (i === at % a.length ? byte ^ 1 : byte))
      for (const b of [a, other, changed]) {
        expect(areEqual(...padded(a), ...padded(b))).toBe(Buffer.compare(a, b) === 0)
        expect(Math.sign(compareBytes(...padded(a), ...padded(b)))).toBe(Buffer.compare(a, b))
      }
    }),
    SEEDED,
  )
})

test('the hash that decides partitions stays as it was released', () => {
  const hashes = Array.from({ length: 10 }, (_, length) =>
    hashBytes(...padded(Buffer.from('\xf0bcd\xe9fg\x80i'.slice(0, length), 'latin1'))),
  )
  expect(hashes).toEqual([
    0, 530528316, 1054429836, 1246422228, -1166479781, -1468184080, -846241403, -2035266593, 377178130,
    -1604426654,
  ])
})

test('a range of any length is copied exactly', () => {
  for (let length = 0; length < 300; length++) {
    const bytes = Buffer.from(Array.from({ length }, (_, i) => i + 1))
    const writer = new ByteWriter(1)
    writer.writeByte(0)
    writer.writeRange(...padded(bytes))
    expect(writer.written()).toEqual(Buffer.of(0, ...bytes))
  }
})

test('text output prints whole numbers as String does', () => {
  const powers = [2, 10].flatMap((base) => Array.from({ length: 34 }, (_, power) => base ** power))
  for (const number of powers.flatMap((power) => [power - 1, power, power + 1])) {
    expect(asText('k', number)).toBe(`k\t${number}\n`)
  }
})

test('text output copies a key of any length, and finds a line break anywhere in it', () => {
  for (let length = 0; length <= 32; length++) {
    const key = 'abcdefghijklmnopqrstuvwxyzABCDEF'.slice(0, length)
    expect(asText(key, undefined)).toBe(`${key}\n`)
    for (let at = 0; at <= length; at++) {
      const inserted = (character) => key.slice(0, at) + character + key.slice(at)
      expect(asText(inserted('\u0161'), undefined)).toBe(`${inserted('\u0161')}\n`)
      expect(() => asText(inserted('\n'), undefined)).toThrow('a line break')
    }
  }
})

test('a pair reads a whole number as the codec does, and refuses the same bytes', () => {
  const outcome = (read) => {
    try {
      return read()
    } catch (error) {
      return error.message
    }
  }
  const { bytes: encoded, keyEnd } = new PairEncoder().encode(null, 1)
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 7 }), (body) => {
      const bytes = Buffer.of(encoded[keyEnd], ...body)
      const pair = new Pair().point({ bytes, view: viewOf(bytes) }, 0, 0, bytes.length)
      expect(outcome(() => pair.value())).toBe(outcome(() => decodeValue(bytes, 0, bytes.length)))
    }),
    SEEDED,
  )
})
