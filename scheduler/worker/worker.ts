import assert from 'node:assert'
import type { Platform, StepId, StepResult } from '../../jobs/index.ts'
import {
  type Answer,
  type Assignment,
  type AttemptReport,
  type AttemptState,
  type CopyEnding,
  type CopyOrder,
  type Eviction,
  initialState,
  type LinkSpeed,
  MAX_DESCRIPTION_BYTES,
  type MapStatusBatch,
  makesPart,
  type Orders,
  type Report,
  unpackBatch,
  unpackBoundaries,
} from '../protocol.ts'
import { Hints } from '../reuse/hints.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import type { MapStatus } from '../table/step.ts'
import type { WorkerId } from '../table/task.ts'
import { type CopyInstruction, IncomingCopies } from './copies.ts'
import { type Deposit, IncomingDeposits, type OrdersId } from './deposits.ts'
import { HandOver } from './hand-over.ts'
import { KeptOutputs } from './kept-outputs.ts'
import type { BriefedAssignment, PendingRequest } from './ports.ts'
import { StepRequests } from './step-requests.ts'

export const WORKER_TICK_MS = 200
/** An idle worker only has to show that it is there. */
const IDLE_REPORT_MS = 3000

/** One term of one master of one cluster. */
export interface MasterId {
  cluster: string
  master: string
  term: number
}

export type WorkerEvent =
  | { type: 'tick'; freeBytes?: number; reuseBudgetBytes?: number }
  | ({ type: 'master' } & MasterId)
  | { type: 'orders'; orders: Orders }
  | { type: 'update'; attempt: AttemptId; state: Partial<AttemptState> }
  | { type: 'request'; attempt: AttemptId; request: PendingRequest }
  | { type: 'copy-ended'; id: string; ending: CopyEnding }
  /** A guest has begun to send a deposit, or all of one is here. Neither comes unless `refusalOf` allows it. */
  | { type: 'depositing' | 'deposited'; deposit: Deposit }
  /** A guest has reached its master, perhaps after a break, or has timed its link. */
  | { type: 'link'; speed: LinkSpeed | undefined }
  /** It has kept results under these keys, which with `isWhole` are all that it has. */
  | { type: 'kept'; keys: string[]; isWhole: boolean }
  /** The peer is about to stop, or has found that it cannot. */
  | { type: 'leave' }
  | { type: 'stay' }

export type WorkerInstruction =
  | { type: 'send'; peer: string; report: Report }
  | { type: 'start'; assignment: BriefedAssignment }
  | { type: 'stop'; attempt: AttemptId }
  /** The job's reduces have new map statuses to read. */
  | { type: 'wake'; job: JobId }
  | { type: 'answer'; attempt: AttemptId; step: StepId; result: StepResult }
  | { type: 'renewed'; attempt: AttemptId }
  | { type: 'evict'; job: JobId; attempts: AttemptId[] }
  /** The job has ended: delete its task outputs and its files. */
  | { type: 'forget'; job: JobId }
  | CopyInstruction
  /** The answer to `leave`: its outputs have other holders, or there is no use in waiting for that. */
  | { type: 'may-leave' }

interface HeldAttempt {
  report: AttemptReport
  /** Its output is a part of its step, and not a map's for the reduces. */
  makesPart: boolean
  /** Only a planner has them. */
  requests?: StepRequests
}

interface HeldStep {
  briefing?: BriefedAssignment['briefing']
  mapStatuses: MapStatus[]
}

/** A worker's side of the protocol. It goes on through elections, and holds each result until told. */
export class Worker {
  private readonly attempts = new Map<AttemptId, HeldAttempt>()
  /** Each job of which it holds anything, with those of its running steps that it has had a task of. */
  private readonly jobs = new Map<JobId, Map<number, HeldStep>>()
  private readonly kept: KeptOutputs
  private readonly copies: IncomingCopies
  private readonly deposits: IncomingDeposits
  private readonly hints = new Hints()
  private reuseBudgetBytes?: number
  private link?: LinkSpeed
  private readonly instructions: WorkerInstruction[] = []
  private readonly handOver = new HandOver(() => this.instructions.push({ type: 'may-leave' }))
  private evicted: Eviction[] = []
  private following?: MasterId & { obeyed: number }
  private serial = 0
  private quietMs = 0
  private reportMs = WORKER_TICK_MS
  private hasNews = false
  private owesAnswer = false

