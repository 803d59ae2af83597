import type { StepId, StepResult } from '../../jobs/index.ts'
import type { Answer } from '../protocol.ts'
import type { PendingRequest } from './ports.ts'

/** What an answer means for the planner. */
export type Verdict =
  | { type: 'news'; result: StepResult }
  /** The step ran again, and came out otherwise than the planner was told. */
  | { type: 'taken-back' }
  | { type: 'nothing' }

/** The steps that one planner has asked for, until the log has their results. */
export class StepRequests {
  private readonly pending = new Map<StepId, PendingRequest>()
  private count = 0
  /**
   * How many requests it has made, leaving out any that followed a forecast which has yet to come true. The next planner
   * prints nothing until it has got as far.
   */
  stepsAsked = 0

  /** While this holds, the planner has gone on with a result that the log lacks, and its ending must wait. */
  get hasForecast(): boolean {
    for (const { forecast } of this.pending.values()) if (forecast) return true
    return false
  }

  all(): PendingRequest[] {
    return [...this.pending.values()]
  }

  add(request: PendingRequest): void {
    this.pending.set(request.id, request)
    this.count++
    if (!this.hasForecast) this.stepsAsked = this.count
  }

  answer({ step, result, forecast }: Answer): Verdict {
    if (!this.pending.has(step)) return { type: 'nothing' }
    const heard = this.pending.get(step)?.forecast
    if (result) this.pending.delete(step)
    else this.pending.set(step, { id: step, bytes: 0, forecast: heard ?? forecast })
    const news = result ?? forecast
    if (!heard && news) return { type: 'news', result: news }
    if (heard && result && !haveSameNotes(heard, result)) {
      this.pending.clear()
      return { type: 'taken-back' }
    }
    if (!this.hasForecast) this.stepsAsked = this.count
    return { type: 'nothing' }
  }
}

function haveSameNotes({ notes }: StepResult, other: StepResult): boolean {
  return (
    notes.length === other.notes.length &&
    notes.every((note, at) => Buffer.compare(note, other.notes[at]) === 0)
  )
}
