// A pipeline's planner and its steps' attempts. A map's output says which version of each part it really read.
// A part is a version: a number made from the map outputs that went into it. Its size tells the planner which.

import assert from 'node:assert'
import { crc32 } from 'node:zlib'
import { inStore } from '../../../scheduler/files/source.ts'
import { bytesOfPart } from './pipeline-oracle.ts'
import { planOf, Run } from './script.ts'
import { blocked, completed, SimAttempt } from './tasks.ts'

const versionOf = (...ingredients) => crc32(JSON.stringify(ingredients))

export class SimPipelineAttempt extends SimAttempt {
  answers = []

  get step() {
    return JSON.parse(Buffer.from(this.assignment.briefing.operators).toString())
  }

  *plan({ knownSteps }) {
    const { world } = this.peer
    const { attempt } = this.assignment
    const { script, taskMs, plannerTroubleRate, isContested } = this.recipe
    const run = new Run(script, () => world.timeline.nowMs)
    let resultsUntilTrouble = world.chance(plannerTroubleRate)
      ? world.random.below(8)
      : Number.POSITIVE_INFINITY
    // It has a slot until its first request, and so may be preempted.
    yield this.calls.sleep(isContested ? 2500 : taskMs)
    while (run.waiting > 0) {
      for (const step of run.unsent.splice(0)) {
        if (!(yield* this.request(step, knownSteps))) return { status: 'lost', reason: 'too few copies' }
      }
      if (resultsUntilTrouble-- === 0) return this.trouble()
      while (this.answers.length === 0) yield this.untilWoken()
      run.hear(...this.answers.shift())
      if (world.chance(0.3)) yield this.calls.sleep(taskMs * world.random.fraction())
    }
    this.oracle.pipelines.returned(attempt, run)
    return { status: 'planned', steps: [], used: [...run.asked.keys()], returned: attempt }
  }

  /** Says whether it could store the step's value. */
  *request(step, knownSteps) {
    const { attempt, program } = this.assignment
    const request = { id: step.id, bytes: 0 }
    if (knownSteps.includes(step.id)) {
      this.oracle.tally.resultsReused++
    } else {
      const stored = step.value && (yield* this.peer.store.write(program.owner, step.value))
      if (step.value && !stored) return false
      request.plan = planOf(step, stored ? [[step.value, inStore('a value', stored)]] : [])
      // Some plans are so large that only one fits in a report.
      request.bytes = this.peer.world.chance(0.1) ? 20 * 2 ** 20 : 1
    }
    this.peer.toWorker({ type: 'request', attempt, request })
    return true
  }

  answer(step, result) {
    this.answers.push([step, result])
    this.peer.process.after(0, () => this.wake())
  }

  trouble() {
    const isFailure = this.peer.world.chance(0.5)
    this.oracle.tally[isFailure ? 'plannersFailed' : 'plannersLost']++
    return isFailure ? this.fail() : { status: 'lost', reason: 'its process was killed' }
  }

  *map({ files, reducers, parts }) {
    const { task, briefing } = this.assignment
    const { id, value, isFickle } = this.step
    for (const [, file] of files)
      if ((yield* this.peer.store.read(file.stored)) === undefined) return blocked(file.name)
    if (value) {
      const found = yield* this.peer.store.read(new Map(briefing.values).get(value).stored)
      if (found === undefined) return blocked('a value')
      assert.equal(found, value)
      this.oracle.tally.valuesRead++
    }
    const { read, ending } = yield* this.fetchParts(parts)
    const trouble = ending ?? (yield* this.compute())
    if (trouble) return trouble

    const noise = isFickle ? this.peer.world.random.id() : ''
    const output = { version: versionOf(id, task.index, read, noise), read }
    const counters = [
      ['maps', 1],
      ['versions', output.version],
    ]
    if (reducers === 0) return yield* this.deliver([output], { counters })
    return completed({ counters, files: [], output: this.serve(output, output.version) })
  }

  /** The counterpart of `Inputs.parts`. */
  *fetchParts(places) {
    const held = places.flatMap((place) => place.held ?? [])
    const statuses = held.map(({ attempt, peer }, map) => ({ map, attempt, peer, stamp: 0 }))
    const { regions, unfetchable } = yield* this.pullAll(statuses, held.length, 0, () => 'give up')
    if (!regions) {
      this.update({ unfetchable: unfetchable.map(({ map }) => held[map]) })
      return { ending: { status: 'lost', reason: 'a part is out of reach' } }
    }
    const read = []
    for (const { ref, held, checkpoint } of places) {
      assert(
        held || checkpoint,
        `${this.assignment.attempt} was started before step ${ref.step} had its parts`,
      )
      const version = held ? regions.shift().data : yield* this.peer.store.read(checkpoint.stored)
      if (version === undefined) return { ending: blocked(`the checkpoint of step ${checkpoint.step}`) }
      if (!held) this.oracle.tally.checkpointsRead++
      read.push([ref.step, ref.part, version])
    }
    return { read }
  }

  *deliver(maps, product) {
    const { task, program, work } = this.assignment
    const { id, sink } = this.step
    if (sink === 'write') return yield* super.deliver({ id, index: task.index, maps }, product, `${id}/`)
    if (sink === 'collect')
      return completed({ ...product, files: [], note: Buffer.from(JSON.stringify(maps)) })
    const version = versionOf(task.index, maps)
    this.oracle.pipelines.madePart(id, task.index, version, maps)
    const checkpoint = work.isCheckpoint && (yield* this.peer.store.write(program.owner, version))
    const output = this.serve(version, version, bytesOfPart(version))
    // Few storms last until a chain is this long, so the checkpoint would otherwise hardly ever be read.
    if (checkpoint && this.peer.world.chance(0.3)) this.peer.outputs.delete(this.assignment.attempt)
    return completed({ ...product, files: [], output: checkpoint ? { ...output, checkpoint } : output })
  }
}
