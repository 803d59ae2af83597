// Gives task outputs a second holder, so that a death or a stop has no finished task run again. No task waits for it:
//
//   an output is exposed ──▶ it waits in its holder's backlog ──▶ a target fetches it ──▶ the log has the new holder
//
// An output is exposed when it has one holder and is worth a copy, or when all its holders are leaving. Its copy may begin
// before the log has its completion.

import assert from 'node:assert'
import type { CopyOrder, CopyReport, Report } from '../protocol.ts'
import type { JobEvent, NewHolder, TableCommand } from '../table/commands.ts'
import { finishedTasks, isWinner, type Job, stepAt, taskOf } from '../table/job.ts'
import type { AttemptId, TaskRef } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import { feedsReduces } from '../table/step.ts'
import type { TaskOutput, Winner } from '../table/task.ts'
import { CopyPolicy, LEAST_TIMED_BYTES, spentRegions } from './copy-policy.ts'
import type { Fleet } from './ports.ts'
import type { Recovery } from './recovery.ts'
import type { Schedule } from './schedule.ts'
import type { Attempt } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** What one worker sends at a time. One copy may go past the bytes. A worker that is taking as many is the last choice for more. */
const COPIES_AT_ONCE = 64
const BYTES_AT_ONCE = 64 * 2 ** 20
const MOST_TRIES = 3

/** An output, and the holder that it is to be copied from. */
interface Wanted {
  job: Job
  task: TaskRef
  winner: Winner
  output: TaskOutput
  source: WorkerRecord
  /** The targets that could not take it. */
  failed: WorkerRecord[]
}

/** From its order until it fails, or the log has its new holder. */
interface Copy extends Wanted {
  order: CopyOrder
  target: WorkerRecord
  isMade: boolean
  /** The most large copies, itself included, that have shared its source or its target at one time. */
  crowd: number
}

interface Traffic {
  incoming: Map<string, Copy>
  outgoing: Set<Copy>
}

export class Copies {
  private readonly policy: CopyPolicy
  /** By source. None is empty for long. */
  private readonly backlogs = new Map<WorkerRecord, Map<AttemptId, Wanted>>()
  private readonly underWay = new Map<AttemptId, Copy>()
  private readonly traffic = new WeakMap<WorkerRecord, Traffic>()
  private readonly unlogged = new Map<JobId, NewHolder[]>()
  /** The workers that are leaving, and have yet to be let go. */
  private readonly leavers = new Set<WorkerRecord>()
  /** The runs of those whose outputs have yet to be looked for. */
  private readonly newLeavers = new Set<string>()

  constructor(
    private readonly term: number,
    private readonly schedule: Schedule,
    private readonly recovery: Recovery,
    fleet: Fleet,
  ) {
    this.policy = new CopyPolicy(schedule, fleet)
  }

  /** The latest steps come first, since a hand-over may not have time for all. */
  considerAll(holderRuns?: ReadonlySet<string>): void {
    for (const { job } of this.schedule.jobs.values()) {
      for (const { task, winner } of [...finishedTasks(job)].reverse())
        if (!holderRuns || winner.output?.holders.some(({ run }) => holderRuns.has(run)))
          this.consider(job, task)
    }
  }

  /** To be called when a completion is on its way to the log. */
  noteCompletion({ job, task }: Attempt, winner: Winner): void {
    this.consider(job, task, winner)
  }

  /** To be called for each entry applied. What was evicted is not copied again, or it would only be evicted again. */
  follow(job: Job, command: TableCommand): void {
    if (command.type === 'completed') this.consider(job, command.task)
    if (command.type === 'lost')
      for (const { task, holder, isEviction } of command.losses)
        if (holder && !isEviction) this.consider(job, task)
    if (command.type !== 'copied') return
    for (const { task, attempt, holder } of command.copies) {
      const copy = this.underWay.get(attempt)
      if (copy?.isMade && copy.target.id.run === holder.run) this.close(copy)
      // The new holder may be leaving by now.
      this.consider(job, task)
    }
  }

  /** Says whether the worker waits for an answer. */
  noteReport(worker: WorkerRecord, { copies, isLeaving }: Report, isFirst: boolean): boolean {
    const { incoming } = this.trafficOf(worker)
    if (isFirst) for (const report of copies) this.adopt(worker, report)
    const repeatsOldNews = copies.some(({ id }) => !incoming.has(id))
    for (const { id, ending } of copies) {
      const copy = incoming.get(id)
      if (!copy || copy.isMade || !ending) continue
      if (ending.status === 'held') this.noteMade(copy, ending.bytes, ending.sendMs)
      else this.retry({ ...this.close(copy), failed: [...copy.failed, worker] })
    }
    if (isLeaving !== worker.isLeaving) this.noteLeaving(worker, isLeaving)
    this.policy.noteWorker(worker)
    return repeatsOldNews || isLeaving
  }

