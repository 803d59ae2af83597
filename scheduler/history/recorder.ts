import type { AttemptListener } from '../master/schedule.ts'
import { type Attempt, takesSlot } from '../master/task-set.ts'
import type { JobEvent } from '../table/commands.ts'
import { taskOf } from '../table/job.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import type { TaskRecord } from '../table/task.ts'
import type { AttemptSpan, Timings, Unlogged } from './span.ts'

/** Times one term's attempts. Their spans ride on entries that the log takes anyway, and so reach the standbys. */
export class SpanRecorder implements AttemptListener {
  private readonly running = new Map<AttemptId, { span: AttemptSpan; attempt: Attempt }>()
  private readonly untold = new Set<AttemptSpan>()
  private readonly stopped: AttemptSpan[] = []
  /** A task may start again before the log has its loss. */
  private readonly interrupted = new WeakSet<TaskRecord>()

  constructor(
    private readonly term: number,
    private readonly epochMs: () => number,
  ) {}

  opened(attempt: Attempt, adopted: boolean): void {
    const task = taskOf(attempt.job, attempt.task)
    const isRerun = task.trouble !== undefined || this.interrupted.has(task)
    const kind = attempt.backup ? 'backup' : isRerun ? 'rerun' : 'first'
    const startMs = this.epochMs()
    const peer = attempt.worker.peer
    const span: AttemptSpan = {
      attempt: attempt.id,
      job: attempt.job.spec.id,
      task: attempt.task,
      peer,
      kind,
      startMs,
      endMs: startMs,
      adopted,
    }
    this.running.set(attempt.id, { span, attempt })
    this.untold.add(span)
  }

  closed(attempt: Attempt): void {
    const task = taskOf(attempt.job, attempt.task)
    if (task.status !== 'done') this.interrupted.add(task)
    this.stop(attempt.id)
  }

  /** What is to enter the log with this event. */
  take(event: JobEvent): Timings {
    if (event.type === 'completed') this.stop(event.winner.attempt)
    else if (event.type === 'planned' || event.type === 'failed') this.stop(event.attempt)
    // Starts are logged only now and then, by when most short attempts have ended.
    const begun = event.type === 'started' ? [...this.untold].map((span) => ({ ...span })) : []
    if (begun.length > 0) this.untold.clear()
    return { term: this.term, begun, ended: this.stopped.splice(0) }
  }

  unlogged(job: JobId): Unlogged[] {
    const endMs = this.epochMs()
    const running = [...this.running.values()].map(({ span, attempt: { state } }) => ({
      span: { ...span, endMs },
      running: { counters: state.progress.counters, inputBytes: state.inputBytes },
    }))
    return [...this.stopped.map((span) => ({ span })), ...running].filter(({ span }) => span.job === job)
  }

  /** How many attempts each peer runs, leaving out those that hold no slot. */
  busySlots(): Map<string, number> {
    const busy = new Map<string, number>()
    for (const { span, attempt } of this.running.values()) {
      if (takesSlot(attempt)) busy.set(span.peer, (busy.get(span.peer) ?? 0) + 1)
    }
    return busy
  }

  private stop(id: AttemptId): void {
    const span = this.running.get(id)?.span
    if (!span) return
    this.running.delete(id)
    this.untold.delete(span)
    span.endMs = this.epochMs()
    this.stopped.push(span)
  }
}
