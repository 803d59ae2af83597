import {
  type Assignment,
  type AttemptReport,
  type AttemptState,
  initialState,
  type Orders,
  type Report,
} from '../protocol.ts'
import type { MapOutput } from '../table/map-version.ts'
import type { JobId } from '../table/spec.ts'
import type { AttemptId, WorkerId } from '../table/task.ts'

export const WORKER_TICK_MS = 200
/** An idle worker only has to show that it is there. */
const IDLE_REPORT_TICKS = 15

export type WorkerEvent =
  | { type: 'tick' }
  | { type: 'master'; master: string; term: number }
  | { type: 'orders'; orders: Orders }
  | { type: 'update'; attempt: AttemptId; state: Partial<AttemptState> }

export type WorkerInstruction =
  | { type: 'send'; peer: string; report: Report }
  | { type: 'start'; assignment: Assignment; feed: readonly MapOutput[] }
  | { type: 'stop'; attempt: AttemptId }
  /** The job's feed has grown. */
  | { type: 'fed'; job: JobId }
  /** The job has ended: delete its map output and its files. */
  | { type: 'forget'; job: JobId }

/** A worker's side of the protocol. It goes on through elections, and holds each result until told. */
export class Worker {
  private readonly attempts = new Map<AttemptId, AttemptReport>()
  /** It has one for each job of which it holds anything. */
  private readonly feeds = new Map<JobId, MapOutput[]>()
  private readonly instructions: WorkerInstruction[] = []
  private following?: { master: string; term: number; obeyed: number }
  private serial = 0
  private quietTicks = 0
  private hasNews = false

  constructor(
    private readonly id: WorkerId,
    private readonly slots: number,
  ) {}

  handle(event: WorkerEvent): void {
    switch (event.type) {
      case 'tick':
        this.quietTicks++
        this.hasNews ||=
          this.attempts.size > 0 || !this.following?.obeyed || this.quietTicks >= IDLE_REPORT_TICKS
        break
      case 'master':
        if (event.master === this.following?.master && event.term === this.following.term) break
        this.following = { master: event.master, term: event.term, obeyed: 0 }
        this.hasNews = true
        break
      case 'orders':
        this.obey(event.orders)
        break
      case 'update':
        this.update(event.attempt, event.state)
    }
  }

  flush(): WorkerInstruction[] {
    if (this.hasNews && this.following) {
      const { master, term, obeyed } = this.following
      const report: Report = {
        worker: this.id,
        term,
        serial: ++this.serial,
        obeyed,
        slots: this.slots,
        attempts: [...this.attempts.values()],
        feeds: [...this.feeds].map(([job, feed]) => [job, feed.length]),
      }
      // First, so that the master does not wait for the worker's own chores.
      this.instructions.unshift({ type: 'send', peer: master, report })
      this.hasNews = false
      this.quietTicks = 0
    }
    return this.instructions.splice(0)
  }

  /** Only a master that has heard this worker's report gives it orders, so they omit nothing by ignorance. */
  private obey(orders: Orders): void {
    const { following } = this
    if (orders.master !== following?.master || orders.term !== following.term) return
    if (orders.run !== this.id.run || orders.serial <= following.obeyed) return
    following.obeyed = orders.serial
    this.hasNews = true

    const wanted = new Set(orders.attempts)
    for (const attempt of this.attempts.keys()) {
      if (wanted.has(attempt)) continue
      this.attempts.delete(attempt)
      this.instructions.push({ type: 'stop', attempt })
    }
    for (const job of this.feeds.keys()) {
      if (orders.jobs.includes(job)) continue
      this.feeds.delete(job)
      this.instructions.push({ type: 'forget', job })
    }
    for (const { job, from, outputs } of orders.feeds) this.extendFeed(job, from, outputs)
    for (const assignment of orders.assignments)
      if (!this.attempts.has(assignment.attempt)) this.start(assignment)
  }

  private start(assignment: Assignment): void {
    const { attempt, task, backup, program } = assignment
    this.attempts.set(attempt, { attempt, job: program.id, task, backup, ...initialState(task) })
    this.instructions.push({ type: 'start', assignment, feed: this.feedOf(program.id) })
  }

  private update(attempt: AttemptId, state: Partial<AttemptState>): void {
    const held = this.attempts.get(attempt)
    if (!held || held.ending) return
    this.attempts.set(attempt, { ...held, ...state })
    // Progress can wait for the next tick.
    this.hasNews ||= state.ending !== undefined || state.unfetchable !== undefined
  }

  private extendFeed(job: JobId, from: number, outputs: MapOutput[]): void {
    const feed = this.feedOf(job)
    if (from > feed.length) return
    for (const output of outputs.slice(feed.length - from)) feed.push(output)
    this.instructions.push({ type: 'fed', job })
  }

  private feedOf(job: JobId): MapOutput[] {
    const feed = this.feeds.get(job) ?? []
    this.feeds.set(job, feed)
    return feed
  }
}
