// Which task outputs are worth a second holder, and which worker that should be. copies.ts sees the copies through.

import { type Job, stepAt } from '../table/job.ts'
import type { TaskRef } from '../table/names.ts'
import { feedsReduces, isPhaseDone, type Step } from '../table/step.ts'
import type { TaskOutput } from '../table/task.ts'
import { CopyTargets } from './copy-targets.ts'
import type { Fleet } from './ports.ts'
import { LATEST_STEPS, type Schedule } from './schedule.ts'
import type { WorkerRecord } from './workers.ts'

/**
 * Making an output must take this many times as long as sending it. Every job pays for its copies and few meet a death,
 * so even on peers with no core to spare they may add only 3% to the work.
 */
const WORTH_FACTOR = 33
/** What the messages about a copy cost, however small it is. */
const OVERHEAD_MS = 5
/** Until a job's own copies have been timed: about what one core does, reading, encrypting and writing. */
const PRIOR_BYTES_A_MS = 250_000
/** The time of a smaller copy is mostly a round trip, for which nothing waits. */
export const LEAST_TIMED_BYTES = 2 ** 20
const RATES_KEPT = 4

export class CopyPolicy {
  /** The latest, in bytes a millisecond. */
  private readonly rates = new WeakMap<Job, number[]>()
  private readonly mapsMs = new WeakMap<Step, number>()
  /** The schedule's serial when each worker was last chosen. */
  private readonly chosenAt = new WeakMap<WorkerRecord, number>()
  /** How many copies each source has sent to each target. */
  private readonly sent = new WeakMap<WorkerRecord, WeakMap<WorkerRecord, number>>()
  private knownTargets?: CopyTargets

  constructor(
    private readonly schedule: Schedule,
    private readonly fleet: Fleet,
  ) {}

  get targets(): CopyTargets {
    this.knownTargets ??= new CopyTargets(
      [...this.schedule.workers.all()]
        .filter(({ isStayingMember }) => isStayingMember)
        .sort((a, b) => (this.chosenAt.get(a) ?? 0) - (this.chosenAt.get(b) ?? 0)),
      this.fleet,
    )
    return this.knownTargets
  }

  /** To be called when a worker may have become a target, or ceased to be one. */
  noteWorker(worker: WorkerRecord): void {
    if (this.knownTargets?.has(worker) !== worker.isStayingMember) this.forgetTargets()
  }

  forgetTargets(): void {
    this.knownTargets = undefined
  }

  noteSent(job: Job, bytes: number, sendMs: number): void {
    if (bytes < LEAST_TIMED_BYTES) return
    this.rates.set(job, [...this.ratesOf(job), bytes / Math.max(1, sendMs)].slice(-RATES_KEPT))
  }

  /** The best recent rate counts: if one slow copy could end the copying, nothing would ever measure it again. */
  isWorthIt(job: Job, task: TaskRef, { bytes, makeMs }: TaskOutput): boolean {
    const sendMs = OVERHEAD_MS + bytes / Math.max(...this.ratesOf(job))
    const upstreamMs = task.phase === 'reduce' ? this.shareOfMapsMs(stepAt(job, task.step)) : 0
    return makeMs + upstreamMs >= WORTH_FACTOR * sendMs
  }

  /** Whether some task may yet read the output, and would have no checkpoint to read instead. */
  isNeeded(job: Job, task: TaskRef, { checkpoint }: TaskOutput): boolean {
    const step = stepAt(job, task.step)
    if (job.isPublishing || step.state === 'discarded' || checkpoint) return false
    return feedsReduces(step, task)
      ? step.state === 'running' && !isPhaseDone(step, 'reduce')
      : mayBeRead(job, step)
  }

  /** Every reduce has its region of this map's output, and none of them would die with the holder. */
  isPulled(job: Job, task: TaskRef, holder: WorkerRecord): boolean {
    const running = this.schedule.jobs.get(job.spec.id)?.steps.get(task.step)
    if (!running || !feedsReduces(running.step, task)) return false
    const { queued, heldBack, fetching, attempts } = running.reduce
    if (queued.size + heldBack.size + fetching.size > 0) return false
    return ![...holder.attempts.keys()].some((id) => attempts.has(id))
  }

  /**
   * Of the next few: one that is not full, has not failed at it, is in another zone, on another host, and has the fewest
   * of this source's outputs. Workers that finish in step would otherwise each keep to one target, and two deaths could
   * take all of one's outputs.
   */
  choose(
    source: WorkerRecord,
    barredPeers: ReadonlySet<string>,
    failed: WorkerRecord[],
    isFull: (worker: WorkerRecord) => boolean,
  ): WorkerRecord | undefined {
    const { fleet, targets } = this
    const [zone, host] = [fleet.zoneOf(source.id.peer), fleet.hostOf(source.id.peer)]
    const sent = this.sent.get(source) ?? new WeakMap()
    let best: { worker: WorkerRecord; risk: number; count: number; chosenAt: number } | undefined
    for (const worker of targets.nextFew(barredPeers)) {
      const { peer } = worker.id
      const risk =
        8 * Number(isFull(worker)) +
        4 * Number(failed.includes(worker)) +
        2 * Number(fleet.zoneOf(peer) === zone) +
        Number(fleet.hostOf(peer) === host)
      const chosenAt = this.chosenAt.get(worker) ?? 0
      const count = sent.get(worker) ?? 0
      if (!best || (risk - best.risk || count - best.count || chosenAt - best.chosenAt) < 0)
        best = { worker, risk, count, chosenAt }
    }
    if (!best) return undefined
    this.sent.set(source, sent.set(best.worker, best.count + 1))
    this.chosenAt.set(best.worker, this.schedule.serial)
    targets.sendToBack(best.worker)
    return best.worker
  }

  private ratesOf(job: Job): number[] {
    return this.rates.get(job) ?? [PRIOR_BYTES_A_MS]
  }

  /** A reduce's part also stands for its share of the maps, whose outputs are not kept safe once their step is over. */
  private shareOfMapsMs(step: Step): number {
    const mapsMs =
      this.mapsMs.get(step) ??
      step.tasks.map.reduce((sum, { winner }) => sum + (winner?.output?.makeMs ?? 0), 0)
    this.mapsMs.set(step, mapsMs)
    return mapsMs / step.plan.reducers
  }
}

/** Only the planner knows what it will read next. An old step that one later step has read is taken for a spent link of a chain. */
function mayBeRead(job: Job, step: Step): boolean {
  const reads = ({ parents }: Step): boolean => parents.includes(step.number)
  if (step.state === 'running' || job.running.some((number) => reads(stepAt(job, number)))) return true
  if (job.planner.status === 'done') return false
  if (step.number > job.steps.length - LATEST_STEPS) return true
  return job.steps.slice(step.number).filter(reads).length !== 1
}

/** The regions that a copy of this output can do without. */
export function spentRegions(step: Step, task: TaskRef): number[] {
  if (!feedsReduces(step, task) || step.done.reduce === 0) return []
  return step.tasks.reduce.flatMap(({ status }, index) => (status === 'done' ? index : []))
}
