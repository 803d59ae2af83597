// Attempts that only take time. A map's output is a number, its version; a reduce's is the list of
// the versions that it was really sent, which is what the oracle judges a job by.

import { addStamp } from '../../../scheduler/table/step.ts'
import { Pulls } from '../../../scheduler/worker/pulls.ts'
import { planOf } from '../../scheduler/rig.ts'
import { spawn } from './calls.ts'

/** Long enough for any output to be worth a second holder. */
const COSTLY_MS = 60_000

export class SimAttempt {
  isStopped = false

  constructor(peer, assignment) {
    this.peer = peer
    this.calls = peer.calls
    this.assignment = assignment
    this.oracle = peer.application.oracle
    this.recipe = peer.application.recipes.get(assignment.job)
  }

  start() {
    this.spawn(this.run(), (ending) => this.update({ ending }))
  }

  spawn(routine, done) {
    spawn(routine, done, () => this.isStopped)
  }

  update(state) {
    this.peer.toWorker({ type: 'update', attempt: this.assignment.attempt, state })
  }

  *run() {
    const { work, program } = this.assignment
    if ((yield* this.peer.store.read(program.bundle.stored)) === undefined) return blocked("the job's code")
    return yield* this[work.phase](work)
  }

  *plan({ files }) {
    const splits = files.map((_, file) => ({ pieces: [{ file, start: 0, end: 1 }] }))
    return (yield* this.compute()) ?? { status: 'planned', ...planOf(splits, this.recipe.reduces) }
  }

  *map({ files: [[, file]], reducers }) {
    if ((yield* this.peer.store.read(file.stored)) === undefined) return blocked(file.name)
    const trouble = yield* this.compute()
    if (trouble) return trouble
    const version = this.versionFor(file)
    const counters = [
      ['maps', 1],
      ['versions', version],
    ]
    this.keep([version], counters)
    if (reducers === 0) return yield* this.deliver([version], { counters })
    return completed({ counters, files: [], output: this.serve(version, version) })
  }

  *reduce({ maps }) {
    const { task, mapStatuses } = this.assignment
    const heldAt = ({ map, attempt, peer }) => ({
      task: { ...task, phase: 'map', index: map },
      attempt,
      peer,
    })
    const complain = (unfetchable) => this.update({ unfetchable: unfetchable.map(heldAt) })
    const onPulled = (pulledStatuses) => this.update({ pulledStatuses })
    const { regions } = yield* this.pullAll(mapStatuses, maps, task.index, complain, onPulled)
    this.update({ fetching: false, unfetchable: [] })
    const mapVersion = regions.reduce((sum, { output }) => addStamp(sum, output.stamp), 0)
    const versions = regions.map(({ data }) => data)
    const trouble = yield* this.compute()
    if (trouble) return trouble
    const counters = [['reduces', 1]]
    this.keep(versions, counters, regions)
    return yield* this.deliver(versions, { counters, mapVersion })
  }

  versionFor(_file) {
    return this.recipe.isDeterministic ? 1 : 1 + this.peer.world.random.below(1_000_000)
  }

  /** Only an incremental job's attempts keep their results. */
  keep() {}

  /** Gives the task output. */
  serve(data, version, bytes = 1) {
    const { id, run, world, outputs } = this.peer
    const { attempt, job, task } = this.assignment
    outputs.set(attempt, { job, step: task.step, data })
    const makeMs = world.chance(this.recipe.costlyRate) ? COSTLY_MS : 0
    return { digest: `${version}`, bytes, makeMs, holders: [{ peer: id, run }] }
  }

  *pullAll(statuses, count, partition, complain, onPulled = () => {}) {
    const pulls = new Pulls(statuses, count)
    for (let complaints = 0; !pulls.result(); ) {
      for (const pull of pulls.next()) this.spawn(this.pull(pulls, pull, partition))
      const unfetchable = pulls.unfetchable()
      if (unfetchable.length + complaints > 0 && complain(unfetchable) === 'give up') return { unfetchable }
      complaints = unfetchable.length
      onPulled(pulls.pulledStatuses())
      yield this.untilWoken()
    }
    return { regions: pulls.result() }
  }

  *pull(pulls, pull, partition) {
    const attempts = pull.outputs.map(({ attempt }) => attempt)
    const data = yield this.calls.call(pull.peer, 'regions', { attempts, partition })
    if (data) {
      pulls.succeeded(pull, data)
    } else {
      const restMs = pulls.failed(pull)
      this.wake()
      yield this.calls.sleep(restMs)
      pulls.rested(pull)
    }
    this.wake()
  }

  untilWoken() {
    return (resume) => {
      this.resume = resume
    }
  }

  wake() {
    const { resume } = this
    this.resume = undefined
    resume?.()
  }

  /** Gives an ending if the attempt goes wrong. */
  *compute() {
    const { world } = this.peer
    const { taskMs, stallRate, failureRate, lossRate } = this.recipe
    yield this.calls.sleep(taskMs * (0.5 + world.random.fraction()) * (world.chance(stallRate) ? 8 : 1))
    if (world.chance(lossRate))
      return { status: 'lost', reason: 'a full disk', isDiskFull: world.chance(0.2) }
    return world.chance(failureRate) ? this.fail() : undefined
  }

  fail() {
    this.oracle.failed(this.assignment)
    return { status: 'failed', failure: { message: 'boom', records: [], permanent: false } }
  }

  *deliver(versions, product, folder = '') {
    const { program, task, attempt } = this.assignment
    const name = `${folder}part-${task.index}`
    if (program.output.kind === 'folder') {
      this.oracle.contents.set(attempt, versions)
      return completed({ ...product, files: [{ name }] })
    }
    const file = yield* this.peer.store.write(program.owner, versions)
    return file
      ? completed({ ...product, files: [{ name, stored: file }] })
      : { status: 'lost', reason: 'too few copies' }
  }
}

export function completed(product) {
  return { status: 'completed', product: { ...product, inputBytes: 1, skipped: 0 } }
}

export function blocked(name) {
  return { status: 'blocked', reason: `no copy of ${name} is within reach` }
}
