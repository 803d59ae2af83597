import fc from 'fast-check'
import { expect, test } from 'vitest'
import { foldLoops } from '../../../node/display/loops.ts'
import { outlineOf } from '../../../node/display/outline.ts'

/** A step for each letter, which stands for its line. */
const stepsOf = (letters) =>
  [...letters].map((letter, at) => ({
    number: at + 1,
    name: letter === 'k' ? 'keep' : 'count',
    source: letter,
    state: 'done',
    startedAt: 10 * at,
    durationMs: 10,
  }))

const shapeOf = (steps) =>
  foldLoops(steps)
    .map((item) => (item.rounds ? `(${item.rounds.map(shapeOf).join(' ')})` : item.source))
    .join('')

const shown = (steps, wanted) => outlineOf(steps, 0, wanted).flatMap(({ step }) => step?.number ?? [])

test.each([
  ['no loop', 'abcdef', 'abcdef'],
  ['the sides of two joins', 'aabccd', 'aabccd'],
  ['a loop', 'xabababy', 'x(ab ab ab)y'],
  ['an unfinished round', 'abcabcabca', '(abc abc abc a)'],
  ['a step of the first round only', 'axbabab', '(axb ab ab)'],
  ['a join in each round', 'aabaabaab', '(aab aab aab)'],
  ['two loops', 'aaaaabbbbb', '(a a a a a)(b b b b b)'],
  ['a helper on both sides of a loop', 'haaaaah', 'h(a a a a a)h'],
  ['inner loops of unequal length', 'aaaaabaaaaaabaab', '((a a a a a)b (a a a a a a)b aab)'],
  ['an outer loop of two rounds', 'baaaaabaaaaa', '(b(a a a a a) b(a a a a a))'],
  ['a rare branch', 'axaxaaaa', '(ax ax a a a a)'],
  ["the planner's own steps", 'aakaakaak', '(a ak a ak a ak)'],
])('%s', (_, letters, shape) => {
  expect(shapeOf(stepsOf(letters))).toBe(shape)
})

test('whatever the steps, each is in one row, and can be shown', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...'abcdk'), { maxLength: 40 }), (letters) => {
      const steps = stepsOf(letters)
      for (const { number } of steps) {
        expect(outlineOf(steps, 0, [number]).flatMap((row) => row.steps)).toEqual(steps)
        expect(shown(steps, [number])).toContain(number)
      }
    }),
    { numRuns: 50 },
  )
})

test('10,000 steps open at the round with the slowest step, or with the one that failed', () => {
  const steps = stepsOf('ab'.repeat(5000))
  steps[6001].durationMs = 500
  expect(outlineOf(steps, 0)).toMatchObject([
    { kind: 'loop', round: 3000 },
    { isSlowest: false },
    { isSlowest: true, inAll: { count: 5000, ms: 50_490 } },
    { kind: 'later', rounds: 1999 },
  ])
  steps[9998].state = 'failed'
  expect(shown(steps)).toEqual([9999, 10_000])
})
