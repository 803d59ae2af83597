// Guests, which come, sleep, change networks and vanish while the members have their own faults. The worker, the
// directory and the master's rules are the product's. No message reaches a guest but along a connection that it opened.

import assert from 'node:assert'
import { Directory } from '../../../node/guest/directory.ts'
import { makesPart } from '../../../scheduler/protocol.ts'
import { WORKER_TICK_MS, Worker } from '../../../scheduler/worker/worker.ts'
import { CALM } from '../conditions.ts'
import { MapReduce } from './application.ts'
import { spawn } from './calls.ts'
import { SimPeer } from './peer.ts'
import { SimStore } from './store.ts'

const MOST_GUESTS = 4
const ATTEND_MS = 400
/** How long a connection's watchdog takes to find that the other end is silent. */
const SILENCE_MS = 9000
const LINKS = [undefined, { downBytesAMs: 100, upBytesAMs: 10 }, { downBytesAMs: 1e5, upBytesAMs: 1e5 }]
const EVENTS = ['guestTasksDone', 'guestTasksLost', 'depositsRefused', 'guestAttemptsAdopted']

export class MapReduceWithGuests extends MapReduce {
  /** Those that are running, by id. */
  guests = new Map()
  everGuests = new Set()

  constructor(world) {
    super(world)
    const { oracle } = this
    for (const event of EVENTS) oracle.tally[event] = 0
    const applied = oracle.applied.bind(oracle)
    oracle.applied = (peer, command) => {
      this.checkEntry(command.jobs ?? {})
      applied(peer, command)
    }
  }

  start(process) {
    const member = super.start(process)
    Object.assign(member.calls.handlers, {
      attend: (id) => this.admit(member, id),
      deposit: (request) => takeDeposit(member, request),
    })
    member.calls.sendBack = (id, envelope) => this.guests.get(id)?.receive(member, envelope)
    return member
  }

  work() {
    super.work()
    const { world, guests } = this
    const [guest] = world.random.sample([...guests.values()], 1)
    if (guests.size < MOST_GUESTS && world.chance(0.2)) new GuestProcess(this)
    if (world.chance(0.03)) guest?.sleep(15_000 * world.random.fraction())
    if (world.chance(0.05)) this.hangUp(guest?.participant.id)
    if (world.chance(0.03)) guest?.kill()
  }

  unsettled() {
    const table = this.world.master?.process.program.state.table
    const littered = [...this.guests].find(([, { program }]) =>
      [...program.worker.jobs.keys()].some((id) => !table?.job(id)),
    )
    return super.unsettled() ?? (littered && `guest ${littered[0]} still holds something of a job`)
  }

  /** Says whether the guest is new to this master. */
  admit({ mastership, process }, id) {
    if (!mastership) return undefined
    const isNew = !mastership.guests.has(id)
    const visit = {}
    mastership.guests.set(id, visit)
    process.after(SILENCE_MS, () => mastership.guests.get(id) === visit && dismiss(mastership, id))
    return isNew
  }

  hangUp(id) {
    for (const process of this.world.processes)
      process.after(1, () => dismiss(process.program.mastership, id))
  }

  checkEntry({ type, winner, copies = [], peer }) {
    const holders = [...(winner?.output?.holders ?? []), ...copies.map(({ holder }) => holder)]
    for (const holder of holders) assert(!this.everGuests.has(holder.peer), 'the log has a guest as a holder')
    assert(type !== 'asked' || !this.everGuests.has(peer), 'a guest runs a planner')
  }
}

function dismiss(mastership, id) {
  if (mastership?.guests.delete(id) && !mastership.isOver) mastership.handle({ type: 'members' })
}

/** The counterpart of `WorkerDriver.deposits`. */
function* takeDeposit(member, { deposit, output }) {
  for (const type of ['depositing', 'deposited']) {
    yield member.calls.sleep(20)
    if (member.worker.refusalOf(deposit) || member.copying.has(deposit.attempt)) {
      member.application.oracle.tally.depositsRefused++
      return false
    }
    member.toWorker({ type, deposit })
  }
  member.outputs.set(deposit.attempt, output)
  return { peer: member.id, run: member.run }
}

/** As much of a `Process` as a guest has: it has no election and no disk. */
class GuestProcess {
  constructor(application) {
    const { world } = application
    const id = world.random.id()
    this.application = application
    this.world = world
    this.participant = new Directory(id)
    this.host = { name: id, process: this }
    this.program = new SimGuest(application, this)
    application.guests.set(id, this)
    application.everGuests.add(id)
  }