  /** Orders the copies that there is room for, and lets go the leavers that have nothing left. */
  start(): void {
    if (this.backlogs.size + this.leavers.size === 0) return
    const { workers } = this.schedule
    const { targets } = this.policy
    if (this.newLeavers.size > 0) this.considerAll(this.newLeavers)
    this.newLeavers.clear()
    for (const [source, backlog] of this.backlogs) {
      if (targets.hasOtherThan(source)) this.startFrom(source, backlog)
      if (backlog.size === 0) this.backlogs.delete(source)
    }
    for (const leaver of this.leavers) {
      if (targets.hasOtherThan(leaver) && this.hasMoreToHandOver(leaver)) continue
      this.leavers.delete(leaver)
      workers.outdated.add(leaver)
    }
  }

  /** Stops the copies that have lost their point. */
  review(): void {
    // A worker's zone and host may become known only after its first report.
    this.policy.forgetTargets()
    for (const copy of this.underWay.values())
      if (!this.counts(copy) || !(copy.isMade || this.policy.isNeeded(copy.job, copy.task, copy.output)))
        this.cancel(copy)
  }

  ordersFor(worker: WorkerRecord): CopyOrder[] {
    return Array.from(this.traffic.get(worker)?.incoming.values() ?? [], ({ order }) => order)
  }

  mayLeave(worker: WorkerRecord): boolean {
    return worker.isLeaving && !this.leavers.has(worker)
  }

  /** The holders gained since the last call, for the log. */
  takeUnlogged(job: JobId): JobEvent | undefined {
    const copies = this.unlogged.get(job)
    this.unlogged.delete(job)
    return copies && { type: 'copied', copies }
  }

  forgetWorker(worker: WorkerRecord): void {
    const { incoming, outgoing } = this.trafficOf(worker)
    this.policy.forgetTargets()
    this.backlogs.delete(worker)
    this.leavers.delete(worker)
    for (const copy of incoming.values()) this.retry(this.close(copy))
    for (const copy of outgoing) this.cancel(copy)
  }

  forgetJob(job: Job): void {
    this.unlogged.delete(job.spec.id)
    for (const copy of this.underWay.values()) if (copy.job === job) this.close(copy)
    for (const backlog of this.backlogs.values())
      for (const wanted of backlog.values()) if (wanted.job === job) backlog.delete(wanted.winner.attempt)
  }

  /** Throws if a copy could never end, which would keep its output from getting another. */
  validate(): void {
    const { workers, jobs } = this.schedule
    for (const { job, order, source, target } of this.underWay.values()) {
      assert(jobs.has(job.spec.id), `copy ${order.id} outlives its job`)
      assert(
        [source, target].every((worker) => workers.get(worker.id) === worker),
        `copy ${order.id} involves a lost worker`,
      )
      assert(this.trafficOf(target).incoming.has(order.id), `no worker has copy ${order.id}`)
    }
  }

  private consider(job: Job, task: TaskRef, winner = taskOf(job, task).winner): void {
    if (!winner?.output) return
    for (const source of this.liveHolders(winner.output)) {
      const wanted = { job, task, winner, output: winner.output, source, failed: [] }
      if (this.isExposed(wanted)) this.enqueue(wanted)
    }
  }

  /** The log may have taken the completion meanwhile, and only its record of the holders is kept up to date. */
  private retry(wanted: Wanted): void {
    const { job, task } = wanted
    const winner = isWinner(job, task, wanted.winner.attempt)
      ? (taskOf(job, task).winner as Winner)
      : wanted.winner
    if (wanted.failed.length < MOST_TRIES)
      this.enqueue({ ...wanted, winner, output: winner.output as TaskOutput })
  }

  private enqueue(wanted: Wanted): void {
    this.backlogs.set(
      wanted.source,
      (this.backlogs.get(wanted.source) ?? new Map()).set(wanted.winner.attempt, wanted),
    )
  }

  private isExposed(wanted: Wanted): boolean {
    const { job, task, winner, output, source } = wanted
    const { policy } = this
    const holders = this.liveHolders(output)
    if (!this.counts(wanted) || !holders.includes(source)) return false
    if (holders.every(({ isLeaving }) => isLeaving)) return policy.isNeeded(job, task, output)
    // An output that a task could not read may be damaged, and copies would keep it from being made again.
    if (holders.length > 1 || this.recovery.doubtedHolders(winner)) return false
    return (
      policy.isWorthIt(job, task, output) &&
      policy.isNeeded(job, task, output) &&
      !policy.isPulled(job, task, source)
    )
  }

  /** It is the task's winner, or its completion is on its way to the log. */
  private counts({ job, task, winner: { attempt }, source }: Wanted): boolean {
    const { status, winner } = taskOf(job, task)
    return status === 'done' ? winner?.attempt === attempt : source.attempts.has(attempt)
  }

  private liveHolders({ holders }: TaskOutput): WorkerRecord[] {
    return holders.flatMap((id) => this.schedule.workers.get(id) ?? [])
  }

