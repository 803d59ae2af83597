// The master is a few parts around one schedule. Each owns its state, and this file passes events to them:
//
//   placement    which task a worker runs next       recovery      what was lost, and when to give up
//   sharing      which job gets a slot               planners      steps asked for, and their results
//   dispatch     starts attempts by those two        map-statuses  where reduces find the maps' outputs
//   reports      reads what workers say              orders        writes what they are told
//   copies       which outputs get a second holder   proposals     when news goes to the log
//   spared-maps  which lost outputs no reduce lacks  reuse         which tasks have a kept result
//   guests       which tasks a guest may try         link-budget   which are worth sending to one
//   permits      how many attempts may call a service

import assert from 'node:assert'
import { explainUnmet, type Need } from '../../jobs/index.ts'
import { isInPlace, namesIn } from '../files/sink.ts'
import type { CommandOf, Effects, TableCommand } from '../table/commands.ts'
import { canPublish, isWinner, outputShares, taskOf } from '../table/job.ts'
import { admitOutputFiles } from '../table/limits.ts'
import { type AttemptId, PLANNER, type TaskRef } from '../table/names.ts'
import { type JobId, NO_JOB } from '../table/spec.ts'
import type { StepSummary } from '../table/step-summary.ts'
import type { JobSummary } from '../table/summary.ts'
import type { Table } from '../table/table.ts'
import { haveSameItems, validateJob } from '../table/validate.ts'
import { Copies } from './copies.ts'
import { Dispatcher } from './dispatch.ts'
import { Guests } from './guests.ts'
import { LinkBudget } from './link-budget.ts'
import { MapStatusSender } from './map-statuses.ts'
import { OrderWriter } from './orders.ts'
import { Permits } from './permits.ts'
import { Placement } from './placement.ts'
import { Planners } from './planners.ts'
import { type Fleet, type MasterEvent, type MasterInstruction, type Propose, TICK_MS } from './ports.ts'
import { Proposals } from './proposals.ts'
import { Recovery } from './recovery.ts'
import { ReportReader } from './reports.ts'
import { Reuse } from './reuse.ts'
import type { RunningJob } from './running-job.ts'
import { type AttemptListener, Schedule } from './schedule.ts'
import { Sharing } from './sharing.ts'
import { SparedMaps } from './spared-maps.ts'
import type { WorkerRecord } from './workers.ts'

/** How long a new master waits for the workers to say what they hold, so as not to run it twice. */
const ROLL_CALL_MS = 2000
const HOUSEKEEPING_MS = 2000
const REVIEW_MS_A_WORKER = 0.5
/** How long output waits in the store to be fetched. */
const FETCH_DEADLINE_MS = 7 * 24 * 3_600_000

/** One term of one master. Events go in through `handle`, and `flush` gives what is to be done. */
export class Master {
  private readonly schedule: Schedule
  private readonly proposals: Proposals
  private readonly placement: Placement
  private readonly sharing: Sharing
  private readonly recovery: Recovery
  private readonly copies: Copies
  private readonly reuse: Reuse
  private readonly sparedMaps: SparedMaps
  private readonly planners: Planners
  private readonly mapStatuses: MapStatusSender
  private readonly dispatcher: Dispatcher
  private readonly orders: OrderWriter
  private readonly reports: ReportReader

  private readonly instructions: MasterInstruction[] = []
  private readonly clearing = new Set<JobId>()
  private isRollCallOver = false
  private reviewedAtMs = 0
  private housekeepingAtMs = 0

