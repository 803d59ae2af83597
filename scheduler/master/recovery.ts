// What the master does about trouble that is not the job's fault. It only tells the log what has been lost;
// the table then works out which tasks have to run again (`wakeParents` in table/job.ts).

import assert from 'node:assert'
import { inMegabytes } from '../disk-space.ts'
import type { Ending, Eviction, HeldOutput } from '../protocol.ts'
import type { Loss } from '../table/commands.ts'
import { finishedTasks, isWinner, type Job, makersFor, taskOf } from '../table/job.ts'
import type { TaskRef } from '../table/names.ts'
import type { TaskRecord, Winner } from '../table/task.ts'
import type { Guests } from './guests.ts'
import type { Placement } from './placement.ts'
import type { Fleet, Propose } from './ports.ts'
import type { RunningJob } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import type { Attempt } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

const BLOCKED_RETRY_MS = 3000
/** How long a job waits for peers to bring back input that has no copy within reach. */
const BLOCKED_DEADLINE_MS = 10 * 60_000
/** An attempt that ran for longer than this was at work, and not merely looking for a copy. */
const LONGEST_SEARCH_MS = 30_000
/** With the back-offs between them, about half a minute. */
const LOSSES_IN_A_ROW = 8
/** With no other job to give space back, only an ended job's files are worth waiting for: a few seconds. */
const LOSSES_IN_A_ROW_WHEN_FULL = 5
/** When moving the maps has not helped a reduce this often, the fault is likelier to be with its own peer. */
const MOST_COMPLAINTS = 2

/** A task whose input had no copy within reach. */
interface Blockage {
  task: TaskRef
  reason: string
  waitedMs: number
  /** Until then the task is held back. */
  retryAtMs?: number
}

/** What holds one job up. */
interface Setbacks {
  blockages: Map<TaskRecord, Blockage>
  /** By worker, since the job's last completion anywhere. */
  losses: Map<WorkerRecord, number>
  /** The workers whose latest loss was to a full disk. Another's completion gives them no room, so their counts stand. */
  full: Set<WorkerRecord>
  stall?: string
}

export class Recovery {
  private readonly setbacks = new WeakMap<RunningJob, Setbacks>()
  /** How many times an attempt has had outputs given up because it could not fetch them. */
  private readonly complaints = new WeakMap<Attempt, number>()
  /** The holders whose loss has been proposed on another attempt's word. */
  private readonly doubted = new WeakMap<Winner, Set<string>>()

  constructor(
    private readonly schedule: Schedule,
    private readonly placement: Placement,
    private readonly guests: Guests,
    private readonly fleet: Fleet,
    private readonly propose: Propose,
  ) {}

  /** A new master must notice the death of a worker that holds outputs, though it may never hear from it. */
  enrolHolders(): void {
    for (const { job } of this.schedule.jobs.values()) {
      for (const { winner } of finishedTasks(job))
        for (const holder of winner.output?.holders ?? []) this.schedule.workers.enrol(holder)
    }
  }

  /** A worker takes with it its running attempts and the outputs that it held. What it wrote of the job's output is safe. */
  loseWorker(worker: WorkerRecord, fate: string): void {
    const { peer, run } = worker.id
    const reason = `${this.fleet.nameOf(peer)} ${fate}`
    this.schedule.workers.remove(worker)
    for (const attempt of worker.attempts.values()) if (!attempt.state.ending) this.lose(attempt, reason)
    for (const { job } of this.schedule.jobs.values()) {
      const held = [...finishedTasks(job)].filter(({ winner }) =>
        winner.output?.holders.some((id) => id.run === run),
      )
      this.proposeLosses(
        job,
        held.map(({ task, winner }) => ({ task, attempt: winner.attempt, holder: peer, reason })),
      )
    }
  }

  /** The log hears nothing of it, so a guest that wakes up has its attempts adopted, if their tasks are not done by then. */
  loseGuest(guest: WorkerRecord): void {
    this.schedule.workers.remove(guest)
    for (const attempt of guest.attempts.values()) {
      if (attempt.state.ending) continue
      this.guests.noteAbandoned(attempt)
      this.schedule.close(attempt)
    }
  }

