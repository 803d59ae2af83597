// Jobs of long tasks under a stream of urgent ones that lasts until they have all ended. The storms of
// simulate.ts always end, so they cannot show that nothing starves. Here the network is sound.

import assert from 'node:assert'
import { Random } from '../../election/random.ts'
import { TICK_MS } from '../../scheduler/master/ports.ts'
import { Rig } from '../scheduler/rig.ts'

const URGENT = 2
const START_MS = 1000
/** Every other job may have its grant first, and each grant is followed by a pause. */
const PROGRESS_MS = 120_000

class Contest {
  /** Those that have not ended. */
  jobs = new Map()
  leftMs = new Map()
  tally = { urgentJobs: 0, timedStarts: 0 }

  constructor(seed) {
    const random = new Random(`sharing ${seed}`)
    this.random = random
    this.rig = new Rig([...'abc'].slice(random.below(3)), 1 + random.below(2))
    this.stream = { atOnce: [1, 1, 8][random.below(3)], gapMs: random.below(2000), quietMs: 0 }
    for (let count = 1 + random.below(3); count > 0; count--)
      this.submit({ priority: random.below(URGENT), maps: 1 + random.below(4), taskMs: random.below(4000) })
  }

  submit({ priority, maps, taskMs }) {
    const { rig, random } = this
    const id = random.id().slice(0, 10)
    const mustStart = priority === URGENT && this.urgentJobs().length === 0
    this.jobs.set(id, {
      id,
      priority,
      maps,
      reduces: random.below(3),
      taskMs,
      mustStart,
      movedAtMs: rig.nowMs,
    })
    rig.submit({ id, priority, maxAttempts: 1 })
  }

  urgentJobs() {
    return [...this.jobs.values()].filter(({ priority }) => priority === URGENT)
  }

  step() {
    const { rig, stream, random } = this
    stream.quietMs = this.urgentJobs().length < stream.atOnce ? stream.quietMs + TICK_MS : 0
    if (stream.quietMs * stream.atOnce > stream.gapMs) {
      this.submit({ priority: URGENT, maps: 1 + random.below(3), taskMs: random.below(1000) })
    }
    for (const attempt of rig.running) if (rig.running.includes(attempt)) this.work(attempt)
    for (const job of this.jobs.values()) this.check(job)
    rig.pass(TICK_MS)
  }

  work(attempt) {
    const { rig, leftMs } = this
    const job = this.jobs.get(attempt.job)
    if (attempt.task.phase === 'reduce' && attempt.mapVersion === undefined) {
      if (rig.summary(job.id).maps.done < job.maps) return
      rig.fetch(attempt)
    }
    if (job.mustStart) this.tally.timedStarts++
    job.mustStart = false
    leftMs.set(attempt, (leftMs.get(attempt) ?? job.taskMs * (0.5 + this.random.fraction())) - TICK_MS)
    if (leftMs.get(attempt) > 0) return
    job.movedAtMs = rig.nowMs
    if (attempt.task.phase === 'plan') rig.plan(attempt, job)
    else rig.finish(attempt)
  }

  check(job) {
    const { rig } = this
    const waitedMs = rig.nowMs - job.movedAtMs
    assert(waitedMs < PROGRESS_MS, `job ${job.id} starves`)
    const { schedule, sharing } = rig.master
    // Only another's grant of the only slot may keep an urgent job waiting.
    if (
      schedule.workers.totalSlots() === 1 &&
      [...schedule.jobs.values()].some((each) => sharing.hasGrant(each))
    )
      job.mustStart = false
    assert(!job.mustStart || waitedMs <= START_MS, `urgent job ${job.id} has not started`)
    if (rig.state.table.job(job.id)) return
    assert.equal(rig.summary(job.id).state, 'succeeded')
    this.jobs.delete(job.id)
    if (job.priority === URGENT) this.tally.urgentJobs++
  }
}

export function simulateSharing(seed) {
  const contest = new Contest(seed)
  const { rig, jobs, tally } = contest
  try {
    while (jobs.size > contest.urgentJobs().length) contest.step()
    return { ...tally, preemptions: rig.referee.preempted.size }
  } catch (cause) {
    throw new Error(`Seed ${seed} failed at ${rig.nowMs} ms: ${cause.message}`, { cause })
  }
}