  constructor(
    self: string,
    private readonly term: number,
    private readonly table: Table,
    private readonly fleet: Fleet,
    listener?: AttemptListener,
  ) {
    const schedule = new Schedule()
    const permits = new Permits(schedule, table.running())
    schedule.listen(permits)
    if (listener) schedule.listen(listener)
    const proposals = new Proposals(schedule, (job) => this.copies.takeUnlogged(job))
    const propose: Propose = (job, event) => proposals.add(job, event)
    const guests = new Guests(schedule)
    const linkBudget = new LinkBudget(schedule)
    this.schedule = schedule
    this.proposals = proposals
    this.reuse = new Reuse(schedule)
    this.placement = new Placement(schedule, fleet, this.reuse, guests, linkBudget, permits)
    this.sharing = new Sharing(schedule)
    this.recovery = new Recovery(schedule, this.placement, guests, fleet, propose)
    this.copies = new Copies(term, schedule, this.recovery, fleet)
    this.sparedMaps = new SparedMaps(schedule)
    this.planners = new Planners(schedule, propose)
    this.mapStatuses = new MapStatusSender(schedule)
    this.dispatcher = new Dispatcher(self, term, schedule, this.placement, this.sharing, this.reuse)
    this.orders = new OrderWriter(
      { master: self, term },
      schedule,
      this.mapStatuses,
      this.planners,
      this.copies,
      this.reuse,
      linkBudget,
      permits,
    )
    const { placement, sharing, recovery, copies, planners, mapStatuses, orders, reuse } = this
    this.reports = new ReportReader(self, term, {
      schedule,
      placement,
      sharing,
      recovery,
      copies,
      planners,
      mapStatuses,
      orders,
      proposals,
      reuse,
      permits,
    })

    for (const job of table.running()) schedule.follow(job.spec.id, job)
    recovery.enrolHolders()
    this.copies.considerAll()
  }

  handle(event: MasterEvent): void {
    switch (event.type) {
      case 'report':
        if (event.report.term === this.term && !this.fleet.isGone(event.report.worker))
          this.reports.read(event.report, this.isRollCallOver)
        break
      case 'applied':
        this.applied(event.command, event.effects)
        break
      case 'members':
        if (this.isRollCallOver) this.loseGoneWorkers()
        break
      case 'tick':
        this.tick(event.epochMs)
    }
  }

  flush(): MasterInstruction[] {
    if (!this.isRollCallOver && (this.schedule.nowMs >= ROLL_CALL_MS || this.haveAllReported()))
      this.endRollCall()
    for (const job of this.schedule.jobs.values()) this.closeIfDone(job)
    if (this.isRollCallOver) this.dispatcher.dispatch()
    if (this.isRollCallOver) this.copies.start()
    return [...this.proposals.take(), ...this.instructions.splice(0), ...this.orders.write()]
  }

  summary(id: JobId): JobSummary | undefined {
    const job = this.schedule.jobs.get(id)
    if (!job) return this.table.summary(id)
    return {
      ...job.summary(),
      waitingFor: this.whyUnsuited(job.job.spec.needs) ?? this.recovery.explain(job),
    }
  }

  steps(id: JobId): StepSummary[] | undefined {
    return this.schedule.jobs.get(id)?.allSteps() ?? this.table.steps(id)
  }

  /** Set if no peer's platform meets these needs. A live peer that has yet to report may be the one that does. */
  whyUnsuited(needs: Need[] | undefined): string | undefined {
    if (!needs) return undefined
    // Guests do not count, since the planner needs a member.
    const workers = this.schedule.workers.members()
    const heard = new Map(workers.flatMap(({ id, platform }) => (platform ? [[id.peer, platform]] : [])))
    const isKnown = heard.size > 0 && this.fleet.alive().every((peer) => heard.has(peer))
    if (!isKnown || workers.some((worker) => worker.suits({ needs }))) return undefined
    return explainUnmet([...heard.values()], needs)
  }

  /** By peer. A worker may hold more attempts than it has slots, and then the rest wait their turn there. */
  busySlots(): Map<string, number> {
    const workers = [...this.schedule.workers.all()].filter(({ id }) => !this.fleet.isGone(id))
    return new Map(workers.map(({ id, slots, freeSlots }) => [id.peer, slots - Math.max(0, freeSlots)]))
  }

