import fc from 'fast-check'
import { expect, test } from 'vitest'
import { codec, piecesOf } from '../../election/codec.ts'
import { LEASE_MS } from '../../election/settings.ts'
import { Ledger } from '../sim/ledger.ts'
import { World } from '../sim/world.ts'

test('the pieces of a value are small, and decode to what the whole does', () => {
  const leaf = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.uint8Array(), fc.constant(undefined))
  const property = fc.property(leaf, fc.integer({ min: 0, max: 70_000 }), (item, length) => {
    const value = {
      item,
      absent: undefined,
      nested: [{ many: Array(length).fill(7) }, Array(3000).fill(item)],
    }
    const pieces = [...piecesOf(value)]
    expect(codec.pack(codec.unpack(Buffer.concat(pieces))).equals(codec.pack(value))).toBe(true)
    expect(pieces.length).toBeGreaterThan(3000)
  })
  fc.assert(property, { seed: 1, numRuns: 15 })
})

/** Its snapshot takes many slices, and every command changes all of it in place. */
class Bulky extends Ledger {
  snapshots = 0

  start(process) {
    const { machine } = super.start(process)
    const cells = Array(200_000).fill(0)
    const apply = (command) => {
      const count = machine.apply(command)
      cells.fill(count % 100)
      return count
    }
    const snapshot = () => {
      this.snapshots++
      return [machine.snapshot(), cells]
    }
    return { machine: { ...machine, apply, snapshot, restore: (saved) => machine.restore(saved?.[0]) } }
  }
}

/** Three voters that have begun their first snapshots, and been sent more commands since. */
function compacting() {
  const world = new World(1, (self) => new Bulky(self))
  for (const name of 'abc') world.addHost(name, { join: [...'abc'] }).start()
  world.runUntil(() => world.hasConverged(), 30_000)
  const { application, master } = world
  while (application.snapshots < 3) {
    application.propose(master.process)
    world.runFor(10)
  }
  const outcomes = []
  application.propose(master.process, (outcome) => outcomes.push(outcome))
  return { world, master, outcomes }
}

const hasCompacted = ({ replica }) => replica.log.snapshot.index > 0

test('a snapshot that takes longer than the lease is of one moment, and costs no election', () => {
  const { world, master, outcomes } = compacting()
  const { term } = master.peer.master
  world.runFor(LEASE_MS)
  expect(world.processes.some(hasCompacted)).toBe(false)

  expect(world.runUntil(() => world.processes.every(hasCompacted) && outcomes.length > 0, 30_000)).toBe(true)
  expect(outcomes[0].error).toBeUndefined()
  expect(world.master.peer.master.term).toBe(term)
  for (const { replica } of world.processes) {
    const [[count], cells] = codec.unpack(replica.log.snapshot.data)
    expect(new Set(cells)).toEqual(new Set([count % 100]))
  }
})

test('a standby that is elected in mid-snapshot does not lead until it has applied the whole log', () => {
  const { world, master } = compacting()
  world.runFor(100)
  const counts = world.processes.map((process) => world.application.countOn(process))
  master.kill()
  expect(world.runUntil(() => world.master, 30_000, 1)).toBe(true)
  expect(world.application.countOn(world.master.process)).toBeGreaterThan(Math.max(...counts))
})