  /** Whatever goes wrong on a guest only loses its attempt. No holder is doubted, and no failure is charged. */
  noteGuestTrouble(attempt: Attempt, guest: WorkerRecord, cause: string): void {
    this.guests.noteTrouble(attempt, guest)
    this.placement.avoid(taskOf(attempt.job, attempt.task), guest.id.peer)
    this.lose(attempt, `on ${this.fleet.nameOf(guest.id.peer)}: ${cause}`)
  }

  /** The member that has taken a guest's output may have yet to report to a new master. */
  noteGuestCompletion(attempt: Attempt, guest: WorkerRecord, { output }: Winner): void {
    this.guests.noteSuccess(attempt, guest)
    for (const holder of output?.holders ?? [])
      if (!this.fleet.isGone(holder)) this.schedule.workers.enrol(holder)
  }

  /** A holder may have died while the completion was on its way to the log. */
  checkHolders(job: Job, task: TaskRef, { attempt, output }: Winner): void {
    const gone = output?.holders.filter((holder) => !this.schedule.workers.get(holder)) ?? []
    this.proposeLosses(
      job,
      gone.map(({ peer }) => ({ task, attempt, holder: peer, reason: `${this.fleet.nameOf(peer)} is gone` })),
    )
  }

  /** The peers from which some attempt could not get this output whole. */
  doubtedHolders(winner: Winner): ReadonlySet<string> | undefined {
    return this.doubted.get(winner)
  }

  noteEvictions({ id: { peer } }: WorkerRecord, evictions: Eviction[]): void {
    for (const id of new Set(evictions.map(({ job }) => job))) {
      const running = this.schedule.jobs.get(id)
      if (!running) continue
      const { job } = running
      // An attempt that is still open has its completion on the way to the log.
      const counts = ({ task, attempt }: Eviction): boolean =>
        isWinner(job, task, attempt) || Boolean(running.tasksOf(task)?.attempts.has(attempt))
      const reason = `${this.fleet.nameOf(peer)} dropped its output to save room`
      const ofJob = evictions.filter((each) => each.job === id && counts(each))
      this.proposeLosses(
        job,
        ofJob.map(({ task, attempt }) => ({ task, attempt, holder: peer, reason, isEviction: true })),
      )
    }
  }

  /**
   * The holders that an attempt cannot fetch from are given up. A reduce then waits to hear of the next holder, or
   * where the map has run again. A map was told its parts' places once and for all, so it is given up with them.
   */
  noteUnfetchable(attempt: Attempt): void {
    const { id, job, task, worker, state } = attempt
    const complaints = this.complaints.get(attempt) ?? 0
    const losses = state.unfetchable.flatMap((output) => this.doubt(attempt, output) ?? [])
    if (task.phase === 'map' && complaints === 0) {
      this.placement.avoid(taskOf(job, task), worker.peer)
      // It is closed only once the log has this, or its task would at once be sent after the same parts.
      losses.push({
        task,
        attempt: id,
        reason: `${this.fleet.nameOf(worker.peer)} could not fetch a part of an earlier step`,
      })
    }
    if (losses.length === 0) return
    this.complaints.set(attempt, complaints + 1)
    this.proposeLosses(job, losses)
    if (task.phase === 'map' || state.ending || complaints < MOST_COMPLAINTS) return
    this.placement.avoid(taskOf(job, task), worker.peer)
    this.lose(attempt, `${this.fleet.nameOf(worker.peer)} cannot fetch from its peers`)
  }

