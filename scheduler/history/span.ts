import type { Counters } from '../../jobs/index.ts'
import type { AttemptId, TaskRef } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'

/** What a peer was when an attempt began on it. */
export interface PeerLabel {
  address?: string
  role?: 'master' | 'standby' | 'worker' | 'guest'
}

/** Where and when an attempt ran, in epoch milliseconds by the log's clock. */
export interface AttemptSpan extends PeerLabel {
  attempt: AttemptId
  job: JobId
  task: TaskRef
  peer: string
  kind: 'first' | 'backup' | 'rerun'
  startMs: number
  endMs: number
}

/** What rides on an entry of the log, about attempts of any job. Only the history reads it. */
export interface Timings {
  term: number
  /** Told once, and only of attempts that last, so that a later master knows when they began. */
  begun: AttemptSpan[]
  ended: AttemptSpan[]
}

/** A bar of a job's timeline: one attempt, or `count` alike, of which `attempt` is the first. */
export interface TimelineBar extends Omit<AttemptSpan, 'job' | 'task'>, TaskRef {
  /** An attempt is `stopped` when another wins or takes its slot or its job ends, and `undone` when its output is lost. */
  outcome: 'running' | 'done' | 'failed' | 'lost' | 'undone' | 'stopped'
  count: number
  /** Why it failed or was lost. */
  reason?: string
}

/** Joins the bars that are alike and end within the same `grainMs`. */
export function coarsen(bars: TimelineBar[], grainMs: number): TimelineBar[] {
  const groups = new Map<string, TimelineBar>()
  for (const bar of bars) {
    const key = `${Math.floor(bar.endMs / grainMs)} ${bar.peer} ${bar.phase} ${bar.kind} ${bar.outcome}`
    const group = groups.get(key)
    if (group) {
      group.startMs = Math.min(group.startMs, bar.startMs)
      group.endMs = Math.max(group.endMs, bar.endMs)
      group.count += bar.count
    } else {
      groups.set(key, bar)
    }
  }
  return [...groups.values()]
}

/** An attempt of which the log knows nothing yet. */
export interface Unlogged {
  span: AttemptSpan
  /** Absent once it has stopped. */
  running?: { counters: Counters; inputBytes: number }
}