  run(action) {
    if (this.host.process !== this) return
    if (this.backlog) this.backlog.push(action)
    else action()
  }

  after(delayMs, action) {
    this.world.timeline.after(delayMs, () => this.run(action))
  }

  connectionLost(address) {
    this.program.connectionLost(address)
  }

  receive(member, envelope) {
    const isOrdered = envelope.method === 'orders'
    assert(isOrdered || envelope.method === 'reply', `${member.id} dials a guest for ${envelope.method}`)
    if (isOrdered && !member.mastership?.guests.has(this.participant.id)) return
    this.world.network.carry(member.process.host, this.host, () => this.program.calls.receive(envelope))
  }

  /** With or without a word from its system. */
  kill() {
    const { id } = this.participant
    this.host.process = undefined
    this.application.guests.delete(id)
    if (this.world.chance(0.7)) this.application.hangUp(id)
  }

  sleep(durationMs) {
    if (this.backlog) return
    this.backlog = []
    this.world.timeline.after(Math.ceil(durationMs), () => {
      const { backlog } = this
      this.backlog = undefined
      for (const action of backlog) this.run(action)
    })
  }
}

class SimGuest extends SimPeer {
  boot() {
    if (this.worker) return
    const { random } = this.world
    this.id = this.run = this.participant.id
    this.worker = new Worker({ peer: this.id, run: this.run, isGuest: true }, 1 + random.below(3))
    this.link = LINKS[random.below(LINKS.length)]
    // Its machine lacks something, so every task fails on it.
    this.isUnfit = this.world.chance(0.2)
    this.store = Object.assign(Object.create(SimStore.prototype), {
      peer: this,
      calls: this.calls,
      disk: new Map(),
    })
    this.calls.handlers.orders = (orders) => this.toWorker({ type: 'orders', orders })
    this.participant.on('master', () => {
      const { clusterId, master } = this.participant
      this.toWorker({ type: 'master', cluster: clusterId, master: master.id, term: master.term })
    })
    spawn(this.beat())
    spawn(this.attend())
  }

  *beat() {
    for (;;) {
      yield this.calls.sleep(WORKER_TICK_MS)
      this.toWorker({ type: 'tick' })
    }
  }

  *attend() {
    const { world, participant: directory } = this
    for (;;) {
      const [contact] = world.random.sample(world.processes, 1)
      const { clusterId, master } = contact?.participant ?? {}
      // In a storm a cluster may have been taken over, and its old master not know it yet.
      if (contact && (!directory.master || clusterId === directory.clusterId || world.conditions === CALM))
        directory.hear({ clusterId, master, members: contact.participant.members() })
      if (directory.master && (yield this.calls.call(directory.master.id, 'attend', this.id))) {
        this.application.oracle.tally.guestAttemptsAdopted += this.attempts.size
        this.toWorker({ type: 'link', speed: this.link })
      }
      yield this.calls.sleep(ATTEND_MS)
    }
  }

  toWorker(event) {
    const ending = event.type === 'update' && event.state.ending
    if (!ending) return super.toWorker(event)
    const attempt = this.attempts.get(event.attempt)
    return attempt.spawn(this.settle(attempt.assignment, ending), (settled) => {
      this.application.oracle.tally[settled.status === 'completed' ? 'guestTasksDone' : 'guestTasksLost']++
      super.toWorker({ ...event, state: { ending: settled } })
    })
  }

  /** The counterpart of `Depositor`. */
  *settle({ job, task, attempt, work, assignedIn }, ending) {
    assert(work.phase !== 'plan', 'a guest was given a planner')
    if (this.isUnfit) return { status: 'failed', failure: { message: 'unfit', records: [], permanent: true } }
    const output = this.outputs.get(attempt)
    if (!ending.product?.output) return ending
    this.outputs.delete(attempt)
    const { bytes } = ending.product.output
    const deposit = { job, task, attempt, bytes, isPart: makesPart(work), assignedIn }
    for (const { id } of output ? this.world.random.sample(this.participant.members(), 3) : []) {
      const holder = yield this.calls.call(id, 'deposit', { deposit, output })
      if (holder)
        return {
          ...ending,
          product: { ...ending.product, output: { ...ending.product.output, holders: [holder] } },
        }
    }
    return { status: 'lost', reason: 'no member took its output' }
  }
}
