// Stands in for a pipeline's function. Its branches run side by side, and each asks for its next step when the
// last has a result. A choice depends on what its branch has collected, and now and then on the sizes of parts,
// on the order in which all results came, or on the clock. So a second run may or may not ask for the same steps.

import assert from 'node:assert'
import { hash } from 'node:crypto'
import { crc32 } from 'node:zlib'

/** How many of the latest steps may be broadcast. */
const SIDES = 3
const SINKS = [...Array(13).fill('keep'), 'cache', 'cache', 'collect', 'collect', 'collect', 'write']

export function drawScript(world) {
  const { random } = world
  const isLong = world.chance(0.5)
  const branches = isLong ? 1 + random.below(2) : 1 + random.below(3)
  return {
    seed: random.below(1_000_000),
    lengths: Array.from({ length: branches }, (_, at) => 1 + random.below(5) + (isLong && at === 0 ? 11 : 0)),
    ficklePercent: [0, 25, 75][random.below(3)],
    orderPercent: [0, 10, 50][random.below(3)],
    clockPercent: [0, 0, 15][random.below(3)],
  }
}

/** One call of the function. */
export class Run {
  /** By id: each step that it has asked for, with its result once it has heard that. */
  asked = new Map()
  /** The steps that it has yet to hand to its worker. */
  unsent = []
  waiting = 0
  /** The steps with parts, of all branches, in the order of their results. */
  kept = []
  order = 0

  constructor(script, readClock) {
    this.script = script
    this.readClock = readClock
    for (const [at, left] of script.lengths.entries())
      this.ask({ name: at, left, seen: script.seed, kept: [] })
  }

  hear(id, result) {
    const asked = this.asked.get(id)
    assert(asked && !asked.result, `the planner does not wait for step ${id}`)
    asked.result = result
    this.waiting--
    this.order = crc32(id, this.order)
    const { branch, step } = asked
    const { partBytes, notes } = result
    branch.seen = notes.reduce((seen, note) => crc32(note, seen), branch.seen)
    if (partBytes.length > 0) {
      const kept = { id, partBytes, sink: step.sink }
      this.kept.push(kept)
      branch.kept.push(kept)
    }
    if (--branch.left > 0) this.ask(branch)
  }

  /** A step reads its branch's latest data, and perhaps joins a cached step or broadcasts a recent one. */
  ask(branch) {
    const { ficklePercent, orderPercent, clockPercent } = this.script
    const main = branch.kept.at(-1)
    const below = (limit, choice) =>
      hash('md5', `${choice} ${branch.name} ${branch.left} ${branch.seen}`, 'buffer').readUInt32LE() % limit
    const looksAround = below(100, 'order') < orderPercent
    if (looksAround) branch.seen = crc32(`${this.order}`, branch.seen)
    if (below(100, 'clock') < clockPercent) branch.seen = crc32(`${this.readClock()}`, branch.seen)
    if (below(10, 'sizes') === 0) branch.seen = crc32(`${main?.partBytes}`, branch.seen)

    const { kept } = looksAround ? this : branch
    const cached = kept.find(({ sink }) => sink === 'cache')
    const sources = main ? [...new Set([main, (below(2, 'join') && cached) || main])] : []
    const side =
      kept.length > 0 &&
      below(4, 'broadcast') === 0 &&
      kept.at(-1 - below(Math.min(kept.length, SIDES), 'side'))
    const step = {
      closure: [branch.name, branch.left, branch.seen],
      sink: branch.left === 1 ? 'write' : SINKS[below(SINKS.length, 'sink')],
      reducers: Math.max(0, below(4, 'reducers') - 1),
      reads: Array.from({ length: main?.partBytes.length ?? 1 + below(3, 'maps') }, (_, map) =>
        sources.map(({ id, partBytes }) => ({ step: id, part: map % partBytes.length })),
      ),
      broadcasts: side ? [side.id] : [],
      value: below(8, 'value') === 0 ? `value ${branch.seen}` : undefined,
      isFickle: below(100, 'fickle') < ficklePercent,
    }
    const id = hash('md5', JSON.stringify(step)).slice(0, 12)
    this.asked.set(id, { step, branch })
    this.unsent.push({ id, ...step })
    this.waiting++
  }
}

export function planOf({ id, sink, reducers, reads, broadcasts, value, isFickle }, values) {
  return {
    id,
    label: { name: sink, source: '' },
    operators: Buffer.from(JSON.stringify({ id, sink, value, isFickle })),
    splits: reads.map((parts) => ({ pieces: parts.length > 0 ? [] : [{ file: 0, start: 0, end: 1 }] })),
    reads,
    broadcasts,
    reducers,
    boundaries: [],
    values,
  }
}
