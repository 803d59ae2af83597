// Adds empty peers to a cluster that has data. A storm cannot tell a needless move from a repair, so a third of the
// seeds have no faults, and a third only change their master.

import assert from 'node:assert'
import { COPIES } from '../../storage/blocks/placement.ts'
import { MOVED_BYTES_PER_MS, MOVES_AT_ONCE, TOLERANCE } from '../../storage/repair/balancer.ts'
import { CALM } from './conditions.ts'
import { FAULTS } from './faults.ts'
import { MapReduce } from './mapreduce/application.ts'
import { spawn } from './mapreduce/calls.ts'
import { bytesOf } from './mapreduce/store.ts'
import { World } from './world.ts'

const TROUBLE_MS = 30_000
const LIMIT_MS = 300_000
/** Longer than any of the balancer's waits. */
const QUIET_MS = 35_000

export function simulateSpreading(seed: number): { moves: number } {
  const scenario = new Spreading(seed)
  try {
    return scenario.run()
  } catch (cause) {
    const { nowMs } = scenario.world.timeline
    throw new Error(`Seed ${seed} failed at ${nowMs} ms: ${(cause as Error).message}`, { cause })
  }
}

class Spreading {
  blocks = []
  /** By block, each set of three holders that it has had. */
  history = new Map()
  moves = []
  faults = 0

  constructor(seed) {
    this.world = new World(seed, (world) => new MapReduce(world))
    this.application = this.world.application
    this.trouble = ['none', 'elections', 'deaths'][seed % 3]
    const { random } = this.world
    this.layout = { machines: 1 + random.below(8), zones: 1 + random.below(3) }
  }

  run() {
    const { world, application } = this
    const { random } = world
    this.addPeers(3 + random.below(2))
    this.until(() => world.hasConverged(), 'no cluster was founded')
    world.master.process.run(() => spawn(this.fill(world.master.process.program, 10 + random.below(30))))
    this.until(() => this.isFilled && application.isSettled(), 'the files were not stored')

    for (const block of this.blocks) this.history.set(block, [this.holdersOf(block)])
    application.onMove = (move) => this.moved(move)
    application.onTrim = (block) => this.trimmed(block)
    this.addPeers(1 + random.below(3))
    this.makeTrouble()
    const isDone = () => world.hasConverged() && application.isSettled() && !this.findWorthwhileMove()
    this.until(isDone, 'the copies were not spread')

    const moves = this.moves.length
    world.runFor(QUIET_MS)
    assert.equal(this.moves.length, moves, 'blocks go on moving in an even cluster')
    if (this.trouble !== 'deaths') this.checkThrift()
    return { moves }
  }

  /** A few copies move twice, since moves for the sake of zones pay no heed to loads. An election may undo one. */
  checkThrift() {
    const isNew = ([first, ...later]) => (later.at(-1) ?? first).filter((host) => !first.includes(host))
    const needed = [...this.history.values()].flatMap(isNew).length
    const { length } = this.moves
    assert(length <= 1.2 * needed + 2 + this.faults, `${length} moves did the work of ${needed}`)
  }

  addPeers(count) {
    const { world, layout } = this
    for (let added = 0; added < count; added++) {
      const machine = world.random.below(layout.machines)
      const options = { join: ['p0'], home: `home${machine}`, zone: `${machine % layout.zones}` }
      world.addHost(`p${world.hosts.length}`, options).start()
    }
  }

  *fill({ calls, store }, count) {
    const { value: owner } = yield* calls.master('namespace', { type: 'open', request: 'open' })
    const files = []
    while (files.length < count) files.push([`${files.length}`, yield* store.write(owner, 'input')])
    yield* calls.master('namespace', { type: 'put', request: 'put', owner, path: '/files', files })
    this.blocks = files.map(([, { extents }]) => extents[0].block)
    this.isFilled = true
  }

  makeTrouble() {
    const { world, trouble } = this
    const { random, timeline } = world
    if (trouble === 'none') return
    if (trouble === 'deaths') world.conditions = { ...CALM, lossRate: 0.02, stragglerRate: 0.02, syncMs: 300 }
    for (const endMs = timeline.nowMs + TROUBLE_MS; timeline.nowMs < endMs; ) {
      // Most faults strike between a move's order and its trim.
      const due = this.moves.length + 1 + random.below(5)
      world.runUntil(() => this.moves.length >= due, 10_000)
      world.runFor(random.below(200))
      this.faults++
      const victim = (world.chance(0.5) && world.master) || random.sample(world.hosts, 1)[0]
      if (trouble === 'elections') world.master?.process.handle({ type: 'disk-full' })
      else FAULTS[random.sample(['kill', 'powerCut', 'freeze'], 1)[0]](world, victim)
    }
    world.conditions = CALM
  }

  moved({ block, host, master }) {
    const atMs = this.world.timeline.nowMs
    const resting = this.moves.filter(
      (move) => move.master === master && atMs - move.atMs < bytesOf(move.block) / MOVED_BYTES_PER_MS,
    )
    this.moves.push({ block, host, master, atMs })
    if (this.trouble === 'deaths') return
    assert(
      resting.length < MOVES_AT_ONCE && resting.every((move) => move.host !== host),
      'blocks move too fast',
    )
  }

  /** The oracle has checked that three copies are left. */
  trimmed(block) {
    const holders = this.holdersOf(block)
    if (this.trouble === 'deaths' || holders.length > COPIES) return
    const history = this.history.get(block)
    assert(crowdingOf(holders) <= crowdingOf(history.at(-1)), `${block} is worse spread than it was`)
    history.push(holders)
  }

  /** By trying every move on the disks themselves. */
  findWorthwhileMove() {
    const { hosts } = this.world
    const loadOf = (host) =>
      [...this.application.diskOf(host).keys()].reduce((sum, block) => sum + bytesOf(block), 0)
    const loads = new Map(hosts.map((host) => [host, loadOf(host)]))
    const tolerance = (TOLERANCE * [...loads.values()].reduce((a, b) => a + b)) / hosts.length
    return this.blocks.find((block) => {
      const holders = this.holdersOf(block)
      const isWorthwhile = (from, to) => {
        const change = crowdingOf(holders.map((host) => (host === from ? to : host))) - crowdingOf(holders)
        return change < 0 || (change === 0 && loads.get(from) - loads.get(to) - bytesOf(block) > tolerance)
      }
      return hosts.some((to) => !holders.includes(to) && holders.some((from) => isWorthwhile(from, to)))
    })
  }

  holdersOf(block) {
    return this.world.hosts.filter((host) => this.application.diskOf(host).has(block))
  }

  until(condition, failure) {
    assert(this.world.runUntil(condition, LIMIT_MS, 200), failure)
  }
}

/** Lower is better: more zones first, then more machines. */
function crowdingOf(holders) {
  const distinct = (place) => new Set(holders.map(({ options }) => options[place])).size
  return -10 * distinct('zone') - distinct('home')
}
