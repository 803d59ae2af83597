// A storm cannot show that no finished work is redone, since any of its faults may excuse that. Here peers die or stop
// one fault at a time, among elections and failed copies, and a task that has finished must never start again.

import assert from 'node:assert'
import { Random } from '../../election/random.ts'
import { finishedTasks, stepAt } from '../../scheduler/table/job.ts'
import { PipelineRig } from '../scheduler/pipeline-rig.ts'
import { idOf, JOB } from '../scheduler/rig.ts'

const COSTLY_MS = 60_000
const MOST_FAULTS = 8

export function simulateHolders(seed: number): { faults: number; copies: number } {
  try {
    return new Scenario(seed).run()
  } catch (cause) {
    throw new Error(`Seed ${seed} failed: ${(cause as Error).message}`, { cause })
  }
}

class Scenario {
  finished = new Set()
  /** Each output that a peer really has, as its attempt and the peer. */
  held = new Set()
  /** The outputs of which one copy has failed. */
  unlucky = new Set()
  leaving = new Set()
  seen = new WeakSet()
  faults = 0
  copies = 0

  constructor(seed) {
    this.random = new Random(`${seed}`)
    this.rig = new PipelineRig([...'abcdef'].slice(0, 4 + this.random.below(3)), 1 + this.random.below(2))
    this.rig.makeMs = this.random.below(3) ? COSTLY_MS : 0
    for (const peer of this.rig.workers.keys()) this.rig.zones.set(peer, `${this.random.below(2)}`)
    this.hasHeldCompletions = this.rig.master.schedule.workers.unhurriedMs > 0
    const width = 1 + this.random.below(8)
    this.steps = Array.from({ length: 1 + this.random.below(5) }, (_, at) => ({
      id: `s${at + 1}`,
      from: at > 0 && `s${at}`,
      maps: width,
      reducers: this.random.below(2) * width,
    }))
    const forWorker = this.rig.forWorker.bind(this.rig)
    this.rig.forWorker = (peer, instruction) => {
      if (instruction.type === 'copy') this.checkOrder(peer, instruction.order)
      forWorker(peer, instruction)
    }
  }

  run() {
    const { rig, random } = this
    for (let events = 0; rig.job(); events++) {
      assert(events < 10_000, 'the job does not end')
      if (random.below(100) < 8 && this.faults < MOST_FAULTS) this.strike()
      else this.advance()
    }
    assert.equal(rig.state.table.summary(JOB).state, 'succeeded')
    return { faults: this.faults, copies: this.copies }
  }

  advance() {
    const { rig, random } = this
    const roll = random.below(100)
    const [copy] = random.sample(rig.copying, 1)
    if (roll < 3) rig.elect()
    else if (roll < 15) rig.pass(100)
    else if (roll < 50 && copy) this.endCopy(copy)
    else if (roll >= 95) this.workUnheard()
    else this.work()
    this.check()
  }

  /** The master's last orders never arrive, so its successor has to see for itself what needs a copy. */
  workUnheard() {
    const { rig } = this
    rig.delivers = (message) => !('assignments' in message)
    this.work()
    rig.delivers = () => true
    rig.elect()
  }

  work() {
    const { rig } = this
    const { planner } = rig
    const maps = rig.running.filter(({ task }) => task.phase === 'map')
    const hasMaps = ({ task, mapStatuses, work }) =>
      task.phase === 'reduce' && new Set(mapStatuses.map(({ map }) => map)).size === work.maps
    const [attempt] = this.random.sample(maps.length > 0 ? maps : rig.running.filter(hasMaps), 1)
    if (attempt) {
      this.held.add(`${attempt.id} ${attempt.peer}`)
      this.finished.add(attempt.name)
      if (attempt.task.phase === 'map' && attempt.work.reducers > 0) rig.finish(attempt)
      else rig.keep(attempt)
    } else if (planner && planner.heard.length === this.steps.length) {
      rig.return()
    } else if (planner && planner.heard.length === (planner.asked ?? 0)) {
      planner.asked = planner.heard.length + 1
      rig.ask(this.steps[planner.heard.length])
    }
  }

  endCopy(copy) {
    const fails = this.random.below(6) === 0 && !this.unlucky.has(copy.attempt)
    if (fails) this.unlucky.add(copy.attempt)
    else this.held.add(`${copy.attempt} ${copy.peer}`)
    this.copies++
    this.rig.endCopy(copy, fails ? { status: 'failed' } : undefined)
  }

  strike() {
    const { rig, random } = this
    const isStop = rig.makeMs === 0 || random.below(2) === 0
    const victims = random.sample([...rig.workers.keys()], isStop ? 1 + random.below(2) : 1)
    if (isStop) this.stop(victims)
    else this.kill(victims[0])
    for (const victim of victims) {
      const peer = `${victim}+`
      rig.zones.set(peer, rig.zones.get(victim))
      rig.join(peer)
    }
    this.faults++
  }

  /** It dies the moment that the last copy is made, which the log may not have yet. It may have been the master. */
  kill(victim) {
    const { rig, random } = this
    while (rig.copying.length > 0) this.endCopy(rig.copying[0])
    // A master holds none of its own worker's completions, so those of a victim that was the master are in the log.
    if (random.below(2) && !this.hasUnloggedCompletion(victim)) rig.elect()
    rig.kill(victim)
  }

  hasUnloggedCompletion(peer) {
    const { attempts } = this.rig.master.schedule.workers.get(idOf(peer))
    return [...attempts.values()].some(({ state }) => state.ending)
  }

  stop(victims) {
    const { rig } = this
    for (const victim of victims) this.leaving.add(victim)
    rig.leave(...victims)
    for (let idleMs = 0; victims.some((peer) => rig.workers.has(peer)); ) {
      assert(idleMs < 1000, 'a peer waits to leave with nothing to wait for')
      const released = victims.filter((peer) => rig.released.has(peer) && rig.workers.has(peer))
      for (const peer of released) rig.kill(peer)
      if (released.length > 0) continue
      idleMs = rig.copying.length > 0 ? 0 : idleMs + 100
      if (idleMs > 0) rig.pass(100)
      else this.advance()
    }
  }

  checkOrder(target, { task, from, without }) {
    const { rig } = this
    assert(
      rig.makeMs > 0 || this.leaving.has(from),
      'an output is copied that is made faster than it is sent',
    )
    const step = stepAt(rig.job(), task.step)
    const done = task.phase === 'map' ? step.done.reduce : 0
    // The log may take held completions between the making of an order and its arrival.
    const isExact = !this.hasHeldCompletions
    assert(isExact ? without.length === done : without.length <= done, 'a copy leaves out the wrong regions')
    const isElsewhere = (peer) => rig.zones.get(peer) !== rig.zones.get(from)
    const isSimple = this.unlucky.size + this.faults + this.leaving.size === 0 && rig.term === 1
    assert(
      !isSimple || isElsewhere(target) || ![...rig.workers.keys()].some(isElsewhere),
      'a copy stays in its zone',
    )
  }

  check() {
    const { rig } = this
    for (const attempt of rig.running) {
      if (this.seen.has(attempt)) continue
      this.seen.add(attempt)
      assert(!this.finished.has(attempt.name), `${attempt.name} had finished, and runs again`)
    }
    for (const { winner } of rig.job() ? finishedTasks(rig.job()) : []) {
      for (const { peer } of winner.output.holders)
        assert(this.held.has(`${winner.attempt} ${peer}`), `${peer} does not hold ${winner.attempt}`)
    }
  }
}
