import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { NameIndex } from '../../../storage/namespace/name-index.ts'
import { Folder } from '../../../storage/namespace/tree.ts'

const FILE = { size: 1, extents: [] }
const FIRST = { from: '', search: '', limit: 3 }
const namesOf = ({ items }) => items.map(([name]) => name)

function folderOf(names) {
  const folder = new Folder()
  for (const name of names) folder.attach([name], FILE)
  return folder
}

test('the pages of a folder are its entries, however it has changed between them', () => {
  const name = fc.string({ unit: fc.constantFrom(...'abB'), minLength: 1, maxLength: 3 })
  const change = fc.tuple(name, fc.constantFrom('x', 'y'))
  const round = fc.tuple(fc.array(change, { maxLength: 12 }), fc.constantFrom('', 'b', 'Ab'))
  fc.assert(
    fc.property(fc.array(round), (rounds) => {
      const folder = new Folder()
      for (const [paths, search] of rounds) {
        for (const path of paths) if (!folder.detach(path)) folder.attach(path, FILE)
        const pages = [folder.page({ ...FIRST, search })]
        while (pages.at(-1).next) pages.push(folder.page({ ...FIRST, search, from: pages.at(-1).next }))
        const matches = folder.entries().filter(([name]) => name.toLowerCase().includes(search.toLowerCase()))
        expect(pages.flatMap(namesOf)).toEqual(matches.map(([name]) => name))
        for (const [at, { previous }] of pages.slice(1).entries())
          expect(folder.page({ ...FIRST, search, from: previous })).toEqual(pages[at])
      }
    }),
  )
})

test('a page stays put as files come and go before it, and one past the end is the last', () => {
  const folder = folderOf('bcdefgh')
  const second = { ...FIRST, from: folder.page(FIRST).next }
  folder.attach(['a'], FILE)
  expect(namesOf(folder.page(second))).toEqual(['e', 'f', 'g'])
  expect(folder.page(second)).toMatchObject({ offset: 4, total: 8 })
  for (const name of 'efgh') folder.detach([name])
  expect(namesOf(folder.page(second))).toEqual(['b', 'c', 'd'])
})

test('a search finds an accent however it is encoded', () => {
  const folder = folderOf(['cafe\u0301', 'CAF\u00c9 2', 'cafe'])
  expect(folder.page({ ...FIRST, search: 'f\u00e9' }).total).toBe(2)
})

test('a folder of 100,000 files is read once, and then only where it has changed', () => {
  const children = new Map(Array.from({ length: 100_000 }, (_, at) => [`f${(at * 7919) % 100_000}`, FILE]))
  const index = new NameIndex(children)
  index.page(FIRST)
  const [keys, has] = [vi.spyOn(children, 'keys'), vi.spyOn(children, 'has')]
  expect(index.page({ ...FIRST, from: 'f5' }).items).toEqual(['f5', 'f50', 'f500'])
  children.set('f5!', FILE)
  index.noteChange('f5!')
  expect(index.page({ ...FIRST, from: 'f5' }).items).toEqual(['f5', 'f5!', 'f50'])
  expect(index.page({ ...FIRST, search: '9999' }).total).toBe(19)
  expect(keys).not.toHaveBeenCalled()
  expect(has.mock.calls).toEqual([['f5!']])
})
