// What the master makes of a worker's report.

import { type AttemptReport, type Ending, type Report, troubleIn } from '../protocol.ts'
import { stepAt, taskOf } from '../table/job.ts'
import { awaits } from '../table/task.ts'
import type { Copies } from './copies.ts'
import type { MapStatusSender } from './map-statuses.ts'
import type { OrderWriter } from './orders.ts'
import type { Permits } from './permits.ts'
import type { Placement } from './placement.ts'
import type { Planners } from './planners.ts'
import type { Proposals } from './proposals.ts'
import type { Recovery } from './recovery.ts'
import type { Reuse } from './reuse.ts'
import type { Schedule } from './schedule.ts'
import type { Sharing } from './sharing.ts'
import type { Attempt } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** The parts of the master that a report has news for. */
interface Audience {
  schedule: Schedule
  placement: Placement
  sharing: Sharing
  recovery: Recovery
  copies: Copies
  planners: Planners
  mapStatuses: MapStatusSender
  orders: OrderWriter
  proposals: Proposals
  reuse: Reuse
  permits: Permits
}

export class ReportReader {
  constructor(
    private readonly self: string,
    private readonly term: number,
    private readonly to: Audience,
  ) {}

  read(report: Report, isRollCallOver: boolean): void {
    const { schedule, recovery, copies, mapStatuses, reuse } = this.to
    const worker = schedule.workers.enrol(report.worker)
    if (report.serial <= worker.reported) return
    const isFirst = worker.reported === 0
    worker.reported = report.serial
    worker.slots = report.slots
    worker.platform = report.platform
    worker.reuseBudgetBytes = report.reuseBudgetBytes ?? Number.POSITIVE_INFINITY
    worker.link = report.link
    worker.noteReport(report.obeyed, schedule.nowMs)
    const awaitsWordOnHints = report.hints && reuse.noteHints(worker, report.hints)

    // Copies come first, since a complaint in this report may give up the only holder that the log knows.
    const awaitsWordOnCopies = copies.noteReport(worker, report, isFirst)
    if (isFirst) for (const held of report.attempts) this.adopt(worker, held)
    const repeatsOldNews = report.attempts.some((held) => !worker.attempts.has(held.attempt))
    for (const attempt of worker.attempts.values()) {
      const held = report.attempts.find((each) => each.attempt === attempt.id)
      // A complaint is repeated, so it can wait until the other workers have told of their copies too.
      if (held?.unfetchable.length && !isRollCallOver) continue
      if (held) this.update(attempt, worker, held)
      else if (!attempt.assignment && !attempt.state.ending) schedule.close(attempt)
    }
    recovery.noteEvictions(worker, report.evicted)
    const wantsNextBatch = mapStatuses.noteReport(worker, report)
    const awaitsWord =
      awaitsWordOnCopies || awaitsWordOnHints || report.attempts.some(({ renewal }) => renewal)
    if (isFirst || wantsNextBatch || repeatsOldNews || awaitsWord) schedule.workers.outdated.add(worker)
    schedule.workers.available.add(worker)
  }

  /** Takes over an attempt that an earlier master started, if its task still needs it. */
  private adopt(worker: WorkerRecord, held: AttemptReport): void {
    const { schedule, permits } = this.to
    const { attempt: id, task, backup, planner } = held
    const running = schedule.jobs.get(held.job)
    const tasks = running?.tasksOf(task)
    if (!running || !tasks || tasks.attempts.has(id) || !awaits(tasks.tasks[task.index], id)) return
    const { job } = running
    // Two planners would do no harm to the result, but would both run the user's function.
    if (planner && (planner.epoch !== job.epoch || tasks.attempts.size > 0)) return
    // Its permit may have lapsed and gone to another while its worker was out of touch.
    if (!planner && !held.ending && !permits.hasRoom(job, stepAt(job, task.step), id)) return
    // Its ending, if it has one, is then taken as news.
    const state = { ...stateOf(held), ending: undefined }
    const attempt = schedule.open(running, {
      id,
      task,
      backup,
      worker: worker.id,
      assignment: undefined,
      state,
    })
    running.starts.countAdopted(attempt, this.term)
  }

  private update(attempt: Attempt, worker: WorkerRecord, held: AttemptReport): void {
    const { schedule, sharing, recovery, planners, orders } = this.to
    orders.noteReceived(attempt, worker)
    if (attempt.state.ending) return
    const hadNoSlot = attempt.state.isLookup || Boolean(attempt.state.planner?.stepsAsked)
    schedule.tasksOf(attempt).update(attempt, stateOf(held))
    const { ending, planner, unfetchable } = held
    if (!hadNoSlot && (ending || planner?.stepsAsked)) sharing.noteSlotLeft(attempt, worker)
    const trouble = worker.id.isGuest ? troubleIn(held) : undefined
    if (trouble !== undefined) {
      recovery.noteGuestTrouble(attempt, worker, trouble)
      return
    }
    if (planner && !ending && planners.noteRequests(attempt)) recovery.noteNewStep(attempt)
    if (unfetchable.length > 0) recovery.noteUnfetchable(attempt)
    // Recovery has already given up a map that cannot fetch its parts, however it ended.
    if (ending && !(unfetchable.length > 0 && attempt.task.phase === 'map'))
      this.takeEnding(attempt, worker, ending)
  }

  /** A plan, a completion or a failure stays in the schedule, and so with its worker, until the log has it. */
  private takeEnding(attempt: Attempt, worker: WorkerRecord, ending: Ending): void {
    const { schedule, placement, recovery, copies, planners, proposals, reuse } = this.to
    const { id, job, task, backup, state } = attempt
    switch (ending.status) {
      case 'planned': {
        const { steps, used, returned } = ending
        proposals.add(job.spec.id, {
          type: 'planned',
          attempt: id,
          epoch: state.planner?.epoch ?? 0,
          steps,
          used,
          returned,
        })
        break
      }
      case 'completed': {
        const winner = { attempt: id, runMs: schedule.nowMs - attempt.readySinceMs, ...ending.product }
        recovery.noteSuccess(attempt, worker)
        if (worker.id.isGuest) recovery.noteGuestCompletion(attempt, worker, winner)
        placement.noteCompletion(attempt, winner)
        const completion = { type: 'completed', task, winner, backup } as const
        // While tasks are queued, the phase does not wait for this one. The master's own worker would die with it.
        if (schedule.tasksOf(attempt).queued.size > 0 && worker.id.peer !== this.self)
          proposals.addUnhurried(job.spec.id, completion)
        else proposals.add(job.spec.id, completion)
        copies.noteCompletion(attempt, winner)
        planners.forecast(attempt, ending.product)
        break
      }
      case 'failed':
        placement.avoid(taskOf(job, task), worker.id.peer)
        proposals.add(job.spec.id, { type: 'failed', task, attempt: id, failure: ending.failure })
        break
      case 'lost':
        recovery.noteLost(attempt, worker, ending)
        break
      case 'blocked':
        recovery.noteBlocked(attempt, ending.reason)
        break
      case 'missed':
        reuse.noteMiss(attempt, worker)
        schedule.close(attempt)
    }
  }
}

function stateOf({
  fetching,
  isLookup,
  pulledStatuses,
  progress,
  inputBytes,
  unfetchable,
  planner,
  renewal,
  ending,
}: AttemptReport): Attempt['state'] {
  return { fetching, isLookup, pulledStatuses, progress, inputBytes, unfetchable, planner, renewal, ending }
}
