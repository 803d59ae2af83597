// How jobs share the cluster's slots: who gets a free one, who may take one from whom, and what keeps the lowest
// priority from starving. An attempt that loses its slot is only left out of its worker's orders, so the log never charges it.

import type { RunningJob } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import { type Attempt, takesSlot } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** How long a job waits for a slot to come free by itself: from a lower priority, and from an equal. */
const LOWER_PATIENCE_MS = 300
const EQUAL_PATIENCE_MS = 3000
/** Having had to take a slot, it does not wait again for this long, as it would at each phase. */
const IMPATIENT_MS = 5000
/** Enough for a job's next phase or next step to ask for the slot that it has just left. */
const RESERVED_MS = 500

const STARVED_MS = 5000
const SLOTS_FOR_EACH_GRANT = 10
/** After a grant, its slot goes by priority for this many times as long as the attempt took. */
const PAUSE_FACTOR = 4

/** What sharing remembers of a job. */
interface Standing {
  /** The schedule's serial when it came or last started an attempt. */
  servedSerial: number
  /** Since when it has waited for a slot that it could take from another. */
  waitingSinceMs?: number
  /** When it last took one. */
  preemptedAtMs?: number
  /** When higher priorities left it with no slot, if none of its attempts has ended since. */
  starvingSinceMs?: number
  /** A starved job is granted one slot whatever the priorities, until one of its attempts ends. */
  hasGrant: boolean
}

/** A free slot that is not given away for a moment, since it would likely have to be taken back. */
interface Reservation {
  job: RunningJob
  untilMs: number
}

/** A job that may have to give up slots. */
interface Donor {
  job: RunningJob
  /** The attempts not yet offered. Those that would waste the most work come first, and are taken last. */
  attempts: Attempt[]
}

export class Sharing {
  private readonly standings = new WeakMap<RunningJob, Standing>()
  private readonly reservations = new WeakMap<WorkerRecord, Reservation[]>()
  private pausesUntilMs: number[] = []

  constructor(private readonly schedule: Schedule) {}

  /** The highest priority first; among equals, the one with the fewest slots, then the one served longest ago. */
  byClaim(): RunningJob[] {
    const jobs = [...this.schedule.jobs.values()]
    const claims = jobs.map((job) => ({
      job,
      slots: job.slots,
      standing: this.standingOf(job),
      isOwed: this.isOwedSlot(job),
    }))
    claims.sort(
      (a, b) =>
        Number(b.isOwed) - Number(a.isOwed) ||
        b.job.priority - a.job.priority ||
        a.slots - b.slots ||
        a.standing.servedSerial - b.standing.servedSerial,
    )
    return claims.map(({ job }) => job)
  }

  hasGrant(job: RunningJob): boolean {
    return this.standingOf(job).hasGrant
  }

  /** Whether the worker has a free slot that is not being kept for another job. */
  hasRoom(job: RunningJob, worker: WorkerRecord): boolean {
    const { freeSlots } = worker
    if (freeSlots <= 0 || this.isOwedSlot(job)) return freeSlots > 0
    // Until the log has a phase's last ending, the job's next phase cannot ask for the slot.
    const awaitingLog = [...worker.attempts.values()].filter((attempt) => {
      const owner = this.schedule.jobOf(attempt)
      return attempt.state.ending && owner !== job && owner.priority >= job.priority && !owner.hasWork
    })
    const reserved = this.reservationsOn(worker).filter(
      ({ job: owner }) =>
        owner.priority > job.priority || (owner.priority === job.priority && owner.slots < job.slots),
    )
    return freeSlots > Math.max(awaitingLog.length, reserved.length)
  }

  noteSlotTaken(job: RunningJob, worker: WorkerRecord): void {
    this.standingOf(job).servedSerial = this.schedule.serial
    const reservations = this.reservationsOn(worker)
    const at = reservations.findIndex((reservation) => reservation.job === job)
    if (at >= 0) this.reservations.set(worker, reservations.toSpliced(at, 1))
  }

  /** The attempt has ended, or is a planner that has begun to wait. */
  noteSlotLeft(attempt: Attempt, worker: WorkerRecord): void {
    const { nowMs, jobs } = this.schedule
    const job = this.schedule.jobOf(attempt)
    const standing = this.standingOf(job)
    const expectsMore =
      standing.preemptedAtMs !== undefined || job.planner.attemptsOf(0).some(({ state }) => !state.ending)
    if (expectsMore && jobs.size > 1)
      this.reservations.set(worker, [...this.reservationsOn(worker), { job, untilMs: nowMs + RESERVED_MS }])
    if (standing.hasGrant) this.pausesUntilMs.push(nowMs + PAUSE_FACTOR * (nowMs - attempt.readySinceMs))
    relieve(standing)
  }

  notePreemption(taker: RunningJob): void {
    this.standingOf(taker).preemptedAtMs = this.schedule.nowMs
  }

