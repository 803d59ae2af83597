import type { Loss } from '../table/commands.ts'
import { type TaskRef, taskOfAttempt, type Winner } from '../table/task.ts'
import { addFlow, emptyFlow, type Flow } from './flow.ts'
import { type Partitions, summarizePartitions } from './partitions.ts'
import { coarsen, type Span, type Stint } from './span.ts'
import type { Unlogged } from './stopwatch.ts'

const MOST_SPANS = 2000
const FIRST_GRAIN_MS = 50
const REASON_LENGTH = 2000

/** How a job ran. Its size does not depend on the job's. */
export interface Story {
  /** Set if this peer missed the job's beginning, and knows nothing from before this time. */
  partialSinceMs?: number
  spans: Span[]
  /** The attempts for which there was no room, even joined. */
  omitted: number
  flow: Flow
  partitions?: Partitions
}

/** What the log has told of one job's attempts. */
export class Chronicle {
  private spans: Span[] = []
  private grainMs = FIRST_GRAIN_MS
  private omitted = 0
  private readonly flow: Flow
  private readonly partitionBytes = new Map<number, number>()

  constructor(
    private readonly sinceMs: number,
    private readonly isWhole: boolean,
  ) {
    this.flow = emptyFlow(sinceMs)
  }

  add(stint: Stint, outcome: Span['outcome'], reason?: string): void {
    if (this.spans.length >= MOST_SPANS) this.makeRoom(stint.endMs)
    this.spans.push(spanOf(stint, outcome, reason))
  }

  addWinner(stint: Stint, task: TaskRef, { counters, runMs, inputBytes }: Winner): void {
    const { startMs, endMs } = stint
    const readyMs = task.phase === 'reduce' ? Math.max(startMs, endMs - runMs) : startMs
    this.add(stint, 'done')
    addFlow(this.flow, counters, { startMs, readyMs, endMs })
    if (task.phase === 'reduce') this.partitionBytes.set(task.index, inputBytes)
  }

  /** Gives the peers of those that were still running. */
  markLost(losses: Loss[]): string[] {
    const reasons = new Map(losses.map(({ attempt, reason }) => [attempt, reason]))
    const peers: string[] = []
    for (const span of this.spans) {
      const reason = reasons.get(span.attempt)
      if (reason === undefined || (span.outcome !== 'stopped' && span.outcome !== 'done')) continue
      if (span.outcome === 'stopped') peers.push(span.peer)
      if (span.count > 1) continue
      span.outcome = span.outcome === 'done' ? 'undone' : 'lost'
      span.reason = reason.slice(0, REASON_LENGTH)
    }
    return peers
  }

  tell(unlogged: Unlogged[], reducers: number): Story {
    const spans = this.spans.map((span) => ({ ...span }))
    const flow = structuredClone(this.flow)
    const sizes = new Map(this.partitionBytes)
    for (const { stint, running } of unlogged) {
      if (spans.length < 2 * MOST_SPANS) spans.push(spanOf(stint, running ? 'running' : 'stopped'))
      if (!running) continue
      addFlow(flow, running.counters, { ...stint, readyMs: stint.startMs })
      const { phase, index } = taskOfAttempt(stint.attempt)
      if (phase === 'reduce' && running.inputBytes > 0) sizes.set(index, running.inputBytes)
    }
    return {
      partialSinceMs: this.isWhole ? undefined : this.sinceMs,
      spans,
      omitted: this.omitted + this.spans.length + unlogged.length - spans.length,
      flow,
      partitions: summarizePartitions(sizes, reducers),
    }
  }

  /** Frees half, so that the work of doing so is spread over many attempts. */
  private makeRoom(nowMs: number): void {
    const room = MOST_SPANS / 2
    this.spans = coarsen(this.spans, this.grainMs)
    while (this.spans.length > room && this.grainMs < nowMs - this.sinceMs) {
      this.grainMs *= 2
      this.spans = coarsen(this.spans, this.grainMs)
    }
    for (const { count } of this.spans.splice(0, this.spans.length - room)) this.omitted += count
  }
}

function spanOf(stint: Stint, outcome: Span['outcome'], reason?: string): Span {
  const { attempt, peer, kind, startMs, endMs, adopted } = stint
  const { phase } = taskOfAttempt(attempt)
  reason = reason?.slice(0, REASON_LENGTH)
  return { attempt, peer, kind, startMs, endMs, adopted, phase, outcome, count: 1, reason }
}
