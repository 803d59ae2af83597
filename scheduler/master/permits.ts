// A step that calls a service may have only so many attempts at once, since each uses a fixed share of the service's
// limits. A task calls only while its permit is fresh, and asks the master to renew it. So a permit that is taken from
// a silent worker is given to another only once it must have lapsed.

import { PERMIT_MS } from '../../jobs/index.ts'
import type { Orders } from '../protocol.ts'
import type { Job } from '../table/job.ts'
import type { AttemptId } from '../table/names.ts'
import type { Step } from '../table/step.ts'
import type { AttemptListener, Schedule } from './schedule.ts'
import type { Attempt } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** A deposed master may renew a permit for 2 s more, and the last calls need time to end. */
export const LAPSE_MS = PERMIT_MS + 3000
/** An attempt that has failed may have crashed, and left calls on which the service is still at work. */
const COOL_OFF_MS = 1000
const ROUNDING = 1e-9

interface Permit {
  attempt: Attempt
  /** Set once the attempt is closed. */
  lapsesAtMs?: number
}

export class Permits implements AttemptListener {
  private readonly granted = new WeakMap<Job, Permit[]>()
  /** An earlier master may have granted permits of these jobs to workers that this one has not heard from. */
  private readonly inherited: WeakSet<Job>

  constructor(
    private readonly schedule: Schedule,
    running: Iterable<Job>,
  ) {
    this.inherited = new WeakSet(running)
  }

  opened(attempt: Attempt): void {
    if (attempt.step?.plan.permits && !attempt.state.isLookup)
      this.granted.set(attempt.job, [...this.heldIn(attempt.job, attempt.id), { attempt }])
  }

  closed(attempt: Attempt): void {
    const permit = this.granted.get(attempt.job)?.find((each) => each.attempt === attempt)
    if (permit) permit.lapsesAtMs = this.schedule.nowMs + (attempt.state.ending ? COOL_OFF_MS : LAPSE_MS)
  }

  mayStart(job: Job, step: Step): boolean {
    return !step.plan.permits || (this.knowsAll(job) && this.hasRoom(job, step))
  }

  /**
   * Steps from one line of the user's code, such as the rounds of a loop, share their limits. An attempt that is
   * `returning`, as on a guest after a break, may take back its own permit before that has lapsed.
   */
  hasRoom(job: Job, { plan }: Step, returning?: AttemptId): boolean {
    if (!plan.permits) return true
    let share = 1 / plan.permits
    for (const { attempt } of this.heldIn(job, returning)) {
      const { label, permits = 1 } = (attempt.step as Step).plan
      if (label?.source === plan.label?.source) share += 1 / permits
    }
    return share <= 1 + ROUNDING
  }

  renewalsFor(worker: WorkerRecord): Orders['renewals'] {
    const renewals: [AttemptId, number][] = []
    for (const { id, job, state } of worker.attempts.values())
      if (state.renewal && this.knowsAll(job)) renewals.push([id, state.renewal])
    return renewals.length > 0 ? renewals : undefined
  }

  private knowsAll(job: Job): boolean {
    return !this.inherited.has(job) || this.schedule.nowMs >= LAPSE_MS
  }

  private heldIn(job: Job, except?: AttemptId): Permit[] {
    const isHeld = ({ attempt, lapsesAtMs = Number.POSITIVE_INFINITY }: Permit): boolean =>
      attempt.id !== except &&
      attempt.state.ending?.status !== 'completed' &&
      this.schedule.nowMs < lapsesAtMs
    return this.granted.get(job)?.filter(isHeld) ?? []
  }
}
