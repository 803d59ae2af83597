// Writes each worker's orders.

import { type Briefing, type JobInUse, type Orders, packBoundaries } from '../protocol.ts'
import { programOf } from '../table/spec.ts'
import type { Copies } from './copies.ts'
import type { LinkBudget } from './link-budget.ts'
import type { MapStatusSender } from './map-statuses.ts'
import type { Permits } from './permits.ts'
import type { Planners } from './planners.ts'
import type { MasterInstruction } from './ports.ts'
import type { Reuse } from './reuse.ts'
import type { RunningJob, RunningStep } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import type { Attempt } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

export class OrderWriter {
  private readonly briefings = new WeakMap<RunningStep, Briefing>()
  /** The steps whose briefing each worker is known to have. */
  private readonly briefed = new WeakMap<WorkerRecord, WeakSet<RunningStep>>()

  constructor(
    private readonly sender: Pick<Orders, 'master' | 'term'>,
    private readonly schedule: Schedule,
    private readonly mapStatuses: MapStatusSender,
    private readonly planners: Planners,
    private readonly copies: Copies,
    private readonly reuse: Reuse,
    private readonly linkBudget: LinkBudget,
    private readonly permits: Permits,
  ) {}

  /** Orders for every worker that is due some. */
  write(): MasterInstruction[] {
    const instructions: MasterInstruction[] = []
    let jobs: JobInUse[] | undefined
    for (const workers of [this.mapStatuses.admitted(), this.schedule.workers.outdated]) {
      for (const worker of workers) {
        jobs ??= [...this.schedule.jobs.values()].map(stepsInUse)
        instructions.push({ type: 'send', peer: worker.id.peer, orders: this.ordersFor(worker, jobs) })
      }
    }
    return instructions
  }

  /** A worker that reports an attempt has had its assignment, and the briefing that came with it. */
  noteReceived(attempt: Attempt, worker: WorkerRecord): void {
    const step = attempt.assignment && this.stepOf(attempt)
    attempt.assignment = undefined
    if (step) this.briefed.set(worker, (this.briefed.get(worker) ?? new WeakSet()).add(step))
  }

  private ordersFor(worker: WorkerRecord, jobs: JobInUse[]): Orders {
    const { schedule } = this
    const serial = schedule.nextSerial()
    const attempts = [...worker.attempts.values()]
    const unreported = attempts.filter((attempt) => attempt.assignment)
    const steps = new Set(unreported.flatMap((attempt) => this.stepOf(attempt) ?? []))
    worker.noteOrders(serial, schedule.nowMs)
    schedule.workers.outdated.delete(worker)
    return {
      master: this.sender.master,
      term: this.sender.term,
      serial,
      run: worker.id.run,
      attempts: attempts.map((attempt) => attempt.id),
      assignments: unreported.flatMap((attempt) => attempt.assignment ?? []),
      briefings: [...steps]
        .filter((step) => !this.briefed.get(worker)?.has(step))
        .map((step) => this.briefingOf(step)),
      jobs,
      mapStatuses: this.mapStatuses.batchesFor(worker, serial),
      answers: this.planners.answersFor(worker, serial),
      renewals: this.permits.renewalsFor(worker),
      copies: this.copies.ordersFor(worker),
      mayLeave: this.copies.mayLeave(worker),
      reportMs: schedule.workers.reportMs,
      hints: this.reuse.acknowledgementFor(worker),
      ...(this.linkBudget.takeReminder(worker) && { isLinkTooSlow: true }),
    }
  }

  private stepOf(attempt: Attempt): RunningStep | undefined {
    return this.schedule.jobOf(attempt).steps.get(attempt.task.step)
  }

  private briefingOf(running: RunningStep): Briefing {
    const { number, plan } = running.step
    const briefing = this.briefings.get(running) ?? {
      program: programOf(running.job.spec),
      step: number,
      operators: plan.operators,
      values: plan.values,
      boundaries: packBoundaries(plan.boundaries),
      reuse: plan.reuse && { folder: plan.reuse.folder, choices: plan.reuse.choices },
    }
    this.briefings.set(running, briefing)
    return briefing
  }
}

function stepsInUse({ id, steps, latestFinished }: RunningJob): JobInUse {
  const read = [...steps.values()].flatMap(({ step }) => step.parents)
  for (const { number, parents } of latestFinished) read.push(number, ...parents)
  return { id, running: [...steps.keys()], read: [...new Set(read)] }
}