  /** How many tasks wait only for a slot. */
  waitingTasks(): number {
    return [...this.schedule.jobs.values()].reduce((sum, job) => sum + job.waitingTasks, 0)
  }

  /** Throws if the table or the schedule breaks a rule. It holds whenever the master has heard of every applied entry. */
  validate(): void {
    const jobs = [...this.table.running()]
    const followed = [...this.schedule.jobs.values()].map(({ job }) => job)
    assert(haveSameItems(followed, jobs), 'the master runs other jobs than the table says')
    for (const job of jobs) validateJob(job)
    this.schedule.validate()
    this.copies.validate()
    for (const job of this.schedule.jobs.values()) this.recovery.validate(job)
  }

  /** The dead are given up only now, since a worker may report a copy of their outputs that the log never had. */
  private endRollCall(): void {
    this.isRollCallOver = true
    this.loseGoneWorkers()
    for (const job of this.schedule.jobs.values()) this.noteLosses(job)
  }

  private noteLosses(job: RunningJob): void {
    for (const step of job.steps.values()) {
      this.sparedMaps.noteLoss(step)
      this.mapStatuses.announce(step, true)
    }
  }

  private applied(command: TableCommand, { reopened = [], endedRun }: Effects): void {
    if (endedRun) this.applied({ ...command, job: endedRun }, {})
    const { schedule } = this
    const job = this.table.job(command.job)
    const before = schedule.jobs.get(command.job)
    if (command.type === 'cleared') this.clearing.delete(command.job)
    if (job && before) this.acknowledge(before, command)
    schedule.follow(command.job, job, reopened)

    const running = schedule.jobs.get(command.job)
    if (!running) {
      if (!before) return
      this.copies.forgetJob(before.job)
      this.clearEnded(command.atMs)
      return
    }
    this.planners.follow(running)
    this.copies.follow(running.job, command)
    if (command.type === 'lost') {
      this.placement.forgetParts(running)
      this.noteLosses(running)
    }
    if (running.closing === 'proposed' && (command.type === 'publishing' || command.type === 'lost'))
      running.closing = undefined
  }

  /** Closes the attempts whose endings the log now has. */
  private acknowledge(job: RunningJob, command: TableCommand): void {
    const close = (task: TaskRef, id: AttemptId): void => {
      const attempt = job.tasksOf(task)?.attempts.get(id)
      if (attempt) this.schedule.close(attempt)
    }
    switch (command.type) {
      case 'planned':
        close(PLANNER, command.attempt)
        break
      case 'completed':
        close(command.task, command.winner.attempt)
        this.noteWinner(job, command)
        break
      case 'failed':
        close(command.task, command.attempt)
        break
      case 'lost':
        for (const { task, attempt } of command.losses) close(task, attempt)
        break
      case 'copied':
        for (const { task } of command.copies) {
          const { winner } = taskOf(job.job, task)
          if (winner) this.recovery.checkHolders(job.job, task, winner)
        }
        break
      case 'started':
        for (const [step] of command.starts) job.forgetFigures(step)
    }
  }

  private noteWinner(job: RunningJob, { task, winner }: CommandOf<'completed'>): void {
    if (!isWinner(job.job, task, winner.attempt)) return
    this.recovery.checkHolders(job.job, task, winner)
    const step = job.steps.get(task.step)
    const tasks = job.tasksOf(task)
    if (!step || !tasks) return
    tasks.refresh(task.index)
    for (const loser of tasks.attemptsOf(task.index)) {
      this.placement.noteLoser(loser, winner)
      this.schedule.close(loser)
    }
    if (task.phase !== 'map' || step.step.plan.reducers === 0) return
    this.mapStatuses.announce(step, false)
    // The first finished map lets reduces start to pull, and the last gives them work.
    if (step.step.done.map === 1 || !step.awaitsMaps) this.schedule.workers.offerWorkToAll()
  }

