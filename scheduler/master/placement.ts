// Which of a job's tasks a worker should run next. Which job gets the worker is for sharing.ts to say.

import { taskOf } from '../table/job.ts'
import { PLANNER, type StepPhase, type TaskRef } from '../table/names.ts'
import type { TaskRecord, Winner } from '../table/task.ts'
import type { Guests } from './guests.ts'
import type { LinkBudget } from './link-budget.ts'
import { Locality, whereaboutsOfMaps } from './locality.ts'
import type { Permits } from './permits.ts'
import { type Fleet, TICK_MS } from './ports.ts'
import type { Reuse } from './reuse.ts'
import type { RunningJob, RunningStep } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import { type Attempt, type TaskSet, takesSlot } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** Backups may fill this share of the cluster's slots, which is what they can cost a healthy one. */
const BACKUP_SHARE = 0.1
const LEAST_BACKUPS = 2
const MOST_ATTEMPTS_AT_ONCE = 3
/** A phase has a backlog while it has more queued tasks than this many for each slot. */
const BACKLOG_ROUNDS = 3
const QUEUED_MAPS_A_SLOT = 7
/** A peer counts as slow for this many times as long as its slow attempt took. */
const SLOW_MARK_FACTOR = 3

export interface Choice {
  task: TaskRef
  backup: boolean
}

export class Placement {
  private readonly localities = new WeakMap<TaskSet, Locality>()
  /** The peers on which a task has had trouble. */
  private readonly avoided = new WeakMap<TaskRecord, Set<string>>()
  /** Until when each peer counts as slow for a job. */
  private readonly slowPeers = new WeakMap<RunningJob, Map<string, number>>()
  /** Found at the last review. */
  private readonly stragglers = new WeakMap<RunningStep, Attempt[]>()

  constructor(
    private readonly schedule: Schedule,
    private readonly fleet: Fleet,
    private readonly reuse: Reuse,
    private readonly guests: Guests,
    private readonly linkBudget: LinkBudget,
    private readonly permits: Permits,
  ) {}

  forFreeSlot(job: RunningJob, worker: WorkerRecord): Choice | undefined {
    return (
      this.dueTask(job, worker) ??
      firstOf(job, (step) => this.earlyReduce(job, step, worker) ?? this.backup(job, step, worker))
    )
  }

  /** Work that needs no slot yet. Maps may queue on the worker only while no other job could want their slots. */
  forBusyWorker(job: RunningJob, worker: WorkerRecord, isAlone: boolean): Choice | undefined {
    return firstOf(
      job,
      (step) =>
        this.earlyReduce(job, step, worker) ?? (isAlone ? this.queuedMap(job, step, worker) : undefined),
    )
  }

  /** A task that waits only for a slot. */
  dueTask(job: RunningJob, worker: WorkerRecord): Choice | undefined {
    if (job.planner.queued.size > 0 && this.mayPlan(job, worker)) return { task: PLANNER, backup: false }
    return firstOf(job, (step) => {
      const phase = step.duePhase
      return phase && this.pick(job, step, phase, worker)
    })
  }

  avoid(task: TaskRecord, peer: string): void {
    this.avoided.set(task, (this.avoided.get(task) ?? new Set()).add(peer))
  }

  /** A peer that takes far longer than the others is marked as slow, and one that does not is cleared. */
  noteCompletion(attempt: Attempt, winner: Winner): void {
    if (winner.isReused) return
    this.linkBudget.noteCompletion(attempt, winner)
    if (this.schedule.tasksOf(attempt).durations.isSlow(winner)) this.markSlow(attempt)
    else this.slowPeers.get(this.schedule.jobOf(attempt))?.delete(attempt.worker.peer)
  }

  noteLoser(loser: Attempt, winner: Winner): void {
    const wasOvertaken = this.schedule.nowMs - loser.readySinceMs > 2 * winner.runMs + TICK_MS
    if (wasOvertaken) this.markSlow(loser)
  }

  /** Looks for stragglers. */
  review(job: RunningJob): void {
    if (job.job.spec.backupTasks)
      for (const step of job.steps.values()) this.stragglers.set(step, this.findStragglers(job, step))
  }

  /** Looks again for the blocks of which no holder was known. */
  relocate(job: RunningJob): void {
    for (const { map } of job.steps.values())
      if (this.localities.get(map)?.isIncomplete) this.localities.delete(map)
  }

