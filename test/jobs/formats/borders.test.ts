import fc from 'fast-check'
import { expect, test } from 'vitest'
import { toJson } from '../../../jobs/formats/index.ts'
import { csv, fixed } from '../../../jobs/formats/spec.ts'
import { file, readAll, written } from './harness.ts'

/** Returns the unsplit read, having checked that every split size gives the same. */
async function readAtEverySize(input, content, encoding = 'utf-8') {
  const files = [file(content)]
  const whole = await readAll(input, files, { encoding })
  for (let splitBytes = 1; splitBytes <= files[0].size; splitBytes++) {
    for (const segmentBytes of [0, 7]) {
      const split = await readAll(input, files, { encoding, splitBytes, segmentBytes })
      expect(toJson(split), `splits of ${splitBytes}, segments of ${segmentBytes}`).toBe(toJson(whole))
    }
  }
  return whole
}

const utf16be = (text) => Buffer.from(text, 'utf16le').swap16()
// The bytes of these, side by side in UTF-16, hold an LF at an odd offset.
const FALSE_LF = '\u0a15\u0100\u0a15'

test.each([
  ['lines', 'lines', '\ufeffé\r\n\n😀\u2028x\r\nlonger than most splits\n\nend', [3, 7, 8, 18, 42, 43]],
  ['lines ended by CR', 'lines', 'a\rbé\r\rc\r', [0, 2, 6, 7]],
  ['UTF-16LE', 'lines', Buffer.from(`\ufeffa\r\n${FALSE_LF}\n\n😀`, 'utf16le'), [2, 8, 16, 18], 'utf-16le'],
  ['UTF-16BE', 'lines', utf16be(`a\n${FALSE_LF}\nb\n`), [0, 4, 12], 'utf-16be'],
  ['Shift JIS', 'lines', Buffer.of(0x83, 0x5c, 10, 0x93, 0xfa, 10), [0, 3], 'shift_jis'],
  ['bytes', 'bytes', Buffer.of(10, 255, 13, 10, 10, 0, 1), [0, 1, 4, 5]],
  ['a whole file', 'file', 'one\ntwo\n', [0]],
  ['JSON Lines', 'jsonl', '{"a":"é"}\r\n\n{bad\n[1]', [0, 13, 18]],
  ['fixed records', fixed(3), 'abc\n\n\nxyz', [0, 3, 6]],
  ['CSV', 'csv', '\ufeffa,b\r\n"1\r\n2,3\r\n",é\r\n\r\n5" x,"""\n"\r\n",",""', [8, 25, 37]],
  ['CSV under a title', 'csv', 'My list\n\na;b\n1;"\n"\n3\n4;5\n', [13, 19, 21]],
  ['CSV ended by CR', 'csv', 'a,b\r1,"x\ny"\r2,z\r', [4, 12]],
  ['CSV in UTF-16', 'csv', Buffer.from('\ufeffa\tb\n"\n"\t1\n2\t3', 'utf16le'), [10, 22], 'utf-16le'],
  ['CSV with no header', csv({ header: false }), '\ufeff1,"\n"\n2,3\n', [3, 9]],
  ['CSV cut without a scan', csv({ multiline: false }), 'sep=;\na;b\n"1";2\n3;4\n', [10, 16]],
  ['unscanned UTF-16', csv({ quotes: false, header: false }), utf16be('\ufeff",b\n1,2'), [2, 10], 'utf-16be'],
  ['pairs', 'pairs', written('pairs', [['a', 1], [2]]), [20, expect.any(Number)]],
])('no split size loses or repeats a record of %s', async (_, input, content, offsets, encoding) => {
  const whole = await readAtEverySize(input, content, encoding)
  expect(whole.map(({ offset }) => offset)).toEqual(offsets)
})

const textOf = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), maxLength })

test('random lines are those of a plain split', async () => {
  const texts = textOf(['a', 'é', '😀', '\u2028', '\n', '\r\n'], 12)
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      const expected = text.split(/\r?\n/)
      if (expected.at(-1) === '') expected.pop()
      expect((await readAtEverySize('lines', text)).map(({ record }) => record)).toEqual(expected)
    }),
    { seed: 1, numRuns: 25 },
  )
})

test('random CSV comes back as it was written', async () => {
  const field = textOf(['a', 'é', '"', ',', ';', ' ', '\n', '\r'], 4)
  const output = csv({ columns: ['x', 'y'], escapeFormulas: false })
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(field, field), { maxLength: 3 }), async (pairs) => {
      const whole = await readAtEverySize('csv', written(output, pairs))
      expect(whole.map(({ record }) => [record.x, record.y])).toEqual(pairs)
    }),
    { seed: 2, numRuns: 20 },
  )
})

test.each([
  ['lines', (text) => `${text.replaceAll('\n', ' ')}\n`, ''],
  ['bytes', (text) => `${text.replaceAll('\n', ' ')}\n`, ''],
  ['csv', (text) => `1,"${text}"\n`, 'a,b\n'],
])('%s records longer than a chunk survive', async (input, print, top) => {
  const lengths = [3, 40_000, 0, 1, 90_000, 2]
  const files = [file(top + lengths.map((length) => print('wörd\n'.repeat(length))).join(''))]
  const sizes = (entries) => entries.map(({ offset, record }) => [offset, (record.b ?? record).length])
  const whole = sizes(await readAll(input, files))
  expect(whole.map(([, size]) => size)).toEqual(lengths.map((length) => length * (input === 'bytes' ? 6 : 5)))
  for (const splitBytes of [50_001, 400_000]) {
    expect(sizes(await readAll(input, files, { splitBytes, segmentBytes: 70_001 }))).toEqual(whole)
  }
})
