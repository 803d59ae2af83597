import { expect, it } from 'vitest'
import { describeInputs } from '../../../node/display/step-inputs.ts'

const files = (names, count) => ({ names, count, bytes: 2048 })

it.each([
  [{}, ''],
  [{ files: files(['a'], 1) }, 'reads <a> (2.0 KiB)'],
  [{ files: files([], 1) }, 'reads 1 file (2.0 KiB)'],
  [{ files: files([], 100_000) }, 'reads 100,000 files (2.0 KiB)'],
  [{ files: files(['a', 'b'], 100_000), parents: [3] }, 'reads <a>, <b> and 99,998 more (2.0 KiB), <3>'],
  [{ parents: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] }, 'reads <1>, <2>, <3>, <4>, <5>, <6>, <7>, <8> and 2 more'],
])('%j is put as "%s"', (step, words) => {
  const textOf = (phrase) => (typeof phrase === 'string' ? phrase : `<${phrase.file ?? phrase.step}>`)
  expect(describeInputs(step).map(textOf).join('')).toBe(words)
})