  /** The moves from a job's last task to its end. Any master can take them up at any point. */
  private closeIfDone(running: RunningJob): void {
    const { id, job } = running
    if (job.isPublishing) {
      if (running.closing === 'moving files') return
      this.instructions.push({ type: 'publish', job: id, output: job.spec.output, shares: outputShares(job) })
      running.closing = 'moving files'
    } else if (!running.closing && canPublish(job)) {
      const losses = this.recovery.lostShares(job)
      const error = admitOutputFiles(namesIn(outputShares(job)).length)
      if (error) this.proposals.add(id, { type: 'aborted', error })
      else this.proposals.add(id, losses.length > 0 ? { type: 'lost', losses } : { type: 'publishing' })
      running.closing = 'proposed'
    }
  }

  /** Removes what ended jobs have left: in their staging places at once, and unfetched output after its time. */
  private clearEnded(epochMs: number): void {
    for (const { id, cleared, output, endedAt = 0 } of this.table.ended()) {
      if (cleared || this.clearing.has(id)) continue
      if (isInPlace(output)) this.instructions.push({ type: 'clear', job: id, output })
      else if (epochMs - endedAt >= FETCH_DEADLINE_MS) this.proposals.add(id, { type: 'cleared' })
      else continue
      this.clearing.add(id)
    }
  }

  private tick(epochMs: number): void {
    this.schedule.advance(TICK_MS)
    const { workers, jobs, nowMs } = this.schedule
    // The rest looks at every worker, so a large cluster has it done less often.
    if (nowMs - this.reviewedAtMs < workers.size * REVIEW_MS_A_WORKER) return
    this.reviewedAtMs = nowMs
    for (const worker of [...workers.all()]) {
      if (worker.isSilent(nowMs)) this.loseWorker(worker, 'stopped answering')
      else if (worker.needsResend(nowMs, workers.reportMs)) workers.outdated.add(worker)
    }
    for (const job of jobs.values()) {
      this.recovery.review(job)
      this.placement.review(job)
      for (const step of job.steps.values()) this.sparedMaps.review(step)
    }
    this.proposals.tick()
    this.copies.review()
    if (jobs.size > 0) workers.offerWorkToAll()
    if (nowMs < this.housekeepingAtMs) return
    this.housekeepingAtMs = nowMs + HOUSEKEEPING_MS
    for (const job of jobs.values()) this.placement.relocate(job)
    this.clearEnded(epochMs)
    this.trimUploads()
  }

  /** Any member may hold a copy of all that is kept of uploads, so the smallest budget counts. */
  private trimUploads(): void {
    const budgetBytes = Math.min(...this.schedule.workers.members().map((worker) => worker.reuseBudgetBytes))
    const blocks = this.table.uploads.surplus(budgetBytes, (file) => this.fleet.isLost(file))
    if (blocks.length > 0) this.proposals.add(NO_JOB, { type: 'uploads-dropped', blocks })
  }

  private loseGoneWorkers(): void {
    for (const worker of [...this.schedule.workers.all()])
      if (this.fleet.isGone(worker.id)) this.loseWorker(worker, 'is gone')
  }

  private loseWorker(worker: WorkerRecord, fate: string): void {
    this.mapStatuses.forget(worker)
    if (worker.id.isGuest) this.recovery.loseGuest(worker)
    else this.recovery.loseWorker(worker, fate)
    this.copies.forgetWorker(worker)
    this.reuse.forgetWorker(worker)
  }

  private haveAllReported(): boolean {
    const { workers } = this.schedule
    const heard = new Set([...workers.all()].filter(({ reachable }) => reachable).map(({ id }) => id.peer))
    const isComplete = this.fleet.alive().every((peer) => heard.has(peer))
    if (isComplete) workers.offerWorkToAll()
    return isComplete
  }
}
