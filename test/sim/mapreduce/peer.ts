// The simulator's counterpart of node/peer/: one process's state machines, wired together.

import { TICK_MS as ELECTION_TICK_MS } from '../../../election/settings.ts'
import { TICK_MS as MASTER_TICK_MS } from '../../../scheduler/master/ports.ts'
import { ReplicatedState } from '../../../scheduler/state.ts'
import { WORKER_TICK_MS, Worker } from '../../../scheduler/worker/worker.ts'
import { CALM } from '../conditions.ts'
import { Calls } from './calls.ts'
import { SimMastership } from './mastership.ts'
import { SimPipelineAttempt } from './pipeline-tasks.ts'
import { SimStore } from './store.ts'
import { SimAttempt } from './tasks.ts'

/** A part takes about 2.7 MB. */
const KEEP_BYTES = [0, 10e6, Number.POSITIVE_INFINITY]

export class SimPeer {
  state = new ReplicatedState()
  /** How many commands the state reflects. */
  applied = 0
  attempts = new Map()
  /** By attempt: the task outputs that it has made, and those of which it is the second holder. */
  outputs = new Map()
  copies = new Map()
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
    this.store = new SimStore(this)
    Object.assign(this.calls.handlers, {
      orders: (orders) => this.toWorker({ type: 'orders', orders }),
      regions: (attempts) => attempts.map((attempt) => this.serve(attempt)),
      copyOutput: ({ attempt, data }) => {
        this.copies.set(attempt, data)
        return { peer: this.id, run: this.run }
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
  serve(attempt) {
    const { application, world, outputs } = this
    const recipe = application.recipes.get(outputs.get(attempt)?.job)
    if (recipe && world.conditions !== CALM && world.chance(recipe.damageRate)) outputs.delete(attempt)
    if (this.copies.has(attempt)) this.application.oracle.tally.copiesRead++
    return this.outputs.get(attempt)?.data ?? this.copies.get(attempt) ?? null
  }

  toWorker(event) {
    this.worker.handle(event)
    for (const instruction of this.worker.flush()) this.carryOut(instruction)
  }

  carryOut(instruction) {
    const { type, assignment, job } = instruction
    if (type === 'send') {
      this.calls.send(instruction.peer, 'report', instruction.report)
    } else if (type === 'start') {
      const { script } = this.application.recipes.get(assignment.job)
      const attempt = new (script ? SimPipelineAttempt : SimAttempt)(this, assignment)
      this.attempts.set(assignment.attempt, attempt)
      this.process.after(0, () => attempt.start())
    } else if (type === 'stop') {
      this.attempts.get(instruction.attempt).isStopped = true
      this.attempts.delete(instruction.attempt)
    } else if (type === 'wake') {
      for (const attempt of this.attempts.values()) this.process.after(0, () => attempt.wake())
    } else if (type === 'answer') {
      this.attempts.get(instruction.attempt).answer(instruction.step, instruction.result)
    } else if (type === 'evict') {
      this.application.oracle.tally.evictions++
      for (const attempt of instruction.attempts) this.outputs.delete(attempt)
    } else {
      for (const [attempt, output] of this.outputs) if (output.job === job) this.outputs.delete(attempt)
    }
  }
}
