// The simulator's counterpart of node/peer/: one process's state machines, wired together.

import assert from 'node:assert'
import { TICK_MS as ELECTION_TICK_MS } from '../../../election/settings.ts'
import { TICK_MS as MASTER_TICK_MS } from '../../../scheduler/master/ports.ts'
import { ReplicatedState } from '../../../scheduler/state.ts'
import { HAND_OVER_MS } from '../../../scheduler/worker/hand-over.ts'
import { WORKER_TICK_MS, Worker } from '../../../scheduler/worker/worker.ts'
import { CALM } from '../conditions.ts'
import { Calls, spawn } from './calls.ts'
import { SimMastership } from './mastership.ts'
import { SimPipelineAttempt } from './pipeline-tasks.ts'
import { SimIncrementalAttempt } from './reuse.ts'
import { SimStore } from './store.ts'
import { SimAttempt } from './tasks.ts'

/** A part takes about 2.7 MB. */
const KEEP_BYTES = [0, 10e6, Number.POSITIVE_INFINITY]

export class SimPeer {
  state = new ReplicatedState()
  /** How many commands the state reflects. */
  applied = 0
  attempts = new Map()
  /** By attempt: the task outputs that it has made or copied, and the orders for those that it is copying. */
  outputs = new Map()
  copying = new Map()
  elapsedMs = 0

  machine = {
    apply: (command) => {
      const result = this.state.apply(command)
      this.applied++
      this.application.oracle.applied(this, command)
      return result
    },
    snapshot: () => [this.applied, this.state.snapshot()],
    restore: ([applied, snapshot] = [0]) => {
      this.applied = applied
      this.state.restore(snapshot)
    },
  }

  constructor(application, process) {
    this.application = application
    this.process = process
    this.world = process.world
    this.calls = new Calls(process)
    // The process has no participant yet.
    process.after(0, () => this.boot())
  }

  get participant() {
    return this.process.participant
  }

  boot() {
    if (this.worker) return
    this.id = this.participant.id
    this.run = this.participant.member(this.id).run
    const { random } = this.world
    this.worker = new Worker(
      { peer: this.id, run: this.run },
      1 + random.below(2),
      KEEP_BYTES[random.below(3)],
    )
    this.worker.handle({
      type: 'kept',
      keys: [...this.application.keptOn(this.process.host).keys()],
      isWhole: true,
    })
    this.store = new SimStore(this)
    Object.assign(this.calls.handlers, {
      orders: (orders) => this.toWorker({ type: 'orders', orders }),
      regions: ({ attempts, partition }) => attempts.map((attempt) => this.serve(attempt, partition)),
      output: (attempt) => {
        if (this.leaving) this.application.oracle.tally.outputsHandedOver++
        return this.outputs.get(attempt)
      },
      report: (report) => this.mastership?.handle({ type: 'report', report }),
      reportBlocks: (report) => this.mastership?.repair.report(report, this.world.timeline.nowMs),
      locate: ({ block }) => this.mastership?.holders(block),
      namespace: (command) => this.mastership?.changeNamespace(command),
      table: ({ job, event }) => this.mastership?.propose(job, event),
    })
  }

  tick() {
    this.boot()
    this.elapsedMs += ELECTION_TICK_MS
    if (this.elapsedMs % MASTER_TICK_MS === 0) this.mastership?.tick()
    if (this.elapsedMs % WORKER_TICK_MS === 0) this.toWorker({ type: 'tick' })
    assert(
      !this.leaving || this.elapsedMs <= this.leaving.deadlineMs,
      `${this.id} takes too long to hand over`,
    )
  }

  masterChanged() {
    this.boot()
    const { master, leading, clusterId } = this.participant
    const tenure = leading && master ? `${clusterId} ${master.term}` : undefined
    if (tenure !== this.tenure) {
      if (this.mastership) this.mastership.isOver = true
      this.mastership = tenure && new SimMastership(this, master.term)
      this.tenure = tenure
    }
    this.store.isDue = true
    if (master) this.toWorker({ type: 'master', cluster: clusterId, master: master.id, term: master.term })
  }