  /** The parts that its maps read have moved. */
  forgetParts(job: RunningJob): void {
    for (const { step, map } of job.steps.values()) if (step.parents.length > 0) this.localities.delete(map)
  }

  private mayPlan(job: RunningJob, worker: WorkerRecord): boolean {
    const { spec } = job.job
    return worker.suits(spec) && worker.hasRoomForPlanner(spec) && !this.avoids(job, PLANNER, worker)
  }

  private pick(
    job: RunningJob,
    step: RunningStep,
    phase: StepPhase,
    worker: WorkerRecord,
  ): Choice | undefined {
    const tasks = step[phase]
    if (!worker.suits(job.job.spec) || this.reuse.isSearching(tasks)) return undefined
    if (!this.permits.mayStart(job.job, step.step)) return undefined
    if (this.isSlow(job, worker.id.peer) && !this.hasBacklog(job, tasks)) return undefined
    const refOf = (index: number): TaskRef => ({ step: step.step.number, phase, index })
    const accepts = (index: number): boolean => !this.avoids(job, refOf(index), worker)
    const { peer, isGuest } = worker.id
    if (isGuest && this.guests.isPaused(job, worker)) return undefined
    const locality = this.localityOf(step, phase)
    const index = isGuest
      ? locality.pickForGuest(peer, accepts)
      : locality.pick(peer, accepts, this.schedule.nowMs)
    if (index === undefined || !this.isWorthSending(job, refOf(index), worker)) return undefined
    return { task: refOf(index), backup: false }
  }

  private isWorthSending(job: RunningJob, task: TaskRef, worker: WorkerRecord): boolean {
    return !worker.id.isGuest || this.linkBudget.admits(job, task, worker)
  }

  private localityOf(running: RunningStep, phase: StepPhase): Locality {
    const { job, step, [phase]: tasks } = running
    const locality =
      this.localities.get(tasks) ??
      new Locality(
        tasks,
        this.fleet,
        phase === 'map'
          ? whereaboutsOfMaps(job, step, this.fleet)
          : (index) => this.reuse.holdersOfSubtotals(running, index),
      )
    this.localities.set(tasks, locality)
    return locality
  }

  /** Reduces pull while the maps run, as many on a worker as it is likely to start when the maps end. */
  private earlyReduce(job: RunningJob, step: RunningStep, worker: WorkerRecord): Choice | undefined {
    if (step.reduce.queued.size === 0 || !step.awaitsMaps || step.step.done.map === 0) return undefined
    // A guest may well be gone before the maps are done.
    if (worker.id.isGuest || this.reuse.mayReuseReduces(step)) return undefined
    let room = worker.slots
    for (const attempt of worker.attempts.values()) {
      const isSibling = attempt.step === step.step && attempt.task.phase === 'reduce'
      if (isSibling || (attempt.job !== job.job && takesSlot(attempt))) room--
    }
    return room > 0 ? this.pick(job, step, 'reduce', worker) : undefined
  }

  /**
   * A map that takes less than the messages about it waits on its worker for a slot, so that one report and one
   * set of orders serve for several. That stops near the end, when one worker's queue could hold up the step.
   */
  private queuedMap(job: RunningJob, step: RunningStep, worker: WorkerRecord): Choice | undefined {
    // A worker with a queue holds back its completions, and a guest would take them with it.
    if (worker.id.isGuest) return undefined
    const places = QUEUED_MAPS_A_SLOT * worker.slots
    if (!step.map.durations.areBrief || -worker.freeSlots >= places || step.duePhase !== 'map')
      return undefined
    const isNearEnd = step.map.queued.size <= BACKLOG_ROUNDS * places * this.schedule.workers.size
    return isNearEnd ? undefined : this.pick(job, step, 'map', worker)
  }

