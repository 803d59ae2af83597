// When the master's news goes to the log, and in what order. Each write costs every voter two messages and a sync, so
// in a large cluster what nothing waits for is held a moment, and shares one.

import type { JobEvent } from '../table/commands.ts'
import type { JobId } from '../table/spec.ts'
import { type MasterInstruction, TICK_MS } from './ports.ts'
import type { Schedule } from './schedule.ts'

/** How often the count of a job's attempts may cost the log a write of its own. */
const STARTS_ALONE_MS = 1000
/** Workers repeat a completion in each report until the log has it. */
const MOST_HELD = 32

export class Proposals {
  private readonly due: MasterInstruction[] = []
  private readonly held = new Map<JobId, JobEvent[]>()
  private releasedAtMs = 0

  /** `takeCopies` gives the entry for the holders that a job's outputs have gained, if any have. */
  constructor(
    private readonly schedule: Schedule,
    private readonly takeCopies: (job: JobId) => JobEvent | undefined,
  ) {}

  add(job: JobId, event: JobEvent): void {
    // An entry may end the job, so the count of its attempts goes to the log first. Completions and requests
    // are many and seldom end it, so they take the count along only once a tick.
    this.release(job, event.type === 'completed' || event.type === 'asked' ? TICK_MS : 0)
    this.due.push({ type: 'propose', job, event })
  }

  /** For a completion that holds up no task. Its worker keeps it until the log does, so it outlives this master. */
  addUnhurried(job: JobId, event: JobEvent): void {
    const held = this.held.get(job) ?? []
    if (this.schedule.workers.unhurriedMs === 0 || held.length === MOST_HELD) this.add(job, event)
    else this.held.set(job, [...held, event])
  }

  tick(): void {
    const { jobs, workers, nowMs } = this.schedule
    if (nowMs - this.releasedAtMs < workers.unhurriedMs) return
    this.releasedAtMs = nowMs
    for (const job of new Set([...jobs.keys(), ...this.held.keys()])) this.release(job, STARTS_ALONE_MS)
  }

  take(): MasterInstruction[] {
    return this.due.splice(0)
  }

  /** A new holder must come after its output's completion, and before the loss of the holder that it was copied from. */
  private release(job: JobId, startsGapMs: number): void {
    const starts = this.schedule.jobs.get(job)?.starts.take(this.schedule.nowMs, startsGapMs)
    if (starts) this.due.push({ type: 'propose', job, event: starts })
    for (const event of this.held.get(job) ?? []) this.due.push({ type: 'propose', job, event })
    this.held.delete(job)
    const copies = this.takeCopies(job)
    if (copies) this.due.push({ type: 'propose', job, event: copies })
  }
}