  memberChanged() {
    this.mastership?.membersChanged()
  }

  connectionLost(address) {
    this.calls.connectionLost(address)
  }

  /** In a storm an output may turn out to be damaged, which no one has told the master. */
  serve(attempt, partition) {
    const { application, world, outputs } = this
    const recipe = application.recipes.get(outputs.get(attempt)?.job)
    if (recipe && world.conditions !== CALM && world.chance(recipe.damageRate)) outputs.delete(attempt)
    const output = outputs.get(attempt)
    if (!output || output.without?.includes(partition)) return null
    if (output.without) application.oracle.tally.copiesRead++
    return output.data
  }

  /** The counterpart of `Copier`. */
  *copy(order) {
    const { id, attempt, from, without, bytes } = order
    const { oracle } = this.application
    const output = yield this.calls.call(from, 'output', attempt)
    if (this.copying.get(attempt) !== order) return
    this.copying.delete(attempt)
    if (output) {
      assert(!this.outputs.has(attempt), `${this.id} is sent ${attempt}, which it has`)
      this.outputs.set(attempt, { ...output, without: [...without, ...(output.without ?? [])] })
      oracle.copies.add(`${attempt} ${this.run}`)
    }
    oracle.tally[output ? 'copiesMade' : 'copiesFailed']++
    const ending = output ? { status: 'held', bytes, sendMs: 20 } : { status: 'failed' }
    this.toWorker({ type: 'copy-ended', id, ending })
  }

  handOver(done) {
    this.boot()
    this.isStopping = true
    this.leaving ??= { deadlineMs: this.elapsedMs + HAND_OVER_MS + WORKER_TICK_MS, done }
    this.toWorker({ type: 'leave' })
  }

  toWorker(event) {
    this.worker.handle(event)
    for (const instruction of this.worker.flush()) {
      if (event.type === 'orders' && instruction.type === 'evict')
        this.checkEviction(instruction, event.orders)
      this.carryOut(instruction)
    }
  }

  /** A second holder would hide this mistake from the job. */
  checkEviction({ job, attempts }, { jobs }) {
    const { running } = jobs.find(({ id }) => id === job)
    for (const attempt of attempts)
      assert(!running.includes(this.outputs.get(attempt)?.step), `${attempt} is evicted while its step runs`)
  }

  carryOut(instruction) {
    const { type, assignment, job } = instruction
    if (type === 'send') {
      this.calls.send(instruction.peer, 'report', instruction.report)
    } else if (type === 'start') {
      const { script, isIncremental } = this.application.recipes.get(assignment.job)
      const Attempt = script ? SimPipelineAttempt : isIncremental ? SimIncrementalAttempt : SimAttempt
      const attempt = new Attempt(this, assignment)
      this.attempts.set(assignment.attempt, attempt)
      this.process.after(0, () => attempt.start())
    } else if (type === 'stop') {
      this.attempts.get(instruction.attempt).isStopped = true
      this.attempts.delete(instruction.attempt)
    } else if (type === 'wake') {
      for (const attempt of this.attempts.values()) this.process.after(0, () => attempt.wake())
    } else if (type === 'answer') {
      this.attempts.get(instruction.attempt).answer(instruction.step, instruction.result)
    } else if (type === 'copy') {
      this.copying.set(instruction.order.attempt, instruction.order)
      spawn(this.copy(instruction.order))
    } else if (type === 'drop-copy') {
      this.copying.delete(instruction.attempt)
    } else if (type === 'may-leave') {
      this.process.after(0, this.leaving.done)
      this.leaving = undefined
    } else if (type === 'evict') {
      this.application.oracle.tally.evictions++
      for (const attempt of instruction.attempts) this.outputs.delete(attempt)
    } else {
      for (const [attempt, output] of this.outputs) if (output.job === job) this.outputs.delete(attempt)
    }
  }
}
