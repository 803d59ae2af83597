import type { Starts } from '../table/commands.ts'
import { attemptId } from '../table/task.ts'
import type { Board } from './board.ts'
import { type Choice, choose } from './choose.ts'
import type { LiveJob } from './live-job.ts'
import { assign } from './orders.ts'
import type { WorkerRecord } from './roster.ts'

/** Deals tasks to the hungry workers, one to each in turn, so that a small job spreads over them. */
export function dispatch(board: Board, term: number): void {
  const { roster, nowMs } = board
  const starts = new Map<LiveJob, Starts>()
  let workers = board.jobs.size === 0 ? [] : [...roster.hungry].filter((worker) => worker.takesWork(nowMs))
  workers.sort((a, b) => a.attempts.size - b.attempts.size)

  while (workers.length > 0) {
    workers = workers.filter((worker) => {
      for (const job of byClaim(board)) {
        const choice = choose(job, worker, roster, nowMs)
        if (!choice) continue
        start(board, term, job, worker, choice)
        starts.set(job, tally(starts.get(job), choice))
        return true
      }
      return false
    })
  }
  roster.hungry.clear()
  for (const [job, counts] of starts) {
    if (counts.maps + counts.reduces > 0) board.propose(job.id, { type: 'started', starts: counts })
  }
}

/** The highest priority first; among equals, the job that has the fewest attempts, then the oldest. */
function byClaim(board: Board): LiveJob[] {
  return [...board.jobs.values()].sort(
    (a, b) => b.job.spec.priority - a.job.spec.priority || a.attempts.size - b.attempts.size,
  )
}

function start(board: Board, term: number, job: LiveJob, worker: WorkerRecord, choice: Choice): void {
  const id = attemptId(job.id, choice.task, term, ++board.serial)
  const attempt = board.open({ id, job, worker, ...choice })
  attempt.assignment = assign(job.job, id, choice, worker, board.roster)
}

function tally(starts: Starts = { maps: 0, reduces: 0, backups: 0 }, { task, backup }: Choice): Starts {
  if (task.phase === 'map') starts.maps++
  if (task.phase === 'reduce') starts.reduces++
  if (backup) starts.backups++
  return starts
}
