import type { Loss } from '../table/commands.ts'
import type { AttemptId, TaskRef } from '../table/names.ts'
import type { Winner } from '../table/task.ts'
import { type Absence, absencesIn, type ClusterEvent, insertByTime } from './events.ts'
import { addFlow, emptyFlow, type Throughput } from './flow.ts'
import { type AttemptSpan, coarsen, type TimelineBar, type Unlogged } from './span.ts'

const MOST_BARS = 2000
const MOST_EVENTS = 200
const MOST_PARTITION_BARS = 128
const FIRST_GRAIN_MS = 50
const REASON_LENGTH = 2000
const ORPHANED = 'no peer has reported it since the failover'

/** How a job ran. Its size does not depend on the job's. */
export interface Story {
  /** Set if the job began under a version that kept no history, so that nothing is known from before this time. */
  partialSinceMs?: number
  spans: TimelineBar[]
  /** The attempts for which there was no room, even joined. */
  omitted: number
  /** The elections, departures and returns while it ran, oldest first. */
  events: ClusterEvent[]
  flow: Throughput
  partitions?: Partitions
}

export interface TimelineSnapshot {
  sinceMs: number
  isWhole: boolean
  endMs?: number
  orphans: AttemptSpan[]
  running: AttemptSpan[]
  spans: TimelineBar[]
  events: ClusterEvent[]
  grainMs: number
  omitted: number
  flow: Throughput
  partitionBytes: [number, number][]
}

/** What the log has told of one job's attempts. */
export class JobTimeline {
  /** Attempts that ran when a master was lost, and that no later master has taken over. */
  readonly orphans = new Map<AttemptId, AttemptSpan>()
  private readonly running = new Map<AttemptId, AttemptSpan>()
  private spans: TimelineBar[] = []
  private grainMs = FIRST_GRAIN_MS
  private omitted = 0
  private events: ClusterEvent[] = []
  private endMs?: number
  private flow: Throughput
  private readonly partitionBytes = new Map<number, number>()

  constructor(
    private readonly sinceMs: number,
    private readonly isWhole: boolean,
  ) {
    this.flow = emptyFlow(sinceMs)
  }

  static restore(snapshot: TimelineSnapshot): JobTimeline {
    const { sinceMs, isWhole, orphans, running, partitionBytes, ...plain } = snapshot
    const timeline = new JobTimeline(sinceMs, isWhole)
    Object.assign(timeline, plain)
    for (const span of orphans) timeline.orphans.set(span.attempt, span)
    for (const span of running) timeline.running.set(span.attempt, span)
    for (const [index, bytes] of partitionBytes) timeline.partitionBytes.set(index, bytes)
    return timeline
  }

  snapshot(): TimelineSnapshot {
    const { sinceMs, isWhole, endMs, spans, events, grainMs, omitted, flow } = this
    return {
      ...{ sinceMs, isWhole, endMs, spans, events, grainMs, omitted, flow },
      orphans: [...this.orphans.values()],
      running: [...this.running.values()],
      partitionBytes: [...this.partitionBytes],
    }
  }

  /** A departure from before the job is kept too: it was noticed late, so the peer may have been given tasks. */
  mark(event: ClusterEvent): void {
    const { kind, atMs } = event
    if (kind === 'joined' || atMs > (this.endMs ?? atMs) || (kind === 'elected' && atMs <= this.sinceMs))
      return
    insertByTime(this.events, event)
    if (this.events.length > MOST_EVENTS) this.events.shift()
  }

  begin(span: AttemptSpan): void {
    this.running.set(span.attempt, this.withStart(span))
    this.orphans.delete(span.attempt)
  }

  /** There is a new master, which has yet to say which of the running attempts it has taken over. */
  orphan(endMs: number): void {
    for (const [attempt, span] of this.running) this.orphans.set(attempt, { ...span, endMs })
    this.running.clear()
  }

  /** The job has ended, and whatever still ran with it. */
  close(endMs: number): void {
    this.endMs ??= endMs
    for (const span of this.running.values()) this.add({ ...span, endMs }, 'stopped')
  }

  add(span: AttemptSpan, outcome: TimelineBar['outcome'], reason?: string): void {
    if (this.spans.length >= MOST_BARS) this.makeRoom(span.endMs)
    this.spans.push(toBar(this.withStart(span), outcome, reason))
    this.running.delete(span.attempt)
    this.orphans.delete(span.attempt)
  }

  addWinner(span: AttemptSpan, { counters, runMs, inputBytes }: Winner): void {
    const { task } = span
    const { startMs, endMs } = this.withStart(span)
    const readyMs = task.phase === 'reduce' ? Math.max(startMs, endMs - runMs) : startMs
    this.add(span, 'done')
    addFlow(this.flow, counters, { startMs, readyMs, endMs })
    if (task.phase === 'reduce') this.partitionBytes.set(task.index, inputBytes)
  }

  /** Marks the attempts as lost, or their outputs. Gives the peers of those that were still running. */
  markLost(losses: Loss[]): string[] {
    const reasons = new Map(losses.map(({ attempt, reason }) => [attempt, reason]))
    const peers: string[] = []
    for (const bar of this.spans) {
      const reason = reasons.get(bar.attempt)
      if (reason === undefined || (bar.outcome !== 'stopped' && bar.outcome !== 'done')) continue
      if (bar.outcome === 'stopped') peers.push(bar.peer)
      if (bar.count > 1) continue
      bar.outcome = bar.outcome === 'done' ? 'undone' : 'lost'
      bar.reason = reason.slice(0, REASON_LENGTH)
    }
    return peers
  }

