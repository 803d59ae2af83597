// The master's side of the talk with a job's planner: the steps that it asks for go to the log, and their results go back.

import { MAX_NOTE_BYTES, type StepId, type StepResult } from '../../jobs/index.ts'
import type { Answer } from '../protocol.ts'
import { findStep } from '../table/job.ts'
import type { TaskRef } from '../table/names.ts'
import { lastPhase, resultOf, type Step } from '../table/step.ts'
import type { Product } from '../table/task.ts'
import type { Propose } from './ports.ts'
import type { RunningJob } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import type { Attempt } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** A forecast is sent twice, the second time as the result, which pays only while it is small. */
const FORECAST_BYTES = 64 * 1024

/** What has been done about one request. */
interface Handling {
  isProposed?: true
  /** The orders that last said that the log has the plan, and those that last had the result. */
  acceptedIn?: number
  answeredIn?: number
  /** A forecast that waits for the next orders. One that is lost is not repeated. */
  forecast?: StepResult
}

export class Planners {
  private readonly handlings = new WeakMap<Attempt, Map<StepId, Handling>>()
  /** The latest `stepsAsked` of each attempt that has gone to the log. */
  private readonly proposedCounts = new WeakMap<Attempt, number>()

  constructor(
    private readonly schedule: Schedule,
    private readonly propose: Propose,
  ) {}

  /** To be called with each report of a planner's attempt. Says whether it asks for a step that is new. */
  noteRequests(attempt: Attempt): boolean {
    const { id, job, worker, state } = attempt
    if (!state.planner) return false
    const { epoch, slots, stepsAsked, requests } = state.planner
    const before = this.handlings.get(attempt)
    const handlings = new Map(
      requests.map((request): [StepId, Handling] => [request.id, before?.get(request.id) ?? {}]),
    )
    this.handlings.set(attempt, handlings)

    const steps = requests.flatMap(({ id, plan }) =>
      plan && !findStep(job, id) && !handlings.get(id)?.isProposed ? [plan] : [],
    )
    for (const step of steps) handlings.set(step.id, { isProposed: true })
    // The count rises with no new step when a forecast comes true.
    const isFurther =
      stepsAsked > Math.max(job.planning?.stepsReached ?? 0, this.proposedCounts.get(attempt) ?? 0)
    if (steps.length > 0 || isFurther) {
      this.proposedCounts.set(attempt, stepsAsked)
      this.propose(job.spec.id, {
        type: 'asked',
        attempt: id,
        epoch,
        steps,
        peer: worker.peer,
        slots,
        stepsAsked,
      })
    }
    this.touchIfDue(attempt)
    return steps.length > 0
  }

  /** To be called when the table has changed the job. */
  follow(job: RunningJob): void {
    for (const attempt of job.planner.attemptsOf(0)) this.touchIfDue(attempt)
  }

  /**
   * To be called when an attempt's completion is proposed. If that will finish a step which only hands back a note,
   * as `count` and `reduce` do, the planner can go on meanwhile, and its next request shares the wait for the log.
   */
  forecast(finisher: Attempt, { note, output }: Product): void {
    const { step, task } = finisher
    if (!step || output || !note || !isLastToFinish(step, task)) return
    const notes = [...resultOf(step).notes, note]
    if (bytesOfNotes(notes) > FORECAST_BYTES) return
    for (const planner of this.schedule.jobOf(finisher).planner.attemptsOf(0)) {
      const handling = this.handlings.get(planner)?.get(step.plan.id)
      if (handling) handling.forecast = { partBytes: [], notes }
      this.touchIfDue(planner)
    }
  }

  /** Results that would not fit in the message stay due, and go out after the worker's next report. */
  answersFor(worker: WorkerRecord, serial: number): Answer[] {
    const answers: Answer[] = []
    let room = MAX_NOTE_BYTES
    for (const attempt of worker.attempts.values()) {
      for (const [id, handling] of this.due(attempt, worker)) {
        const step = findStep(attempt.job, id)
        const result = step?.state === 'finished' ? resultOf(step) : undefined
        const bytes = bytesOfNotes(result?.notes ?? [])
        if (bytes > room) continue
        room -= bytes
        handling[result ? 'answeredIn' : 'acceptedIn'] = serial
        answers.push({ attempt: attempt.id, step: id, result, forecast: handling.forecast })
        handling.forecast = undefined
      }
    }
    return answers
  }

  private touchIfDue(attempt: Attempt): void {
    const worker = this.schedule.workers.get(attempt.worker)
    if (worker && this.due(attempt, worker).length > 0) this.schedule.workers.outdated.add(worker)
  }

  /** A result may be large, so an answer is repeated only once the worker has shown that it went missing. */
  private due(attempt: Attempt, { obeyed }: WorkerRecord): [StepId, Handling][] {
    const { job, state } = attempt
    // A planner of an earlier epoch has heard results that were taken back, and must not mix them with the new.
    if (state.planner?.epoch !== job.epoch || state.ending) return []
    return state.planner.requests.flatMap(({ id, plan }): [StepId, Handling][] => {
      const step = findStep(job, id)
      const handling = this.handlings.get(attempt)?.get(id)
      if (!step || !handling) return []
      const { answeredIn = 0, acceptedIn = 0 } = handling
      const isDue =
        step.state === 'finished' ? answeredIn <= obeyed : plan !== undefined && acceptedIn <= obeyed
      return isDue || handling.forecast ? [[id, handling]] : []
    })
  }
}

function isLastToFinish(step: Step, { phase }: TaskRef): boolean {
  const tasks = step.tasks[lastPhase(step)]
  return phase === lastPhase(step) && tasks.length === 1 && !tasks[0].winner
}

function bytesOfNotes(notes: Uint8Array[]): number {
  return notes.reduce((sum, note) => sum + note.length, 0)
}
