// The simulator's counterpart of MasterDriver and StoreMaster, around the product's Master and Repair.

import { fleetOf } from '../../../node/peer/mastership.ts'
import { Master } from '../../../scheduler/master/master.ts'
import { Repair } from '../../../storage/repair/repair.ts'
import { spawn } from './calls.ts'
import { Referee } from './referee.ts'
import { dueEvent } from './reuse.ts'
import { carryOut } from './store.ts'

export class SimMastership {
  isOver = false
  flushIsDue = false
  referee = new Referee()
  guests = new Map()

  constructor(peer, term) {
    const { participant, state } = peer
    this.peer = peer
    this.calls = peer.calls
    this.repair = new Repair(state.namespace)
    this.holders = (block) => this.repair.preferredHolders(block).map(({ id }) => id)
    const fleet = fleetOf(
      participant,
      { holders: this.holders, isLost: (file) => this.repair.isLost(file) },
      this.guests,
    )
    const { tally } = peer.application.oracle
    this.master = new Master(peer.id, term, state.table, fleet, {
      opened: (attempt, adopted) => {
        this.referee.opened(attempt, adopted)
        if (adopted && attempt.state.planner?.stepsAsked) tally.plannersAdopted++
      },
      closed: (attempt) => {
        this.referee.closed(attempt)
        if (!attempt.step && this.referee.preempted.has(attempt.id)) tally.plannersPreempted++
      },
    })
    peer.application.referees.push(this.referee)
    this.membersChanged()
  }

  get nowMs() {
    return this.peer.world.timeline.nowMs
  }

  membersChanged() {
    this.repair.locations.setMembers(this.peer.participant.members())
    this.handle({ type: 'members' })
    this.followDismissals()
  }

  /** The counterpart of `Dismisser`. */
  followDismissals() {
    const { participant, process, state } = this.peer
    const members = participant.members()
    for (const member of members) {
      if (member.state === 'dead' && state.dismissals.covers(member))
        process.handle({ type: 'dismissed', id: member.id })
    }
    for (const peers of state.dismissals.due(members)) {
      process.request({ type: 'propose', command: { peers } }, ({ error }) => {
        if (!error && !this.isOver) this.followDismissals()
      })
    }
  }

  tick() {
    this.handle({ type: 'tick', epochMs: this.peer.process.epochMs })
    this.follow(this.repair.tick(this.nowMs))
    // It does not wait to hear of one proposal before the next, so that the table has repeats to refuse.
    for (const standing of this.peer.state.table.standing.values()) {
      const due = this.peer.world.chance(0.3) && dueEvent(standing, this.peer)
      if (due) this.spawn(this.propose(...due))
    }
  }

  handle(event) {
    this.master.handle(event)
    this.peer.application.changedMasters.add(this)
    if (this.flushIsDue) return
    this.flushIsDue = true
    this.peer.process.after(0, () => {
      this.flushIsDue = false
      if (this.isOver) return
      this.peer.application.changedMasters.add(this)
      for (const instruction of this.referee.flush(this.master)) this.spawn(this.carryOut(instruction))
    })
  }

  spawn(routine, done) {
    spawn(routine, done, () => this.isOver)
  }

  follow(orders) {
    for (const order of orders) {
      if (order.isMove) this.noteMove(order)
      this.spawn(carryOut(order, this), (outcome) =>
        this.follow(this.repair.finished(order, outcome, this.nowMs)),
      )
    }
  }

  noteMove({ block, target }) {
    const { application, world } = this.peer
    application.onMove?.({ block, host: world.hosts.find(({ id }) => id === target), master: this })
  }

  *carryOut(instruction) {
    const { type, job } = instruction
    if (type === 'send') return this.calls.send(instruction.peer, 'orders', instruction.orders)
    if (type === 'propose') return yield* this.propose(job, instruction.event)
    if (type === 'publish') this.peer.application.oracle.publishing(this.peer, job, instruction.shares)
    yield this.calls.sleep(4000 * this.peer.world.random.fraction() ** 2)
    return yield* this.propose(job, { type: type === 'publish' ? 'published' : 'cleared' })
  }

  *propose(job, event) {
    const command = { ...event, job, atMs: this.peer.process.epochMs }
    const { value: effects } = yield this.calls.request({ type: 'propose', command: { jobs: command } })
    if (effects && !this.isOver) this.handle({ type: 'applied', command, effects })
    return effects
  }

  *changeNamespace(request) {
    const namespace = request.type === 'open' ? { ...request, era: this.peer.participant.clusterId } : request
    return (yield this.calls.request({ type: 'propose', command: { namespace } })).value
  }
}
