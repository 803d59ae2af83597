// Which task of a job a worker should run next.

import { taskOf } from '../table/job.ts'
import type { Phase, TaskRef } from '../table/task.ts'
import type { Attempt } from './attempt.ts'
import type { LiveJob } from './live-job.ts'
import type { Roster, WorkerRecord } from './roster.ts'

/** Backups may fill this share of the cluster's slots, which is what they can cost a healthy one. */
const BACKUP_SHARE = 0.1
const LEAST_BACKUPS = 2
const MOST_RIVALS = 3
const BACKLOG_ROUNDS = 3

export interface Choice {
  task: TaskRef
  backup: boolean
}

export function choose(
  live: LiveJob,
  worker: WorkerRecord,
  roster: Roster,
  nowMs: number,
): Choice | undefined {
  if (live.closing) return undefined
  const hasRoom = worker.freeSlots > 0
  const isSlow = live.slowPeers.has(worker.id.peer)
  const pick = (phase: Phase): TaskRef | undefined =>
    isSlow && !hasBacklog(live, phase, roster, nowMs) ? undefined : live.pick(phase, worker.id.peer, nowMs)

  let task: TaskRef | undefined
  if (hasRoom) task = pick('plan') ?? (live.awaitsMaps ? pickMap(live, pick) : pick('reduce'))
  if (!task && mayPullEarly(live, worker)) task = pick('reduce')
  if (task) return { task, backup: false }

  const straggler = hasRoom && !isSlow ? pickStraggler(live, worker, roster) : undefined
  return straggler && { task: straggler.task, backup: true }
}

export function findStragglers(live: LiveJob, roster: Roster, nowMs: number): Attempt[] {
  if (!live.job.spec.backupTasks) return []
  const attempts = [...live.attempts.values()].filter((attempt) => !attempt.state.ending)
  const allowed = Math.max(LEAST_BACKUPS, Math.floor(BACKUP_SHARE * roster.totalSlots()))
  const isLate = (attempt: Attempt): boolean =>
    !(attempt.state.fetching && live.awaitsMaps) &&
    live.pace[attempt.task.phase].isStraggler(attempt, nowMs, live.slowPeers.has(attempt.worker.id.peer))
  // A backup that is late itself gives up its place, so that two stuck attempts do not hold a task.
  const room = allowed - attempts.filter((attempt) => attempt.backup && !isLate(attempt)).length
  return attempts
    .filter(({ task }) => live.pending[task.phase].size === 0)
    .filter((attempt) => {
      const rivals = live.attemptsOf(attempt.task)
      return rivals.at(-1) === attempt && rivals.length < MOST_RIVALS && rivals.every(isLate)
    })
    .sort((a, b) => a.state.progress.fraction - b.state.progress.fraction)
    .slice(0, Math.max(0, room))
}

/** A lost map is not run again while every unfinished reduce has all that it needs. */
function pickMap(live: LiveJob, pick: (phase: Phase) => TaskRef | undefined): TaskRef | undefined {
  const { job } = live
  const isWanted =
    job.done.reduce === job.tasks.reduce.length || live.pending.reduce.size > 0 || isFetching(live)
  return isWanted ? pick('map') : undefined
}

function isFetching(live: LiveJob): boolean {
  for (const attempt of live.attempts.values()) if (attempt.state.fetching) return true
  return false
}

/** Reducers pull while the maps run, as many on a worker as it can start when the maps end. */
function mayPullEarly(live: LiveJob, worker: WorkerRecord): boolean {
  if (!live.awaitsMaps || live.job.done.map === 0) return false
  const reduces = [...worker.attempts.values()].filter(
    ({ job, task }) => job === live && task.phase === 'reduce',
  )
  return reduces.length < worker.slots
}

/** A slow peer helps only while the others have rounds of work left, or it would be the last to finish. */
function hasBacklog(live: LiveJob, phase: Phase, roster: Roster, nowMs: number): boolean {
  const fastSlots = roster.totalSlots(
    (worker) => worker.takesWork(nowMs) && !live.slowPeers.has(worker.id.peer),
  )
  return live.pending[phase].size > BACKLOG_ROUNDS * fastSlots
}

function pickStraggler(live: LiveJob, worker: WorkerRecord, roster: Roster): Attempt | undefined {
  return live.stragglers.find((straggler) => {
    const rivals = live.attemptsOf(straggler.task)
    const task = taskOf(live.job, straggler.task)
    if (rivals.at(-1) !== straggler || task.done || live.setbacks.holdsBack(task)) return false
    if (roster.size === 1) return true
    return straggler.worker !== worker && !live.avoids(straggler.task, worker.id.peer)
  })
}
