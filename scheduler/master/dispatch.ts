import { attemptId } from '../table/task.ts'
import type { Board } from './board.ts'
import { type Choice, choose } from './choose.ts'
import type { LiveJob } from './live-job.ts'
import { assign } from './orders.ts'
import type { WorkerRecord } from './roster.ts'

/** Deals tasks to the hungry workers, one to each in turn, so that a small job spreads over them. */
export function dispatch(board: Board, term: number): void {
  const { roster, nowMs } = board
  let workers = board.jobs.size === 0 ? [] : [...roster.hungry].filter((worker) => worker.takesWork(nowMs))
  workers.sort((a, b) => a.attempts.size - b.attempts.size)

  while (workers.length > 0) {
    workers = workers.filter((worker) => {
      for (const job of byClaim(board)) {
        const choice = choose(job, worker, roster, nowMs)
        if (!choice) continue
        start(board, term, job, worker, choice)
        return true
      }
      return false
    })
  }
  roster.hungry.clear()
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
  job.noteStart(attempt)
}
