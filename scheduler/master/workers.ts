// What the master knows of its workers: what they run, whether they answer, and who is due a look.

import { type Platform, unmetNeed } from '../../jobs/index.ts'
import type { LinkSpeed } from '../protocol.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobSpec } from '../table/spec.ts'
import type { WorkerId } from '../table/task.ts'
import { TICK_MS } from './ports.ts'
import { type Attempt, takesSlot } from './task-set.ts'

/** Longer than any pause that membership forgives. It catches a link that fails in one direction. */
const SILENCE_MS = 15_000
const RESEND_MS = 1000
/** The whole cluster's progress reports come about this far apart, however large it is. */
const REPORT_GAP_MS = 2
const LONGEST_REPORT_MS = 4000
/** Beyond a few workers, each lets progress and completions be held a tick longer. */
const FEW_WORKERS = 4
const LONGEST_UNHURRIED_MS = 1000
const FIRST_BACKOFF_MS = 250
const LONGEST_BACKOFF_MS = 16_000
/** A planner that waits takes no slot, but it does keep a process. */
const PLANNERS_A_SLOT = 8

/** One life of one worker. */
export class WorkerRecord {
  readonly attempts = new Map<AttemptId, Attempt>()
  slots = 0
  platform?: Platform
  /** The serial of its latest report. 0 while it is known only as the holder of some task's output. */
  reported = 0
  /** It has shown that orders reach it. */
  reachable = false
  /** It is handing over its outputs, and is given nothing new. */
  isLeaving = false
  /** The most that it would keep of earlier runs. */
  reuseBudgetBytes = Number.POSITIVE_INFINITY
  link?: LinkSpeed
  private heardAtMs: number
  private unanswered?: { serial: number; firstSentAtMs: number; sentAtMs: number }
  private backoffMs = 0
  private backoffUntilMs = 0

  constructor(
    readonly id: WorkerId,
    nowMs: number,
    /** The latest orders that it is known to have. It starts past all that were sent before this record was made. */
    public obeyed: number,
  ) {
    this.heardAtMs = nowMs
  }

  get isStaying(): boolean {
    return this.reachable && !this.isLeaving
  }

  /** It can be counted on to take any task, and to hold a task output. */
  get isStayingMember(): boolean {
    return this.isStaying && !this.id.isGuest
  }

  get freeSlots(): number {
    let free = this.slots
    for (const attempt of this.attempts.values()) if (takesSlot(attempt)) free--
    return free
  }

  /** How many attempts it holds, without the planners that only wait for their steps. */
  get load(): number {
    let load = 0
    for (const attempt of this.attempts.values()) if (attempt.step || takesSlot(attempt)) load++
    return load
  }

  /** Whether the job's packages run on its platform. */
  suits({ needs }: Pick<JobSpec, 'needs'>): boolean {
    return !needs || (this.platform !== undefined && !unmetNeed(this.platform, needs))
  }

  /** Each priority has places of its own: a planner that waits cannot be preempted, and would starve the others. */
  hasRoomForPlanner({ awaitsSteps, priority }: JobSpec): boolean {
    // A guest would take with it all that the job's function has done so far.
    if (this.id.isGuest) return false
    if (!awaitsSteps) return true
    const rivals = [...this.attempts.values()].filter(
      ({ step, job: { spec } }) => !step && spec.awaitsSteps && spec.priority === priority,
    )
    return rivals.length < PLANNERS_A_SLOT * this.slots
  }

  takesWork(nowMs: number): boolean {
    return this.isStaying && nowMs >= this.backoffUntilMs
  }

  noteOrders(serial: number, nowMs: number): void {
    this.unanswered = { serial, firstSentAtMs: this.unanswered?.firstSentAtMs ?? nowMs, sentAtMs: nowMs }
  }

  noteReport(obeyed: number, nowMs: number): void {
    this.heardAtMs = nowMs
    if (!this.unanswered || obeyed <= this.obeyed) return
    this.obeyed = obeyed
    this.reachable = true
    if (obeyed >= this.unanswered.serial) this.unanswered = undefined
    else this.unanswered.firstSentAtMs = nowMs
  }

  needsResend(nowMs: number, reportMs: number): boolean {
    return this.unanswered !== undefined && nowMs - this.unanswered.sentAtMs >= reportMs + RESEND_MS
  }

  isSilent(nowMs: number): boolean {
    return nowMs - Math.min(this.heardAtMs, this.unanswered?.firstSentAtMs ?? nowMs) > SILENCE_MS
  }

  /** A peer with a full disk loses attempts at once, and would otherwise take and lose every task. */
  backOff(nowMs: number): void {
    this.backoffMs = Math.min(LONGEST_BACKOFF_MS, Math.max(FIRST_BACKOFF_MS, this.backoffMs * 2))
    this.backoffUntilMs = nowMs + this.backoffMs
  }

  endBackoff(): void {
    this.backoffMs = this.backoffUntilMs = 0
  }

  noteSuccess(): void {
    this.backoffMs = 0
  }
}

/** The workers, by their run. The two sets spare the master a look at every worker after every event. */
export class Workers {
  private readonly records = new Map<string, WorkerRecord>()
  /** Workers that are due new orders. */
  readonly outdated = new Set<WorkerRecord>()
  /** Workers that may be able to take a task. */
  readonly available = new Set<WorkerRecord>()
  /** Every worker has been put in `available`, as when a job has new tasks. */
  areAllAvailable = false

  constructor(private readonly clock: { readonly nowMs: number; readonly serial: number }) {}

  get size(): number {
    return this.records.size
  }

  /** How long news that no task waits for may be held. */
  get unhurriedMs(): number {
    return Math.min(LONGEST_UNHURRIED_MS, Math.max(0, this.size - FEW_WORKERS) * TICK_MS)
  }

  get reportMs(): number {
    return Math.max(this.unhurriedMs, Math.min(LONGEST_REPORT_MS, this.size * REPORT_GAP_MS))
  }

  all(): IterableIterator<WorkerRecord> {
    return this.records.values()
  }

  members(): WorkerRecord[] {
    return [...this.all()].filter(({ id }) => !id.isGuest)
  }

  get({ run }: WorkerId): WorkerRecord | undefined {
    return this.records.get(run)
  }

  enrol(id: WorkerId): WorkerRecord {
    const record = this.get(id) ?? new WorkerRecord(id, this.clock.nowMs, this.clock.serial)
    this.records.set(id.run, record)
    return record
  }

  remove(record: WorkerRecord): void {
    this.records.delete(record.id.run)
    this.outdated.delete(record)
    this.available.delete(record)
  }

  /** Its attempts have changed, so it needs orders and may have room. */
  touch(id: WorkerId): void {
    const record = this.get(id)
    // Orders to a worker that has not reported would stop attempts that the master has yet to hear of.
    if (!record || record.reported === 0) return
    this.outdated.add(record)
    this.available.add(record)
  }

  offerWorkToAll(): void {
    this.areAllAvailable = true
    for (const record of this.all()) if (record.reachable) this.available.add(record)
  }

  totalSlots(counts: (record: WorkerRecord) => boolean = () => true): number {
    let slots = 0
    for (const record of this.all()) if (counts(record)) slots += record.slots
    return slots
  }
}