  report(unlogged: Unlogged[], reducers: number): Story {
    const spans = new Map<AttemptId, TimelineBar>()
    const flow = structuredClone(this.flow)
    const sizes = new Map(this.partitionBytes)
    for (const bar of this.spans) spans.set(bar.attempt, { ...bar })
    for (const span of this.orphans.values()) spans.set(span.attempt, toBar(span, 'lost', ORPHANED))
    for (const { span: seen, running } of unlogged) {
      const span = this.withStart(seen)
      spans.set(span.attempt, toBar(span, running ? 'running' : 'stopped'))
      if (!running) continue
      addFlow(flow, running.counters, { ...span, readyMs: span.startMs })
      const { phase, index } = span.task
      if (phase === 'reduce' && running.inputBytes > 0) sizes.set(index, running.inputBytes)
    }
    const shown = [...spans.values()].slice(0, 2 * MOST_BARS)
    const absences = absencesIn(this.events)
    for (const bar of shown) bar.endMs = Math.max(bar.startMs, this.trueEnd(bar, absences.get(bar.peer)))
    markReruns(shown, [...this.orphans.values()])
    return {
      partialSinceMs: this.isWhole ? undefined : this.sinceMs,
      spans: shown,
      omitted: this.omitted + spans.size - shown.length,
      events: this.events,
      flow,
      partitions: summarizePartitions(sizes, reducers),
    }
  }

  /** The master gives an attempt up some time after its peer has gone, and after an outage much later. */
  private trueEnd({ attempt, outcome, startMs, endMs }: TimelineBar, absences: Absence[] = []): number {
    if (outcome !== 'lost' && outcome !== 'stopped') return endMs
    const { departure } =
      absences.find(({ departure, untilMs }) => departure.atMs <= endMs && untilMs > startMs) ?? {}
    const wasSeen = departure?.kind === 'died' || departure?.kind === 'left'
    if (wasSeen || this.orphans.get(attempt)?.endMs !== endMs) return departure?.atMs ?? endMs
    return this.events.findLast(({ outage, atMs }) => outage && atMs <= endMs)?.outage?.sinceMs ?? endMs
  }

  /** The master that began an attempt knew best when and why it did. */
  private withStart(span: AttemptSpan): AttemptSpan {
    const begun = this.running.get(span.attempt) ?? this.orphans.get(span.attempt)
    return begun ? { ...begun, endMs: span.endMs } : span
  }

  /** Frees half, so that the work of doing so is spread over many attempts. */
  private makeRoom(nowMs: number): void {
    const room = MOST_BARS / 2
    this.spans = coarsen(this.spans, this.grainMs)
    while (this.spans.length > room && this.grainMs < nowMs - this.sinceMs) {
      this.grainMs *= 2
      this.spans = coarsen(this.spans, this.grainMs)
    }
    for (const { count } of this.spans.splice(0, this.spans.length - room)) this.omitted += count
  }
}

/** A new master cannot tell that a task had been tried, if the attempt went down with the old one. */
function markReruns(spans: TimelineBar[], orphans: AttemptSpan[]): void {
  if (orphans.length === 0) return
  const taskOf = ({ step, phase, index }: TaskRef): string => `${step} ${phase} ${index}`
  const triedAtMs = new Map(orphans.map((orphan) => [taskOf(orphan.task), orphan.startMs]))
  for (const bar of spans) {
    const isLater = bar.startMs > (triedAtMs.get(taskOf(bar)) ?? bar.startMs)
    if (isLater && bar.kind === 'first' && bar.count === 1) bar.kind = 'rerun'
  }
}

function toBar(
  { job: _, task, ...span }: AttemptSpan,
  outcome: TimelineBar['outcome'],
  reason?: string,
): TimelineBar {
  return { ...span, ...task, outcome, count: 1, reason: reason?.slice(0, REASON_LENGTH) }
}

/** The sizes of a job's partitions, as far as their reduces have fetched them. */
export interface Partitions {
  known: number
  medianBytes: number
  largest: { index: number; bytes: number }
  /** Each bar is the largest of `perBar` partitions in a row, or null if none of them is known. */
  bars: (number | null)[]
  perBar: number
}

function summarizePartitions(sizes: Map<number, number>, total: number): Partitions | undefined {
  if (sizes.size === 0) return undefined
  const perBar = Math.ceil(total / MOST_PARTITION_BARS)
  const bars = Array<number | null>(Math.ceil(total / perBar)).fill(null)
  let largest = { index: 0, bytes: -1 }
  for (const [index, bytes] of sizes) {
    const bar = Math.floor(index / perBar)
    bars[bar] = Math.max(bars[bar] ?? 0, bytes)
    if (bytes > largest.bytes) largest = { index, bytes }
  }
  const medianBytes = Float64Array.from(sizes.values()).sort()[(sizes.size - 1) >> 1]
  return { known: sizes.size, medianBytes, largest, bars, perBar }
}
