import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Inventory } from '../../../storage/blocks/inventory.ts'
import { Namespace, unwrap } from '../../../storage/index.ts'
import { Repair } from '../../../storage/repair/repair.ts'
import { fileIn, member } from '../support.ts'

const IDS = ['a', 'b', 'c', 'd', 'e']
const BLOCKS = ['e-1-a', 'e-1-b']

/** The pure machines, with orders that arrive late and out of order, even from masters long deposed. */
class World {
  ns = new Namespace()
  peers = new Map(IDS.map((id) => [id, { member: member(id), inventory: new Inventory(id, '1') }]))
  inFlight = []
  nowMs = 0

  constructor() {
    this.ns.keep(unwrap(this.ns.apply({ type: 'open', request: 'job', era: 'e' })))
    for (const block of BLOCKS) {
      this.ns.hold('e-1', [fileIn(block)])
      for (const id of IDS.slice(0, 3)) this.disk(id).set(block, 'sound')
    }
    this.elect()
  }

  disk = (id) => this.peers.get(id).inventory
  copies = (block) => IDS.filter((id) => this.disk(id).stateOf(block) === 'sound').length

  elect() {
    this.repair = new Repair(this.ns)
    this.announce()
    for (const id of IDS) this.report(id)
  }

  announce() {
    this.repair.locations.setMembers([...this.peers.values()].map((peer) => peer.member))
  }

  suspend(id) {
    const peer = this.peers.get(id).member
    peer.state = peer.state === 'alive' ? 'dead' : 'alive'
    this.announce()
  }

  restart(id) {
    const peer = this.peers.get(id)
    const blocks = peer.inventory.blocks()
    peer.member = member(id, { run: `${peer.member.run}'` })
    peer.inventory = new Inventory(id, peer.member.run)
    for (const block of blocks) peer.inventory.set(block, 'sound')
    this.announce()
  }

  loseReport(id) {
    this.disk(id).nextReport(false)
  }

  report(id) {
    const send = (complete) => this.repair.report(this.disk(id).nextReport(complete), this.nowMs)
    if (!send(false)) send(true)
  }

  tick() {
    this.nowMs += 20_000
    this.send(this.repair, this.repair.tick(this.nowMs))
  }

  deliver(_, pick) {
    if (this.inFlight.length > 0) this.inFlight.splice(pick % this.inFlight.length, 1)[0]()
  }

  send(repair, orders) {
    for (const order of orders) {
      this.inFlight.push(() => {
        if (order.type === 'copy') this.disk(order.target).set(order.block, 'sound')
        else if (repair === this.repair) this.trim(order)
        this.send(repair, repair.finished(order, 'done', this.nowMs))
      })
    }
  }

  trim({ trims }) {
    const ticket = unwrap(this.ns.apply({ type: 'trim', trims }))
    for (const { block, keepers, surplus } of trims) {
      for (const id of keepers) this.disk(id).keepFor(ticket)
      if (keepers.some((id) => this.disk(id).stateOf(block) !== 'sound')) continue
      for (const { id, run } of surplus) {
        this.inFlight.push(() => this.disk(id).mayTrim(ticket, run) && this.disk(id).set(block, 'gone'))
      }
    }
  }
}

test('trimming never takes a block below three copies, and calm brings each to exactly three', () => {
  const often = ['tick', 'deliver', 'report', 'suspend']
  const action = fc.constantFrom('elect', 'restart', 'loseReport', ...often, ...often, ...often)
  const steps = fc.array(fc.tuple(action, fc.constantFrom(...IDS), fc.nat(20)), {
    minLength: 300,
    maxLength: 300,
  })
  const property = fc.property(fc.noShrink(fc.noBias(steps)), (script) => {
    const world = new World()
    let fewest = 3
    const step = (name, id?, pick?) => {
      world[name](id, pick)
      fewest = Math.min(fewest, ...BLOCKS.map(world.copies))
    }
    for (const args of script) step(...args)
    for (const [id, peer] of world.peers) if (peer.member.state === 'dead') step('suspend', id)
    for (let round = 0; round < 10; round++) {
      for (const id of IDS) step('report', id)
      step('tick')
      while (world.inFlight.length > 0) step('deliver', '', world.inFlight.length - 1)
    }
    expect(fewest).toBe(3)
    expect(BLOCKS.map(world.copies)).toEqual([3, 3])
    expect(world.repair.fewestCopies()).toBe(3)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})
