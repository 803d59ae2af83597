import { expect, test } from 'vitest'
import { Namespace, unwrap } from '../../../storage/index.ts'
import { UPLOAD_LIFETIME_MS } from '../../../storage/repair/expiry.ts'
import { Repair } from '../../../storage/repair/repair.ts'
import { fileIn, member } from '../support.ts'

/** Owner e-1 is a job that holds X and Y. */
const [X, Y] = ['e-1-a', 'e-1-b']

function setUp(holdings) {
  const ns = new Namespace()
  ns.keep(unwrap(ns.apply({ type: 'open', request: 'job', era: 'e' })))
  ns.hold('e-1', [fileIn(X), fileIn(Y)])
  const repair = new Repair(ns)
  let sequence = 0
  const report = (peer, blocks, rest = {}) => {
    const copies = blocks.map((block) => [block, 'sound'])
    return repair.report(
      { peer, run: '1', sequence: ++sequence, complete: true, copies, leaving: false, ...rest },
      0,
    )
  }
  repair.locations.setMembers(Object.keys(holdings).map((id) => member(id)))
  for (const [peer, blocks] of Object.entries(holdings)) if (blocks) report(peer, blocks)
  return { ns, repair, report }
}

test('nothing is lost or remade before every live peer has reported', () => {
  const { repair, report } = setUp({ a: [X], b: [], c: null })
  expect(repair.isLost(fileIn(Y))).toBe(false)
  expect(repair.tick(0)).toEqual([])
  report('c', [X])
  expect(repair.isLost(fileIn(Y))).toBe(true)
  expect(repair.fewestCopies()).toBe(0)
  expect(repair.tick(1)).toEqual([{ type: 'copy', block: X, holders: ['a', 'c'], target: 'b' }])
  expect(repair.tick(2)).toEqual([])
})

test('a block awaits a copy until every peer or three have one, unless it is lost', () => {
  const { repair, report } = setUp({ a: [X], b: [] })
  expect(repair.isShortOfCopies()).toBe(true)
  report('b', [X])
  expect(repair.fewestCopies()).toBe(0)
  expect(repair.isShortOfCopies()).toBe(false)
})

test('a peer that never reports does not hold up repair for ever', () => {
  const { repair } = setUp({ a: [X], b: [], c: null })
  repair.tick(0)
  expect(repair.tick(10_000)).toMatchObject([{ block: X, target: 'b' }])
})

test('the block closest to being lost goes first, and a failed target is passed over', () => {
  const { repair } = setUp({ a: [X, Y], b: [X], c: [], d: [] })
  const orders = repair.tick(0)
  expect(orders.map(({ block }) => block)).toEqual([Y, X])
  repair.finished(orders[1], 'failed', 0)
  const [retry] = repair.tick(1)
  expect(retry.block).toBe(X)
  expect(retry.target).not.toBe(orders[1].target)
})

test('lost blocks do not starve the repair of others', () => {
  const lost = Array.from({ length: 1000 }, (_, i) => `e-1-${i}`)
  const { repair } = setUp({ gone: lost, a: [X], b: [] })
  repair.locations.setMembers([member('gone', { state: 'dead' }), member('a'), member('b')])
  expect(repair.tick(0)).toMatchObject([{ block: X, target: 'b' }])
})

test('a report after a gap is refused, a late one ignored, and one from an earlier run not believed', () => {
  const { repair, report } = setUp({ a: [X] })
  expect(report('a', [Y], { complete: false, sequence: 3 })).toBe(false)
  report('a', [], { sequence: 1 })
  expect(repair.locations.holders(X)).toHaveLength(1)
  repair.locations.setMembers([member('a', { run: '2' })])
  expect(repair.locations.holders(X)).toEqual([])
  expect(repair.isLost(fileIn(X))).toBe(false)
})

test('only the blocks of an owner known to be closed are collected', () => {
  const { ns, repair } = setUp({ a: [X, 'e-1-c', 'e-2-a', 'f-1-a'] })
  expect(repair.tick(0)).toEqual([])
  ns.close('e-1')
  expect(repair.tick(1)).toEqual([{ type: 'collect', peer: 'a', garbage: [X, 'e-1-c'], damaged: [] }])
})

test("a long upload's blocks are repaired, but not while their writer may be copying them", () => {
  const { repair, report } = setUp({ b: [], a: [] })
  report('a', ['e-1-c'], { complete: false })
  expect(repair.tick(0)).toEqual([])
  expect(repair.tick(20_000)).toMatchObject([{ block: 'e-1-c', target: 'b' }])
})

test('an upload expires a lifetime after its last renewal, and a job never', () => {
  const { ns, repair } = setUp({ a: [] })
  const owner = unwrap(ns.apply({ type: 'open', request: 'upload', era: 'e' }))
  repair.tick(0)
  repair.expiry.renew(owner, 10)
  expect(repair.tick(UPLOAD_LIFETIME_MS)).toEqual([])
  expect(repair.tick(UPLOAD_LIFETIME_MS + 10)).toEqual([{ type: 'expire', owner }])
})
