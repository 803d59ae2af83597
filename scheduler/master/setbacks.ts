import { taskOf } from '../table/job.ts'
import type { Task, TaskRef } from '../table/task.ts'
import type { Attempt } from './attempt.ts'
import type { Roster, WorkerRecord } from './roster.ts'

const BLOCKED_RETRY_MS = 3000
/** How long a job waits for peers to bring back input that has no copy within reach. */
const BLOCKED_DEADLINE_MS = 10 * 60_000
/** An attempt that ran for longer than this was at work, and not merely looking for a copy. */
const LONGEST_SEARCH_MS = 30_000
/** With the rests between them, about half a minute. */
const LOSSES_IN_A_ROW = 8

interface Blockage {
  task: TaskRef
  reason: string
  waitedMs: number
  /** Until then the task is not pending. */
  retryAtMs?: number
  /** Its attempts of the moment. */
  attempts(): readonly Attempt[]
}

/** What holds a job up through no fault of its own. Each `note` gives the job's error once it is time to give up. */
export class Setbacks {
  private readonly blockages = new Map<Task, Blockage>()
  /** By worker, since the job's last completion anywhere. */
  private readonly losses = new Map<WorkerRecord, number>()
  private stall?: string

  noteBlocked({ job, task, readySinceMs }: Attempt, reason: string, nowMs: number): string | undefined {
    const key = taskOf(job.job, task)
    const searchMs = Math.min(nowMs - readySinceMs, LONGEST_SEARCH_MS)
    const waitedMs = (this.blockages.get(key)?.waitedMs ?? 0) + searchMs + BLOCKED_RETRY_MS
    const attempts = (): readonly Attempt[] => job.attemptsOf(task)
    this.blockages.set(key, { task, reason, waitedMs, retryAtMs: nowMs + BLOCKED_RETRY_MS, attempts })
    // Beside a blocked backup, the first attempt may have all that it needs.
    if (waitedMs < BLOCKED_DEADLINE_MS || attempts().length > 1) return undefined
    return `${reason}, and none came back in ${BLOCKED_DEADLINE_MS / 60_000} minutes`
  }

  /** A bound for each task is not enough: a full disk would take its turn with every one of them. */
  noteLoss(worker: WorkerRecord, reason: string, roster: Roster): string | undefined {
    this.losses.set(worker, (this.losses.get(worker) ?? 0) + 1)
    const counts = [...roster.all()]
      .filter(({ reachable }) => reachable)
      .map((other) => this.losses.get(other) ?? 0)
    const fewest = counts.length > 0 ? Math.min(...counts) : 0
    if (fewest > 1) this.stall = `attempts keep being lost, the last ${reason}`
    return fewest < LOSSES_IN_A_ROW ? undefined : `No peer can run the job's tasks: ${this.stall}`
  }

  noteSuccess(): void {
    this.losses.clear()
    this.stall = undefined
  }

  forget(task: Task): void {
    this.blockages.delete(task)
  }

  holdsBack(task: Task): boolean {
    return this.blockages.get(task)?.retryAtMs !== undefined
  }

  /** The blocked tasks whose time to try again has come. */
  due(nowMs: number): TaskRef[] {
    const due = [...this.blockages.values()].filter(
      ({ retryAtMs }) => retryAtMs !== undefined && nowMs >= retryAtMs,
    )
    for (const blockage of due) blockage.retryAtMs = undefined
    return due.map(({ task }) => task)
  }

  explain(): string | undefined {
    for (const { attempts, reason } of this.blockages.values()) {
      if (attempts().every(({ state }) => state.progress.fraction === 0)) return reason
    }
    return this.stall
  }
}
