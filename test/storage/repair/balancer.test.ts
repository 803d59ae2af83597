import { expect, test } from 'vitest'
import { Inventory } from '../../../storage/blocks/inventory.ts'
import { BLOCK_BYTES, Namespace, unwrap } from '../../../storage/index.ts'
import { Repair, STEADY_MS } from '../../../storage/repair/repair.ts'
import { fileIn, member } from '../support.ts'

const TICK_MS = 200

/** Peers a, b and c hold every block, and the others none. Orders are carried out in the tick that gives them. */
class Rig {
  ns = new Namespace()
  nowMs = 0
  /** Each copy that was ordered, with its time. */
  copies = []
  /** An order that this refuses is answered as `failed`. One that it holds is never answered. */
  fate = (_order) => 'done'
  mayTrim = true

  constructor(members, { blocks = 12, bytesOf = (_) => BLOCK_BYTES } = {}) {
    this.members = members.map((each) => (typeof each === 'string' ? member(each) : each))
    this.disks = Object.fromEntries(this.members.map(({ id }) => [id, new Inventory(id, '1')]))
    this.bytes = new Map(Array.from({ length: blocks }, (_, at) => [`e-1-${at}`, bytesOf(at)]))
    for (const [block, bytes] of this.bytes) for (const id of 'abc') this.disks[id].set(block, 'sound', bytes)
    this.owner = unwrap(this.ns.apply({ type: 'open', request: 'upload', era: 'e' }))
    this.ns.keep(this.owner)
    const files = [...this.bytes.keys()].map((block) => [block, fileIn(block)])
    unwrap(this.ns.publish(this.owner, '/files', files))
    this.elect()
  }

  static atRest(...args) {
    const rig = new Rig(...args)
    rig.ns.close(rig.owner)
    return rig
  }

  counts = () => Object.values(this.disks).map((disk) => disk.blocks().length)
  moves = () => this.copies.filter(({ isMove }) => isMove)

  elect() {
    this.repair = new Repair(this.ns)
    this.repair.locations.setMembers(this.members)
    for (const disk of Object.values(this.disks)) this.repair.report(disk.nextReport(true), this.nowMs)
  }

  runFor(durationMs) {
    for (const endMs = this.nowMs + durationMs; this.nowMs < endMs; this.nowMs += TICK_MS)
      this.follow(this.repair.tick(this.nowMs))
    return this
  }

  follow(orders) {
    for (const order of orders) {
      const fate = this.fate(order)
      if (order.type === 'copy') this.copies.push({ ...order, atMs: this.nowMs })
      if (fate === 'done' && order.type === 'copy') this.set(order.target, order.block, 'sound')
      for (const { block, surplus } of (fate === 'done' && this.mayTrim && order.trims) || [])
        for (const { id } of surplus) this.set(id, block, 'gone')
      if (fate !== 'held') this.follow(this.repair.finished(order, fate, this.nowMs))
    }
  }

  set(id, block, state) {
    this.disks[id].set(block, state, this.bytes.get(block))
    this.repair.report(this.disks[id].nextReport(false), this.nowMs)
  }
}

test('three empty peers get half, with no move wasted, and a block a second each', () => {
  const rig = Rig.atRest([...'abcdef']).runFor(120_000)
  expect(rig.counts()).toEqual([6, 6, 6, 6, 6, 6])
  expect(rig.moves()).toHaveLength(18)
  const times = rig.moves().flatMap(({ target, atMs }) => (target === 'd' ? [atMs] : []))
  expect(times[0]).toBe(STEADY_MS)
  expect(Math.min(...times.slice(1).map((atMs, at) => atMs - times[at]))).toBe(1000)
})

test('peers are evened by bytes, and not by the number of blocks', () => {
  const rig = Rig.atRest([...'abcd'], { blocks: 40, bytesOf: (at) => (at < 32 ? 1 : BLOCK_BYTES) }).runFor(
    120_000,
  )
  const isLarge = (block) => rig.bytes.get(block) === BLOCK_BYTES
  for (const disk of Object.values(rig.disks))
    expect([5, 6, 7]).toContain(disk.blocks().filter(isLarge).length)
})

test('a copy leaves its zone only for one that has none, however uneven that is', () => {
  const zones = { a: 'x', b: 'y', c: 'z', d: 'z', e: 'z' }
  const rig = Rig.atRest(Object.entries(zones).map(([id, zone]) => member(id, { zone }))).runFor(120_000)
  expect(rig.counts()).toEqual([12, 12, 4, 4, 4])
})

test('a peer on a second host gets a copy of everything', () => {
  const rig = Rig.atRest([...[...'abc'].map((id) => member(id, { host: 'one' })), 'd']).runFor(120_000)
  expect(rig.counts()).toEqual([8, 8, 8, 12])
})

test('the blocks of a job that still runs stay where they are', () => {
  expect(new Rig([...'abcd']).runFor(60_000).copies).toEqual([])
})

test('nothing moves while a missing copy is being made', () => {
  const rig = Rig.atRest([...'abcde'])
  rig.set('a', 'e-1-0', 'gone')
  rig.fate = () => 'held'
  const [repair, ...others] = rig.runFor(60_000).copies
  expect([repair.block, repair.isMove, others]).toEqual(['e-1-0', undefined, []])
  rig.fate = () => 'done'
  rig.follow([repair])
  expect(rig.runFor(1000).moves()).not.toEqual([])
})

test('a peer with no room to spare is seldom asked, and the others are filled', () => {
  const rig = Rig.atRest([...'abcde'])
  rig.fate = ({ target }) => (target === 'd' ? 'failed' : 'done')
  expect(rig.runFor(120_000).counts()).toEqual([9, 9, 9, 0, 9])
  expect(rig.moves().filter(({ target }) => target === 'd')).toHaveLength(4)
})

test('copies that tasks keep from being trimmed cause no further moves, under the next master too', () => {
  const rig = Rig.atRest([...'abcd'])
  rig.mayTrim = false
  expect(rig.runFor(60_000).counts()).toEqual([12, 12, 12, 9])
  expect(rig.repair.preferredHolders('e-1-0').map(({ id }) => id)).toEqual(['b', 'c', 'd'])
  rig.elect()
  rig.runFor(60_000).mayTrim = true
  expect(rig.runFor(60_000).counts()).toEqual([9, 9, 9, 9])
  expect(rig.moves()).toHaveLength(9)
})

test('a surplus copy is kept after all when one of the keepers dies', () => {
  const rig = Rig.atRest([...'abcd'], { blocks: 2 })
  rig.mayTrim = false
  expect(rig.runFor(10_000).counts()).toEqual([2, 2, 2, 1])
  rig.members[3].state = 'dead'
  rig.repair.locations.setMembers(rig.members)
  rig.mayTrim = true
  expect(rig.runFor(60_000).counts()).toEqual([2, 2, 2, 1])
  expect(rig.repair.locations.loadOf('a')).toBe(2 * BLOCK_BYTES)
})