  private backup(job: RunningJob, step: RunningStep, worker: WorkerRecord): Choice | undefined {
    if (!worker.suits(job.job.spec) || this.isSlow(job, worker.id.peer)) return undefined
    if (this.guests.isPaused(job, worker)) return undefined
    const found = this.stragglers.get(step)?.find((straggler) => {
      const { task } = straggler
      const tasks = step[task.phase as StepPhase]
      if (tasks.attemptsOf(task.index).at(-1) !== straggler || tasks.heldBack.has(task.index)) return false
      if (tasks.tasks[task.index].status === 'done' || (task.phase === 'map' && step.awaitsParents))
        return false
      if (worker.id.isGuest && step.awaitsMaps && task.phase === 'reduce') return false
      if (this.schedule.workers.size === 1) return true
      return straggler.worker.run !== worker.id.run && !this.avoids(job, task, worker)
    })
    if (!found || !this.isWorthSending(job, found.task, worker)) return undefined
    return { task: found.task, backup: true }
  }

  private findStragglers(job: RunningJob, step: RunningStep): Attempt[] {
    // Its tasks are as slow as their limits make them, and a backup would only repeat their calls.
    if (step.step.plan.permits) return []
    const { nowMs, workers } = this.schedule
    const isLate = ({ state, readySinceMs, worker, task }: Attempt): boolean =>
      !(state.fetching && step.awaitsMaps) &&
      step[task.phase as StepPhase].durations.isStraggler(
        { runMs: nowMs - readySinceMs, inputBytes: state.inputBytes },
        state.progress.fraction,
        this.isSlow(job, worker.peer),
      )
    let room = Math.max(LEAST_BACKUPS, Math.floor(BACKUP_SHARE * workers.totalSlots()))
    const stragglers: Attempt[] = []
    for (const attempt of step.attempts.filter(({ state }) => !state.ending)) {
      const tasks = step[attempt.task.phase as StepPhase]
      // A backup that is late itself gives up its place, so that two stuck attempts do not hold a task.
      if (attempt.backup && !isLate(attempt)) room--
      if (tasks.queued.size > 0) continue
      const rivals = tasks.attemptsOf(attempt.task.index)
      if (rivals.at(-1) === attempt && rivals.length < MOST_ATTEMPTS_AT_ONCE && rivals.every(isLate))
        stragglers.push(attempt)
    }
    return stragglers
      .sort((a, b) => a.state.progress.fraction - b.state.progress.fraction)
      .slice(0, Math.max(0, room))
  }

  /** After trouble on a peer, a task goes to another, for as long as there is one to go to. */
  private avoids(job: RunningJob, task: TaskRef, worker: WorkerRecord): boolean {
    if (worker.id.isGuest && this.guests.isForMembers(job, task)) return true
    const avoided = this.avoided.get(taskOf(job.job, task))
    if (!avoided?.has(worker.id.peer)) return false
    for (const other of this.schedule.workers.all()) {
      const { isStayingMember, id } = other
      if (!other.suits(job.job.spec)) continue
      // Slow peers do not count as alternatives, or two peers would each wait for the other.
      if (isStayingMember && !avoided.has(id.peer) && !this.isSlow(job, id.peer)) return true
    }
    return false
  }

  /** A slow peer helps only while the others have rounds of work left, or it would be the last to finish. */
  private hasBacklog(job: RunningJob, tasks: TaskSet): boolean {
    const { workers, nowMs } = this.schedule
    const fastSlots = workers.totalSlots(
      (worker) => worker.takesWork(nowMs) && worker.suits(job.job.spec) && !this.isSlow(job, worker.id.peer),
    )
    return tasks.queued.size > BACKLOG_ROUNDS * fastSlots
  }

  private isSlow(job: RunningJob, peer: string): boolean {
    return this.schedule.nowMs < (this.slowPeers.get(job)?.get(peer) ?? 0)
  }

  /** The mark wears off, since the task may have been heavy and not the peer slow. */
  private markSlow(attempt: Attempt): void {
    const { nowMs } = this.schedule
    const job = this.schedule.jobOf(attempt)
    const untilMs = nowMs + SLOW_MARK_FACTOR * (nowMs - attempt.readySinceMs)
    this.slowPeers.set(job, (this.slowPeers.get(job) ?? new Map()).set(attempt.worker.peer, untilMs))
  }
}

/** The step with the fewest slots is asked first, so that a job's steps run side by side. */
function firstOf(job: RunningJob, choose: (step: RunningStep) => Choice | undefined): Choice | undefined {
  for (const step of [...job.steps.values()].sort((a, b) => a.slots - b.slots)) {
    const choice = choose(step)
    if (choice) return choice
  }
  return undefined
}
