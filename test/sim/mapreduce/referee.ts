// What must hold of one master's sharing of slots, checked at each attempt that it starts or stops.

import assert from 'node:assert'
import { takesSlot } from '../../../scheduler/master/task-set.ts'

const priorityOf = ({ job }) => job.spec.priority

export class Referee {
  attempts = new Set()
  preempted = new Set()

  /** Only in a flush does a master stop attempts for the sake of others. */
  flush(master) {
    this.schedule = master.schedule
    this.isDispatching = true
    const instructions = master.flush()
    this.isDispatching = false
    this.victim = undefined
    for (const { event } of instructions) {
      for (const { attempt } of event?.losses ?? [])
        assert(!this.preempted.has(attempt), `${attempt} was preempted, and is charged for it`)
    }
    return instructions
  }

  opened(attempt, adopted) {
    assert(
      adopted || !this.schedule.workers.get(attempt.worker).isLeaving,
      `${attempt.id} went to a peer that is leaving`,
    )
    if (!adopted && takesSlot(attempt)) {
      const { durations } = this.schedule.tasksOf(attempt)
      const mayQueue = durations.areBrief && this.shareOf(attempt.job) === this.allHolders.length
      assert(
        this.schedule.workers.get(attempt.worker).freeSlots >= 0 || mayQueue,
        `${attempt.id} was started with no slot free`,
      )
      if (this.victim?.worker === attempt.worker) this.checkPreemption(this.victim, attempt)
    }
    this.victim = undefined
    this.attempts.add(attempt)
    if (adopted) return
    assert.equal(this.schedule.jobOf(attempt).slots, this.shareOf(attempt.job), 'a job miscounts its slots')
  }

  closed(attempt) {
    this.attempts.delete(attempt)
    // A roll call ends in a flush too, and gives up the workers that have died during it.
    if (!this.isDispatching || !this.schedule.workers.get(attempt.worker)) return
    assert(!attempt.state.ending, `${attempt.id} was preempted after its end`)
    this.preempted.add(attempt.id)
    // A reduce that is still fetching may be only moved from a crowded worker.
    this.victim = attempt.state.fetching ? undefined : attempt
  }

  checkPreemption(victim, taker) {
    const what = `${taker.id} took the slot of ${victim.id}`
    assert(!taker.backup, `the backup ${what}`)
    assert(priorityOf(taker) >= priorityOf(victim), `${what}, of a higher priority`)
    const [has, isLeft] = [taker, victim].map(({ job }) => this.shareOf(job))
    if (priorityOf(taker) === priorityOf(victim)) assert(has < isLeft, `${what}, an equal that had no more`)
    else assert(isLeft > 0 || has === 0, `${what}, its job's last, though it had others`)
  }

  shareOf(job) {
    return this.allHolders.filter((attempt) => attempt.job === job).length
  }

  get allHolders() {
    return [...this.attempts].filter(takesSlot)
  }
}
