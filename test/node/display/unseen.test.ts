import fc from 'fast-check'
import { expect, test } from 'vitest'
import { safeName } from '../../../node/cli/terminal.ts'
import { renderListing } from '../../../node/cli/view/store.ts'
import { stretchesOfName, stretchesOfText } from '../../../node/display/unseen.ts'

const unseenOf = (stretches) => stretches.filter(({ isUnseen }) => isUnseen).map(({ text }) => text)

test.each([
  ['two  spaces.txt', ['  ']],
  [' edges ', [' ', ' ']],
  ['a\tb\nc', ['\t', '\n']],
  ['no\u00a0break', ['\u00a0']],
  ['zero\u200bwidth\ufeff', ['\u200b', '\ufeff']],
  ['photo\u202egnp.exe', ['\u202e']],
  ['\u2067a\u2069\u200f\u061c', ['\u2067', '\u2069', '\u200f', '\u061c']],
  ['jo\u200dined\ufe0f', ['\u200d', '\ufe0f']],
  ['\u3164\u2800\u{e0041}\ud800', ['\u3164', '\u2800', '\u{e0041}', '\ud800']],
])('%j has characters that a reader would miss', (name, unseen) => {
  expect(unseenOf(stretchesOfName(name))).toEqual(unseen)
})

test.each([
  'two spaces.txt',
  'דוח שנתי.txt',
  'نامه\u200cها',
  'क्\u200dष',
  'cafe\u0301',
  '👩🏽\u200d💻 ❤\ufe0f 1\ufe0f\u20e3',
  'C:\\dir',
])('%j is shown as it is', (name) => {
  expect(stretchesOfName(name)).toEqual([{ text: name, isUnseen: false }])
  expect(safeName(name)).toBe(name)
})

test('a text keeps its layout, and nothing else that is unseen', () => {
  expect(unseenOf(stretchesOfText('  at a\tb\r\nc\u202e\rd\n'))).toEqual(['\u202e', '\r'])
})

test('a name can be read back from what the command prints for it', () => {
  const unit = fc.constantFrom(...'au0 "\\/\t\n\x1b\x9b\u00a0\u200b\u200d\u202e\u{e0041}א😀', '\ud800')
  fc.assert(
    fc.property(fc.string({ unit }), (name) => {
      const shown = safeName(name)
      expect(shown.startsWith('"') ? JSON.parse(shown) : shown).toBe(name)
      expect(shown).not.toMatch(/^ | $|[\p{Cc}\u00a0\u200b\u202e\u{e0041}]/u)
    }),
  )
})

test('a listing quotes the paths that could be misread', () => {
  const paths = ['/two spaces', '/two  spaces', '/end ', '/dir /a', '/a\u202eb', '/a\\u202eb']
  const listing = renderListing(paths.map((path) => ({ path, kind: 'file', size: 1, copies: 3 })))
  expect(listing.split('\n').map((line) => line.slice(14))).toEqual([
    'PATH',
    '/two spaces',
    '"/two  spaces"',
    '"/end "',
    '"/dir /a"',
    '"/a\\u202eb"',
    '/a\\u202eb',
  ])
})