  /** The worker says that the attempt failed for a reason of the peer's own, such as a full disk. */
  noteLost(
    attempt: Attempt,
    worker: WorkerRecord,
    { reason: cause, isDiskFull }: Ending & { status: 'lost' },
  ): void {
    const running = this.schedule.jobOf(attempt)
    const advice = isDiskFull ? `. ${spaceAdvice(attempt)}` : ''
    const reason = `on ${this.fleet.nameOf(worker.id.peer)}: ${cause}${advice}`
    this.placement.avoid(taskOf(attempt.job, attempt.task), worker.id.peer)
    worker.backOff(this.schedule.nowMs)
    this.lose(attempt, reason)

    // The bound on each task's losses is not enough: disks that are all full would go through every task first.
    const setbacks = this.setbacksOf(running)
    setbacks.losses.set(worker, (setbacks.losses.get(worker) ?? 0) + 1)
    if (isDiskFull) setbacks.full.add(worker)
    else setbacks.full.delete(worker)
    const reachable = this.schedule.workers
      .members()
      .filter((other) => other.reachable && other.suits(attempt.job.spec))
    const fewest =
      reachable.length > 0 ? Math.min(...reachable.map((other) => setbacks.losses.get(other) ?? 0)) : 0
    if (fewest > 1) setbacks.stall = `attempts keep being lost, the last ${reason}`
    const isHopeless = isDiskFull && this.schedule.jobs.size === 1
    if (fewest < (isHopeless ? LOSSES_IN_A_ROW_WHEN_FULL : LOSSES_IN_A_ROW)) return
    this.propose(running.id, { type: 'aborted', error: `No peer can run the job's tasks: ${setbacks.stall}` })
    // The job's files are about to go, so the next job need not wait for the disks that they filled.
    for (const other of setbacks.full) other.endBackoff()
  }

  noteBlocked(attempt: Attempt, reason: string): void {
    const { nowMs } = this.schedule
    const { job, task, worker, readySinceMs } = attempt
    const tasks = this.schedule.tasksOf(attempt)
    const { blockages } = this.setbacksOf(this.schedule.jobOf(attempt))
    const key = taskOf(job, task)
    const searchMs = Math.min(nowMs - readySinceMs, LONGEST_SEARCH_MS)
    const waitedMs = (blockages.get(key)?.waitedMs ?? 0) + searchMs + BLOCKED_RETRY_MS
    blockages.set(key, { task, reason, waitedMs, retryAtMs: nowMs + BLOCKED_RETRY_MS })
    this.placement.avoid(key, worker.peer)
    tasks.holdBack(task.index, true)
    // Beside a blocked backup, the first attempt may have all that it needs.
    if (waitedMs >= BLOCKED_DEADLINE_MS && tasks.attemptsOf(task.index).length === 1)
      this.stopWaiting(attempt, reason)
    this.schedule.close(attempt)
  }

  noteSuccess(attempt: Attempt, worker: WorkerRecord): void {
    worker.noteSuccess()
    const setbacks = this.setbacks.get(this.schedule.jobOf(attempt))
    if (!setbacks) return
    setbacks.full.delete(worker)
    for (const other of setbacks.losses.keys()) if (!setbacks.full.has(other)) setbacks.losses.delete(other)
    setbacks.stall = undefined
    this.unblock(attempt)
  }

  /** A planner may run for days, so its wait for input starts afresh with each new step that it asks for. */
  noteNewStep(planner: Attempt): void {
    this.unblock(planner)
  }

  /** Lets blocked tasks try again when their time has come. */
  review(job: RunningJob): void {
    const blockages = this.setbacks.get(job)?.blockages
    for (const [key, blockage] of blockages ?? []) {
      const tasks = job.tasksOf(blockage.task)
      if (!tasks || key.status === 'done') blockages?.delete(key)
      else if (this.schedule.nowMs >= (blockage.retryAtMs ?? Number.POSITIVE_INFINITY)) {
        blockage.retryAtMs = undefined
        tasks.holdBack(blockage.task.index, false)
      }
    }
  }

  /** Why the job cannot go on for now, if it cannot. */
  explain(job: RunningJob): string | undefined {
    const setbacks = this.setbacks.get(job)
    for (const { task, reason } of setbacks?.blockages.values() ?? []) {
      const attempts = job.tasksOf(task)?.attemptsOf(task.index)
      if (attempts?.every(({ state }) => state.progress.fraction === 0 && !state.planner?.stepsAsked))
        return reason
    }
    return setbacks?.stall
  }

