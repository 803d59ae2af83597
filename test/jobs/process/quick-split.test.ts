import fc from 'fast-check'
import { expect, test } from 'vitest'
import { quickSplit } from '../../../jobs/process/quick-split.ts'

const split = quickSplit()
const own = String.prototype.split
const text = (maxLength) => fc.string({ unit: fc.constantFrom('a', ',', 'é', '😀', '\ud83d'), maxLength })

function outcome(method, subject, args) {
  try {
    return method.apply(subject, args)
  } catch (error) {
    return error
  }
}

test('strings split as the language says, by empty, long and overlapping separators too', () => {
  fc.assert(
    fc.property(text(40), text(3), (subject, separator) => {
      expect(split.call(subject, separator)).toStrictEqual(own.call(subject, separator))
    }),
    { seed: 1, numRuns: 3000 },
  )
})

test('any other subject, separator or limit gives the same result or the same error', () => {
  const odd = fc.constantFrom(undefined, null, 1, 2, -1, /(,)/, Object('a,b'), Symbol(), {
    [Symbol.split]: Array,
  })
  const value = fc.oneof(text(5), odd)
  fc.assert(
    fc.property(value, fc.array(value, { maxLength: 2 }), (subject, args) => {
      expect(outcome(split, subject, args)).toStrictEqual(outcome(own, subject, args))
    }),
    { seed: 2, numRuns: 3000 },
  )
})

test('it has the name and length of the method, and is no constructor either', () => {
  expect([split.name, split.length]).toEqual([own.name, own.length])
  expect(() => new split()).toThrow(TypeError)
})