  private startFrom(source: WorkerRecord, backlog: Map<AttemptId, Wanted>): void {
    const isFull = (target: WorkerRecord): boolean => this.trafficOf(target).incoming.size >= COPIES_AT_ONCE
    for (const wanted of backlog.values()) {
      if (!this.hasRoom(source)) return
      const { winner, output, failed } = wanted
      // It stays, in case that copy fails.
      if (this.underWay.has(winner.attempt)) continue
      backlog.delete(winner.attempt)
      if (!this.isExposed(wanted)) continue
      // A holder is doubted only once, so a second copy on that peer could never be given up.
      const barred = new Set([
        ...output.holders.map(({ peer }) => peer),
        ...(this.recovery.doubtedHolders(winner) ?? []),
      ])
      const target = this.policy.choose(source, barred, failed, isFull)
      if (!target) continue
      this.open({ ...wanted, target, order: this.orderFor(wanted), isMade: false, crowd: 1 })
      this.schedule.workers.outdated.add(target)
    }
  }

  private hasRoom(source: WorkerRecord): boolean {
    const sending = [...this.trafficOf(source).outgoing].filter(({ isMade }) => !isMade)
    return (
      sending.length < COPIES_AT_ONCE &&
      sending.reduce((sum, { output }) => sum + output.bytes, 0) < BYTES_AT_ONCE
    )
  }

  private orderFor({ job, task, winner, output, source }: Wanted): CopyOrder {
    const step = stepAt(job, task.step)
    return {
      id: `${this.term}.${this.schedule.nextSerial()}`,
      job: job.spec.id,
      task,
      attempt: winner.attempt,
      from: source.id.peer,
      bytes: output.bytes,
      isPart: !feedsReduces(step, task),
      without: spentRegions(step, task),
    }
  }

  /** Takes over a copy that an earlier master ordered. That master may well have died with the only other copy. */
  private adopt(target: WorkerRecord, { ending: _, ...order }: CopyReport): void {
    const { task, attempt, from } = order
    const job = this.schedule.jobs.get(order.job)?.job
    if (!job || !isWinner(job, task, attempt)) return
    const winner = taskOf(job, task).winner as Winner
    const output = winner.output as TaskOutput
    const holders = this.liveHolders(output)
    const source = holders.find(({ id }) => id.peer === from)
    const isBarred = holders.includes(target) || this.recovery.doubtedHolders(winner)?.has(target.id.peer)
    if (source && !isBarred && !this.underWay.has(attempt))
      this.open({ job, task, winner, output, source, failed: [], target, order, isMade: false, crowd: 1 })
  }

  private noteMade(copy: Copy, bytes: number, sendMs: number): void {
    const { job, task, winner, target } = copy
    copy.isMade = true
    this.policy.noteSent(job, bytes, sendMs / copy.crowd)
    const holders = this.unlogged.get(job.spec.id) ?? []
    holders.push({ task, attempt: winner.attempt, holder: target.id })
    this.unlogged.set(job.spec.id, holders)
  }

  private noteLeaving(worker: WorkerRecord, isLeaving: boolean): void {
    worker.isLeaving = isLeaving
    this.leavers.delete(worker)
    if (!isLeaving) return
    this.leavers.add(worker)
    for (const copy of this.trafficOf(worker).incoming.values())
      if (!copy.isMade) this.retry(this.cancel(copy))
    this.newLeavers.add(worker.id.run)
  }

  private hasMoreToHandOver(leaver: WorkerRecord): boolean {
    if (this.backlogs.has(leaver) || this.trafficOf(leaver).outgoing.size > 0) return true
    // Its output will be exposed once the log has the completion.
    return [...leaver.attempts.values()].some(({ state }) => state.ending?.status === 'completed')
  }

  private open(copy: Copy): void {
    this.underWay.set(copy.winner.attempt, copy)
    this.trafficOf(copy.source).outgoing.add(copy)
    this.trafficOf(copy.target).incoming.set(copy.order.id, copy)
    if (isSendingMuch(copy)) this.noteCrowds(copy)
  }

  /** Copies that share a link each take that many times as long, which says nothing against the link. */
  private noteCrowds({ source, target }: Copy): void {
    for (const copies of [this.trafficOf(source).outgoing, this.trafficOf(target).incoming.values()]) {
      const sharers = [...copies].filter(isSendingMuch)
      for (const copy of sharers) copy.crowd = Math.max(copy.crowd, sharers.length)
    }
  }

  /** The target hears of it with its next orders, or when it repeats its news. */
  private close(copy: Copy): Wanted {
    this.underWay.delete(copy.winner.attempt)
    this.trafficOf(copy.source).outgoing.delete(copy)
    this.trafficOf(copy.target).incoming.delete(copy.order.id)
    return copy
  }

  private cancel(copy: Copy): Wanted {
    this.schedule.workers.touch(copy.target.id)
    return this.close(copy)
  }

  private trafficOf(worker: WorkerRecord): Traffic {
    const traffic = this.traffic.get(worker) ?? { incoming: new Map(), outgoing: new Set() }
    this.traffic.set(worker, traffic)
    return traffic
  }
}

function isSendingMuch({ isMade, output }: Copy): boolean {
  return !isMade && output.bytes >= LEAST_TIMED_BYTES
}
