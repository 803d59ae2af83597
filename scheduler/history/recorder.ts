import type { AttemptListener } from '../master/schedule.ts'
import type { Attempt } from '../master/task-set.ts'
import type { Report } from '../protocol.ts'
import type { JobEvent } from '../table/commands.ts'
import { taskOf } from '../table/job.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import type { TaskRecord } from '../table/task.ts'
import type { AttemptSpan, PeerLabel, Timings, Unlogged } from './span.ts'

/** Times one term's attempts. Their spans ride on entries that the log takes anyway, and so reach the standbys. */
export class SpanRecorder implements AttemptListener {
  private readonly running = new Map<AttemptId, { span: AttemptSpan; attempt: Attempt }>()
  private readonly untold = new Set<AttemptSpan>()
  private readonly stopped: AttemptSpan[] = []
  /** A task may start again before the log has its loss. */
  private readonly interrupted = new WeakSet<TaskRecord>()
  /** When the attempts that have ended did so, by their workers' word. The news may have waited for a master. */
  private readonly endedAtMs = new WeakMap<AttemptSpan, number>()
  /** The attempts of the latest report, which are the ones that the master may adopt. */
  private reported = new Map<AttemptId, { startMs: number; endMs?: number }>()

  constructor(
    private readonly term: number,
    private readonly epochMs: () => number,
    private readonly labelOf: (peer: string) => PeerLabel | undefined,
  ) {}

  /** To be called before the master reads the report. */
  noteReport({ attempts, times }: Report): void {
    if (!times) return
    const nowMs = this.epochMs()
    this.reported = new Map(
      attempts.map(({ attempt, ending }, at) => {
        const [begunAgoMs, endedAgoMs] = times.ages[at]
        return [attempt, { startMs: nowMs - begunAgoMs, endMs: ending && nowMs - endedAgoMs }]
      }),
    )
    for (const { attempt } of attempts) this.noteEnd(attempt)
  }

  opened(attempt: Attempt): void {
    const task = taskOf(attempt.job, attempt.task)
    const isRerun = task.trouble !== undefined || this.interrupted.has(task)
    const kind = attempt.backup ? 'backup' : isRerun ? 'rerun' : 'first'
    const startMs = this.reported.get(attempt.id)?.startMs ?? this.epochMs()
    const peer = attempt.worker.peer
    const span: AttemptSpan = {
      attempt: attempt.id,
      job: attempt.job.spec.id,
      task: attempt.task,
      peer,
      ...this.labelOf(peer),
      kind,
      startMs,
      endMs: startMs,
    }
    this.running.set(attempt.id, { span, attempt })
    this.untold.add(span)
    this.noteEnd(attempt.id)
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
    const running = [...this.running.values()].map(({ span, attempt: { state } }) => ({
      span: { ...span, endMs: this.endOf(span) },
      running: { counters: state.progress.counters, inputBytes: state.inputBytes },
    }))
    return [...this.stopped.map((span) => ({ span })), ...running].filter(({ span }) => span.job === job)
  }

  private noteEnd(id: AttemptId): void {
    const span = this.running.get(id)?.span
    const endMs = this.reported.get(id)?.endMs
    if (span && endMs !== undefined) this.endedAtMs.set(span, Math.min(endMs, this.endOf(span)))
  }

  private endOf(span: AttemptSpan): number {
    return Math.max(span.startMs, this.endedAtMs.get(span) ?? this.epochMs())
  }

  private stop(id: AttemptId): void {
    const span = this.running.get(id)?.span
    if (!span) return
    this.running.delete(id)
    this.untold.delete(span)
    span.endMs = this.endOf(span)
    this.stopped.push(span)
  }
}