  /** The winners whose share of the job's output the store has lost while it waited to be published. */
  lostShares(job: Job): Loss[] {
    return [...finishedTasks(job)].flatMap(({ task, winner: { attempt, files } }) => {
      const lost = files.find(({ stored }) => stored && this.fleet.isLost(stored))
      return lost ? [{ task, attempt, reason: `every copy of ${lost.name} was lost` }] : []
    })
  }

  /** Throws if a task is held back with nothing to let it go, which would hang its job. */
  validate(job: RunningJob): void {
    const blockages = this.setbacks.get(job)?.blockages
    for (const tasks of job.taskSets) {
      for (const index of tasks.heldBack)
        assert(blockages?.get(tasks.tasks[index])?.retryAtMs, `a task of job ${job.id} is held back for ever`)
    }
  }

  /** This attempt has found the input that a rival did not. It may yet be lost, so the task must be free to run again. */
  private unblock(attempt: Attempt): void {
    const { job, task } = attempt
    this.setbacks.get(this.schedule.jobOf(attempt))?.blockages.delete(taskOf(job, task))
    this.schedule.tasksOf(attempt).holdBack(task.index, false)
  }

  /** The task is queued again at once: only the count of its losses waits for the log. */
  private lose(attempt: Attempt, reason: string): void {
    this.proposeLosses(attempt.job, [{ task: attempt.task, attempt: attempt.id, reason }])
    this.schedule.close(attempt)
  }

  private doubt({ job, worker }: Attempt, { task: ref, attempt, peer }: HeldOutput): Loss | undefined {
    const task = taskOf(job, ref)
    const { status, winner } = task
    if (status !== 'done' || winner?.attempt !== attempt || this.doubted.get(winner)?.has(peer))
      return undefined
    if (!winner.output?.holders.some((holder) => holder.peer === peer)) return undefined
    this.doubted.set(winner, (this.doubted.get(winner) ?? new Set()).add(peer))
    // Where the link between the two is at fault, a third peer is the one that both can reach.
    for (const each of [peer, worker.peer]) this.placement.avoid(task, each)
    const reason = `${this.fleet.nameOf(worker.peer)} could not fetch its output from ${this.fleet.nameOf(peer)}`
    return { task: ref, attempt, holder: peer, reason }
  }

  /** Input that never comes back ends the job, but a checkpoint can be made again. */
  private stopWaiting(attempt: Attempt, cause: string): void {
    const { job, step, task } = attempt
    const reason = `${cause}, and none came back in ${BLOCKED_DEADLINE_MS / 60_000} minutes`
    const parts = step && task.phase === 'map' && { ...step.plan, reads: step.plan.reads[task.index] ?? [] }
    const losses = (parts ? makersFor(job, parts) : []).flatMap(([, maker]): Loss[] => {
      const { attempt, output } = taskOf(job, maker).winner as Winner
      const isLost = output?.holders.length === 0 && output.checkpoint && this.fleet.isLost(output.checkpoint)
      return isLost ? [{ task: maker, attempt, reason }] : []
    })
    if (losses.length > 0) this.proposeLosses(job, losses)
    else this.propose(job.spec.id, { type: 'aborted', error: reason })
  }

  private proposeLosses({ spec }: Job, losses: Loss[]): void {
    if (losses.length > 0) this.propose(spec.id, { type: 'lost', losses })
  }

  private setbacksOf(job: RunningJob): Setbacks {
    const setbacks = this.setbacks.get(job) ?? { blockages: new Map(), losses: new Map(), full: new Set() }
    this.setbacks.set(job, setbacks)
    return setbacks
  }
}

/** The need is judged from the maps that have finished, as if the others wrote as much. */
function spaceAdvice({ step }: Attempt): string {
  const wayOut = 'Free some space, add peers, or start them with --dir on larger disks'
  const maps = step?.tasks.map ?? []
  const sizes = maps.flatMap(({ winner }) => winner?.output?.bytes ?? [])
  if (!step || sizes.length === 0) return wayOut
  const bytes = (sizes.reduce((sum, size) => sum + size, 0) / sizes.length) * maps.length
  const reduces = step.plan.reducers > 0 ? ', and the reduces up to as much again' : ''
  return `The maps need about ${inMegabytes(bytes)} of scratch space over all peers${reduces}. ${wayOut}`
}
