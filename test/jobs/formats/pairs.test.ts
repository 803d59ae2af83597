import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Decimal } from '../../../jobs/codec/index.ts'
import { BODY_BYTES, makePage, PAGE_BYTES } from '../../../jobs/formats/pairs/page.ts'
import { fixed } from '../../../jobs/formats/spec.ts'
import { file, inputError, readAll, records, written } from './harness.ts'

const typed = [
  [null, undefined],
  [[1, 'é', 2n], { when: new Date(0), seen: new Set([1]), by: new Map([['a', Float64Array.of(0.5)]]) }],
  [Uint8Array.of(0, 255), 'text'],
]
const sample = written(
  'pairs',
  Array.from({ length: 400 }, (_, index) => [index, 'x'.repeat(index % 200)]),
)

test('pairs come back as they left', async () => {
  expect(await records('pairs', written('pairs', typed))).toStrictEqual(typed)
  expect(await records('pairs', written('pairs', []))).toEqual([])
})

test('a file of version 1 opens whole', async () => {
  const keys = [5, -9100000000000000000n, 0n, 5n, 2n ** 70n, [1, -2n, ['a', 3n]]]
  const stored = readFileSync(new URL('pairs/version-1.pairs', import.meta.url))
  expect(await records('pairs', stored)).toStrictEqual(keys.map((key) => [key, [key]]))
})

test.each([
  [1, ['a', [1n]]],
  [2, [[1n], 1]],
  [2, [new Decimal('0.10000000000000000001'), 1]],
  [2, ['a', new Decimal('0.10000000000000000001')]],
  [2, ['a', Object.assign([1], { unit: 'm' })]],
])('version %i is written for %o, from its page on', async (version, pair) => {
  const pairs = [['long', 'x'.repeat(PAGE_BYTES)], pair]
  const bytes = written('pairs', pairs)
  expect([bytes[7], bytes[PAGE_BYTES + 7]]).toEqual([1, version])
  expect(await records('pairs', bytes)).toStrictEqual(pairs)
})

test('a record may end anywhere around the end of a page', async () => {
  for (let length = BODY_BYTES - 30; length < BODY_BYTES; length++) {
    const pairs = [
      ['a', 'x'.repeat(length)],
      ['b', 'y'.repeat(2 * BODY_BYTES - 11)],
      ['c', 1],
    ]
    for (const some of [pairs, pairs.slice(0, 1)]) {
      for (const splitBytes of [5000, PAGE_BYTES, 2 ** 20]) {
        expect(await records('pairs', written('pairs', some), { splitBytes })).toEqual(some)
      }
    }
  }
})

test('splits of any size agree, even where a value is itself a pairs file', async () => {
  const files = [file(written('pairs', [[0, sample], ...typed, [1, sample], ...typed]))]
  const offsets = async (options) => (await readAll('pairs', files, options)).map(({ offset }) => offset)
  const whole = await offsets({})
  expect(whole).toHaveLength(8)
  for (const splitBytes of [333, PAGE_BYTES - 1, PAGE_BYTES, PAGE_BYTES + 1, 3 * PAGE_BYTES]) {
    expect(await offsets({ splitBytes, segmentBytes: 1001 })).toEqual(whole)
  }
})

test.each(['lines', 'bytes', 'file', 'csv', 'jsonl', fixed(1)])(
  'reading pairs as %o is refused',
  async (input) => {
    for (const splitBytes of [3, 2 ** 20]) {
      await expect(records(input, written('pairs', []), { splitBytes })).rejects.toMatchObject(
        inputError(/input: 'pairs'/),
      )
    }
  },
)

test.each([
  ['text', 'a\tb\n', /not written with output: 'pairs'/],
  ['a later version', Buffer.from(sample).fill(3, 7, 8), /version 3/],
  ['a file cut at the end of a page', sample.subarray(0, PAGE_BYTES), /cut short/],
  ['parts joined together', Buffer.concat([sample, sample]), /joined with cat/],
  [
    'a missing page',
    Buffer.concat([sample.subarray(0, PAGE_BYTES), sample.subarray(2 * PAGE_BYTES)]),
    /out of place/,
  ],
])('%s is refused', async (_, content, message) => {
  for (const splitBytes of [1000, PAGE_BYTES, 2 ** 20]) {
    await expect(records('pairs', content, { splitBytes })).rejects.toMatchObject(inputError(message))
  }
})

test('any changed byte or lost tail is noticed', async () => {
  const damage = [
    fc.integer({ min: 1, max: sample.length - 1 }),
    fc.nat(255),
    fc.integer({ min: 2000, max: 60_000 }),
  ]
  await fc.assert(
    fc.asyncProperty(...damage, fc.boolean(), async (at, bits, splitBytes, cuts) => {
      const content = cuts
        ? sample.subarray(0, at)
        : Buffer.from(sample).fill(sample[at] ^ (bits || 1), at, at + 1)
      await expect(records('pairs', content, { splitBytes })).rejects.toMatchObject({ name: 'InputError' })
    }),
    { seed: 3, numRuns: 200 },
  )
})

test('nonsense under a right checksum gives records or an error, and ends', async () => {
  const body = written('pairs', typed).subarray(PAGE_BYTES - BODY_BYTES)
  const edits = fc.array(fc.tuple(fc.nat(body.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 })
  await fc.assert(
    fc.asyncProperty(edits, async (changes) => {
      const changed = Buffer.from(body)
      for (const [at, byte] of changes) changed[at] = byte
      await readAll('pairs', [file(makePage(0, changed, 0))]).then(
        (entries) => expect(entries.length).toBeLessThanOrEqual(body.length / 8),
        (error) => expect(error.name).toBe('InputError'),
      )
    }),
    { seed: 4, numRuns: 500 },
  )
})
