// Tells the workers that run reduces where the finished maps' outputs lie.

import { type MapStatusBatch, type Orders, packBatch, type Report, stepKey } from '../protocol.ts'
import type { Step } from '../table/step.ts'
import type { RunningStep } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import type { WorkerRecord } from './workers.ts'

/** A reduce asks each peer at most once for each release, so this bounds the shuffle's requests whatever M is. */
const FULL_RELEASES = 8
/** Packing this many holds up the master for a few tens of milliseconds. */
const BATCH_STATUSES = 10_000
const ORDERS_BYTES = 1024 * 1024
/**
 * A release is for every worker at once. Sent so in a large cluster, gigabytes would wait in the master's sockets,
 * so only this much may be unanswered. One worker's orders may go past it.
 */
export const WINDOW_BYTES = 32 * 2 ** 20

/** Lets one step's statuses out in a few large releases, and in halving ones toward the end. */
class Releases {
  /** How many have been let out. */
  count: number
  private readonly batches: MapStatusBatch[] = []

  constructor(private readonly step: Step) {
    this.count = step.mapStatuses.length
  }

  /** Says whether a release was due. A loss is due at once, since reduces would go on asking for it. */
  release(isLoss: boolean, sparedMaps: number): boolean {
    const { mapStatuses, tasks, done } = this.step
    const dueAt = isLoss
      ? 1
      : Math.min(tasks.map.length / FULL_RELEASES, tasks.map.length - done.map - sparedMaps)
    if (mapStatuses.length - this.count < dueAt) return false
    this.count = mapStatuses.length
    return true
  }

  /** The next batches for a worker that has this many statuses. */
  after(cursor: number): MapStatusBatch[] {
    const next: MapStatusBatch[] = []
    for (let at = 0, bytes = 0; bytes < ORDERS_BYTES && (this.batches[at] ?? this.packNext()); at++) {
      if (this.batches[at].to <= cursor) continue
      next.push(this.batches[at])
      bytes += this.batches[at].packed.length
    }
    return next
  }

  private packNext(): boolean {
    const from = this.batches.at(-1)?.to ?? 0
    if (from === this.count) return false
    this.batches.push(packBatch(this.step.mapStatuses, from, Math.min(this.count, from + BATCH_STATUSES)))
    return true
  }
}

export class MapStatusSender {
  private readonly releases = new WeakMap<RunningStep, Releases>()
  /** How many of each step's statuses a worker has. */
  private readonly cursors = new WeakMap<WorkerRecord, Map<string, number>>()
  private readonly unanswered = new Map<WorkerRecord, { serial: number; bytes: number }[]>()
  /** The workers for which the window had no room. */
  private readonly waiting = new Set<WorkerRecord>()
  private unansweredBytes = 0

  constructor(private readonly schedule: Schedule) {}

  /** To be called when a step has new statuses. */
  announce(step: RunningStep, isLoss: boolean): void {
    const isFirst = !this.releases.has(step)
    if (!this.releasesOf(step).release(isLoss, step.map.spared.size) && !isFirst) return
    for (const attempt of step.reduce.fetching) {
      attempt.readySinceMs = this.schedule.nowMs
      this.schedule.workers.touch(attempt.worker)
    }
  }

  /** Says whether the worker has taken in a batch and is due the next. */
  noteReport(worker: WorkerRecord, { mapStatuses, obeyed }: Pick<Report, 'mapStatuses' | 'obeyed'>): boolean {
    const before = this.cursors.get(worker)
    const cursors = new Map(mapStatuses.map(([job, step, count]) => [stepKey(job, step), count]))
    this.cursors.set(worker, cursors)
    this.settle(worker, obeyed)
    return this.behindOn(worker).some((step) => cursors.get(keyOf(step)) !== before?.get(keyOf(step)))
  }

  /** For a worker's orders. With no room in the window it gets none, and waits. */
  batchesFor(worker: WorkerRecord, serial: number): Orders['mapStatuses'] {
    const behind = this.behindOn(worker)
    if (behind.length === 0) return []
    if (this.isFull) {
      this.waiting.add(worker)
      return []
    }
    const lists = behind.map((step) => ({
      job: step.job.spec.id,
      step: step.step.number,
      batches: this.releasesOf(step).after(this.cursorOf(worker, step)),
    }))
    const bytes = lists.flatMap(({ batches }) => batches).reduce((sum, { packed }) => sum + packed.length, 0)
    this.unanswered.set(worker, [...(this.unanswered.get(worker) ?? []), { serial, bytes }])
    this.unansweredBytes += bytes
    return lists
  }

  /** The workers that have waited longest, for as long as there is room. */
  *admitted(): Iterable<WorkerRecord> {
    for (const worker of this.waiting) {
      if (this.isFull) return
      this.waiting.delete(worker)
      yield worker
    }
  }

  forget(worker: WorkerRecord): void {
    this.settle(worker, Number.POSITIVE_INFINITY)
    this.unanswered.delete(worker)
    this.waiting.delete(worker)
  }

  private get isFull(): boolean {
    return this.unansweredBytes >= WINDOW_BYTES
  }

  private settle(worker: WorkerRecord, obeyed: number): void {
    const sent = this.unanswered.get(worker) ?? []
    while (sent.length > 0 && sent[0].serial <= obeyed) this.unansweredBytes -= sent.splice(0, 1)[0].bytes
  }

  /** The steps whose reduces on this worker have yet to hear of some finished map. */
  private behindOn(worker: WorkerRecord): RunningStep[] {
    const behind: RunningStep[] = []
    for (const attempt of worker.attempts.values()) {
      const step = attempt.state.fetching && this.schedule.jobOf(attempt).steps.get(attempt.task.step)
      if (step && !behind.includes(step) && this.cursorOf(worker, step) < this.releasesOf(step).count)
        behind.push(step)
    }
    return behind
  }

  private cursorOf(worker: WorkerRecord, step: RunningStep): number {
    return this.cursors.get(worker)?.get(keyOf(step)) ?? 0
  }

  private releasesOf(step: RunningStep): Releases {
    const releases = this.releases.get(step) ?? new Releases(step.step)
    this.releases.set(step, releases)
    return releases
  }
}

function keyOf({ job, step }: RunningStep): string {
  return stepKey(job.spec.id, step.number)
}