  /** Grants are few and spaced, or a crowd of low jobs would undo the priorities. */
  grantToStarved(): void {
    const { nowMs, workers } = this.schedule
    const jobs = [...this.schedule.jobs.values()]
    const highest = Math.max(...jobs.map(({ priority }) => priority))
    for (const job of jobs.filter(({ slots }) => slots === 0)) {
      if (!this.couldUseGrant(job)) relieve(this.standingOf(job))
      else if (job.priority < highest) this.standingOf(job).starvingSinceMs ??= nowMs
    }
    const standings = jobs.map((job) => this.standingOf(job))
    this.pausesUntilMs = this.pausesUntilMs.filter((untilMs) => nowMs < untilMs)
    const taken = this.pausesUntilMs.length + standings.filter(({ hasGrant }) => hasGrant).length
    const starvedMs = ({ starvingSinceMs = nowMs }: Standing): number => nowMs - starvingSinceMs
    const next = standings
      .filter((standing) => !standing.hasGrant && starvedMs(standing) >= STARVED_MS)
      .sort((a, b) => starvedMs(b) - starvedMs(a))
      .slice(0, Math.max(0, Math.ceil(workers.totalSlots() / SLOTS_FOR_EACH_GRANT) - taken))
    for (const standing of next) standing.hasGrant = true
  }

  /** The attempts whose slots a job may take now, the best to take first. Each is chosen once the last is dealt with. */
  *victimsFor(taker: RunningJob, owners: RunningJob[]): Generator<Attempt> {
    const standing = this.standingOf(taker)
    const rivals = taker.hasWork ? owners.filter((owner) => this.mayTake(taker, owner, owner.slots <= 1)) : []
    standing.waitingSinceMs = rivals.length > 0 ? (standing.waitingSinceMs ?? this.schedule.nowMs) : undefined
    let donors = rivals.filter((rival) => this.hasWaitedOut(taker, rival)).map(donorOf)
    while (taker.hasWork) {
      donors = donors.filter(
        (donor) => donor.attempts.length > 0 && this.mayTake(taker, donor.job, isLast(donor)),
      )
      const victim = donors.sort(byDispensability)[0]?.attempts.pop()
      if (!victim) return
      yield victim
    }
  }

  /**
   * Equals never swap places. A job's last attempt goes only to a higher priority that has no slot at all, and
   * never while it runs on a grant. So some attempt of each job always runs to its end, and nothing livelocks.
   */
  private mayTake(taker: RunningJob, owner: RunningJob, isLastAttempt: boolean): boolean {
    if (owner.priority === taker.priority) return !isLastAttempt && owner.slots > taker.slots + 1
    return owner.priority < taker.priority && (!isLastAttempt || (taker.slots === 0 && !this.hasGrant(owner)))
  }

  private hasWaitedOut(taker: RunningJob, owner: RunningJob): boolean {
    const { nowMs } = this.schedule
    const { waitingSinceMs = nowMs, preemptedAtMs = Number.NEGATIVE_INFINITY } = this.standingOf(taker)
    const patienceMs = owner.priority < taker.priority ? LOWER_PATIENCE_MS : EQUAL_PATIENCE_MS
    return nowMs - waitingSinceMs >= patienceMs || nowMs - preemptedAtMs < IMPATIENT_MS
  }

  /** A grant lasts until it is used, so one given to a planner that has no place would be lost to all other jobs. */
  private couldUseGrant(job: RunningJob): boolean {
    const { spec } = job.job
    if (!job.hasDueStep && job.planner.queued.size === 0) return false
    for (const worker of this.schedule.workers.all())
      if (worker.suits(spec) && (job.hasDueStep || worker.hasRoomForPlanner(spec))) return true
    return false
  }

  private isOwedSlot(job: RunningJob): boolean {
    return this.hasGrant(job) && job.slots === 0
  }

  private reservationsOn(worker: WorkerRecord): Reservation[] {
    return this.reservations.get(worker)?.filter(({ untilMs }) => this.schedule.nowMs < untilMs) ?? []
  }

  private standingOf(job: RunningJob): Standing {
    const standing = this.standings.get(job) ?? { servedSerial: this.schedule.serial, hasGrant: false }
    this.standings.set(job, standing)
    return standing
  }
}

/**
 * What has to leave a worker that holds more than its slots, now that jobs compete. That is maps which queued there
 * while their job was alone, and early reduces that would now wait behind another job's attempts, which may be long.
 */
export function crowdedOut(worker: WorkerRecord): Attempt[] {
  const excess = -worker.freeSlots
  if (excess <= 0) return []
  const attempts = [...worker.attempts.values()].filter(takesSlot)
  const queued = attempts.filter(({ task }) => task.phase === 'map').slice(worker.slots)
  if (queued.length > 0) return queued
  if (attempts.every(({ job }) => job === attempts[0].job)) return []
  return attempts.filter(({ state }) => state.fetching).slice(-excess)
}

function relieve(standing: Standing): void {
  standing.hasGrant = false
  standing.starvingSinceMs = undefined
}

function donorOf(job: RunningJob): Donor {
  return { job, attempts: job.attempts.filter(takesSlot).sort((a, b) => byWaste(b, a)) }
}

function isLast({ attempts }: Donor): boolean {
  return attempts.length === 1
}

/** The lowest priority with the most slots gives first. Any other job would only go on to take a slot from that one. */
function byDispensability(a: Donor, b: Donor): number {
  const [ofA, ofB] = [a, b].map(({ attempts }) => attempts[attempts.length - 1])
  return (
    Number(ofB.backup) - Number(ofA.backup) ||
    Number(isLast(a)) - Number(isLast(b)) ||
    a.job.priority - b.job.priority ||
    b.job.slots - a.job.slots ||
    byWaste(ofA, ofB)
  )
}

/** Backups, then the youngest. All that a new master adopts are of one age, so progress tells them apart. */
function byWaste(a: Attempt, b: Attempt): number {
  return (
    Number(b.backup) - Number(a.backup) ||
    b.readySinceMs - a.readySinceMs ||
    a.state.progress.fraction - b.state.progress.fraction
  )
}