  /** `keepBytes` is the most that it keeps of task outputs that no running step needs. */
  constructor(
    private readonly id: WorkerId,
    private readonly slots: number,
    keepBytes = Number.POSITIVE_INFINITY,
    private readonly platform?: Platform,
  ) {
    this.kept = new KeptOutputs(keepBytes)
    this.copies = new IncomingCopies(this.kept)
    this.deposits = new IncomingDeposits(this.kept)
  }

  /** Why it cannot take a guest's deposit, if it cannot. */
  refusalOf(deposit: Deposit): string | undefined {
    return this.handOver.isLeaving ? 'it is stopping' : this.deposits.refusalOf(deposit)
  }

  handle(event: WorkerEvent): void {
    switch (event.type) {
      case 'tick': {
        const isBusy = this.attempts.size + this.copies.size > 0 || this.owesAnswer
        if (event.freeBytes !== undefined) this.kept.noteFreeSpace(event.freeBytes)
        this.reuseBudgetBytes = event.reuseBudgetBytes ?? this.reuseBudgetBytes
        this.quietMs += WORKER_TICK_MS
        this.hasNews ||= !this.following?.obeyed || this.quietMs >= (isBusy ? this.reportMs : IDLE_REPORT_MS)
        this.hasNews ||= this.handOver.isWaiting
        this.handOver.tick(WORKER_TICK_MS)
        break
      }
      case 'master':
        this.follow(event)
        break
      case 'orders':
        this.obey(event.orders)
        break
      case 'update':
        this.update(event.attempt, event.state)
        break
      case 'request':
        this.request(event.attempt, event.request)
        break
      case 'copy-ended':
        this.copies.end(event.id, event.ending)
        this.hasNews = true
        break
      case 'depositing':
        this.stepsOf(event.deposit.job)
        this.deposits.expect(event.deposit)
        break
      case 'deposited':
        this.deposits.add(event.deposit)
        break
      case 'link':
        this.link = event.speed
        this.hasNews = true
        break
      case 'kept':
        this.hints.add(event.keys, event.isWhole)
        // A single key goes with its task's completion.
        this.hasNews ||= event.isWhole
        break
      case 'leave':
        this.handOver.begin(!this.kept.isEmpty)
        this.hasNews = true
        break
      case 'stay':
        this.handOver.cancel()
        this.hasNews = true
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
        platform: this.platform,
        attempts: reportsOf(this.attempts.values()),
        copies: this.copies.reports(),
        isLeaving: this.handOver.isLeaving,
        mapStatuses: [...this.jobs].flatMap(([job, steps]) =>
          [...steps].map(([step, { mapStatuses }]): [JobId, number, number] => [
            job,
            step,
            mapStatuses.length,
          ]),
        ),
        evicted: this.evicted,
        hints: this.hints.news(),
        reuseBudgetBytes: this.reuseBudgetBytes,
        ...(this.link && { link: this.link }),
      }
      // First, so that the master does not wait for the worker's own chores.
      this.instructions.unshift({ type: 'send', peer: master, report })
      this.hasNews = this.owesAnswer = false
      this.quietMs = 0
      this.evicted = []
    }
    return this.instructions.splice(0)
  }

  private follow({ cluster, master, term }: MasterId): void {
    const before = this.following
    if (cluster === before?.cluster && master === before.master && term === before.term) return
    if (cluster !== before?.cluster) {
      // A takeover may have lost entries that these attempts and steps came from, and put others in their places.
      this.keepOnly([])
      this.instructions.push(...this.copies.keepOnly([]))
      for (const steps of this.jobs.values()) steps.clear()
      if (before) this.deposits.forgetOrders()
    }
    this.following = { cluster, master, term, obeyed: 0 }
    this.hints.acknowledge(undefined)
    this.hasNews = true
  }

  private keepOnly(wanted: AttemptId[]): void {
    for (const attempt of this.attempts.keys()) {
      if (wanted.includes(attempt)) continue
      this.attempts.delete(attempt)
      this.instructions.push({ type: 'stop', attempt })
    }
  }

  /** A master gives orders only once it has had this worker's report, so what they leave out is not wanted. */
  private obey(orders: Orders): void {
    const { following } = this
    if (orders.master !== following?.master || orders.term !== following.term) return
    if (orders.run !== this.id.run || orders.serial <= following.obeyed) return
    // The master gives no work, and no further statuses, until it hears. Other orders are answered in passing.
    this.hasNews ||= following.obeyed === 0 || orders.mapStatuses.length > 0
    following.obeyed = orders.serial
    this.owesAnswer = true
    this.reportMs = orders.reportMs
    this.hints.acknowledge(orders.hints)

    this.keepOnly(orders.attempts)
    this.instructions.push(...this.copies.keepOnly(orders.copies))
    this.deposits.noteOrders(orders)
    this.dropUnused(orders)
    for (const order of orders.copies) this.startCopy(order)
    for (const { job, step, batches } of orders.mapStatuses) this.addStatuses(job, step, batches)
    for (const briefing of orders.briefings) {
      const boundaries = unpackBoundaries(briefing.boundaries)
      this.stepOf(briefing.program.id, briefing.step).briefing = { ...briefing, boundaries }
    }
    const assignedIn = { term: orders.term, serial: orders.serial }
    for (const assignment of orders.assignments)
      if (!this.attempts.has(assignment.attempt)) this.start({ ...assignment, assignedIn })
    for (const answer of orders.answers) this.answer(answer)
    for (const [attempt, renewal] of orders.renewals ?? []) this.renew(attempt, renewal)
    this.handOver.noteOrders(orders)
  }

  private startCopy(order: CopyOrder): void {
    if (this.copies.has(order.id)) return
    this.stepsOf(order.job)
    if (this.copies.admit(order)) this.instructions.push({ type: 'copy', order })
    else this.hasNews = true
  }

  private dropUnused({ jobs }: Orders): void {
    const held = new Map(jobs.filter(({ id }) => this.jobs.has(id)).map((job) => [job.id, job]))
    for (const [job, steps] of this.jobs) {
      const running = held.get(job)?.running
      for (const step of steps.keys()) if (!running?.includes(step)) steps.delete(step)
      if (running || this.deposits.isAhead(job)) continue
      this.jobs.delete(job)
      this.kept.forget(job)
      this.instructions.push({ type: 'forget', job })
    }
    if (!this.deposits.isAnyAhead) this.evict(this.kept.evict([...held.values()]))
  }

  private evict(evicted: Eviction[]): void {
    this.copies.noteEvicted(evicted)
    for (const job of new Set(evicted.map((output) => output.job))) {
      const attempts = evicted.flatMap((output) => (output.job === job ? output.attempt : []))
      this.instructions.push({ type: 'evict', job, attempts })
      this.hasNews = true
    }
    this.evicted = this.evicted.concat(evicted)
  }

  private start(assignment: Assignment & { assignedIn: OrdersId }): void {
    const { attempt, job, task, backup, work } = assignment
    const report = { attempt, job, task, backup, ...initialState(work) }
    if (work.phase === 'plan') {
      this.stepsOf(job)
      this.attempts.set(attempt, { report, makesPart: false, requests: new StepRequests() })
      this.instructions.push({
        type: 'start',
        assignment: { ...assignment, program: work.program, mapStatuses: [] },
      })
      return
    }
    const { briefing, mapStatuses } = this.stepOf(job, task.step)
    assert(briefing, 'an assignment came before its briefing')
    this.attempts.set(attempt, { report, makesPart: makesPart(work) })
    this.instructions.push({
      type: 'start',
      assignment: { ...assignment, program: briefing.program, briefing, mapStatuses },
    })
  }

  private update(attempt: AttemptId, state: Partial<AttemptState>): void {
    const held = this.attempts.get(attempt)
    if (!held || held.report.ending) return
    held.report = { ...held.report, ...state }
    const { job, task, ending } = held.report
    if (ending?.status === 'completed' && ending.product.output && !this.id.isGuest)
      this.kept.add(
        { job, task, attempt },
        { bytes: ending.product.output.bytes, isPart: held.makesPart, isCopy: false },
      )
    if (ending?.status === 'lost' && ending.isDiskFull) this.evict(this.kept.evictCopies())
    // Progress can wait for the next tick, a completion for the maps that are queued, and a lookup for the others.
    const mayWait = held.report.isLookup ? this.hasLookups : ending?.status === 'completed' && this.hasQueue
    const isUrgent = ending !== undefined && !mayWait
    this.hasNews ||= isUrgent || state.unfetchable !== undefined || state.renewal !== undefined
  }

  /** A late answer to an earlier request says nothing of the present. */
  private renew(attempt: AttemptId, renewal: number): void {
    const held = this.attempts.get(attempt)
    if (held?.report.renewal !== renewal) return
    held.report = { ...held.report, renewal: undefined }
    this.instructions.push({ type: 'renewed', attempt })
  }

  private request(attempt: AttemptId, request: PendingRequest): void {
    const held = this.attempts.get(attempt)
    if (!held?.requests || held.report.ending) return
    held.requests.add(request)
    this.hasNews = true
  }

  private answer(answer: Answer): void {
    const { attempt, step } = answer
    const held = this.attempts.get(attempt)
    if (!held?.requests) return
    const verdict = held.requests.answer(answer)
    if (verdict.type === 'news')
      this.instructions.push({ type: 'answer', attempt, step, result: verdict.result })
    if (verdict.type === 'taken-back') {
      // The next planner hears only what the log has.
      const ending = { status: 'lost', reason: 'a result that it had heard was taken back' } as const
      held.report = { ...held.report, ending }
    }
    this.hasNews ||= held.report.ending !== undefined && !held.requests.hasForecast
  }

  private get hasQueue(): boolean {
    let maps = 0
    for (const { report } of this.attempts.values())
      if (report.task.phase === 'map' && !report.ending && !report.isLookup) maps++
    return maps > this.slots
  }

  private get hasLookups(): boolean {
    for (const { report } of this.attempts.values()) if (report.isLookup && !report.ending) return true
    return false
  }

  private addStatuses(job: JobId, step: number, batches: MapStatusBatch[]): void {
    const { mapStatuses } = this.stepOf(job, step)
    for (const batch of batches) {
      if (batch.from > mapStatuses.length || batch.to <= mapStatuses.length) continue
      for (const status of unpackBatch(batch).slice(mapStatuses.length - batch.from)) mapStatuses.push(status)
    }
    this.instructions.push({ type: 'wake', job })
  }

  private stepsOf(job: JobId): Map<number, HeldStep> {
    const steps = this.jobs.get(job) ?? new Map()
    this.jobs.set(job, steps)
    return steps
  }

  private stepOf(job: JobId, number: number): HeldStep {
    const steps = this.stepsOf(job)
    const step = steps.get(number) ?? { mapStatuses: [] }
    steps.set(number, step)
    return step
  }
}

/**
 * Requests whose plans would not fit in the message wait until the log has the plans before them. A planner's
 * ending waits until every forecast that it went on with has come true.
 */
function reportsOf(attempts: Iterable<HeldAttempt>): AttemptReport[] {
  let bytes = 0
  const fits = (request: PendingRequest): boolean => {
    bytes += request.bytes
    return request.bytes === 0 || bytes <= MAX_DESCRIPTION_BYTES
  }
  return Array.from(attempts, ({ report, requests }) => {
    if (!report.planner || !requests) return report
    const planner = { ...report.planner, stepsAsked: requests.stepsAsked }
    if (report.ending && !requests.hasForecast) return { ...report, planner }
    const fitting = requests
      .all()
      .filter(fits)
      .map(({ id, plan }) => ({ id, plan }))
    return { ...report, ending: undefined, planner: { ...planner, requests: fitting } }
  })
}
