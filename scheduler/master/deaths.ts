import type { Loss } from '../table/commands.ts'
import type { Job } from '../table/job.ts'
import type { Winner, WorkerId } from '../table/task.ts'
import type { Board } from './board.ts'
import type { WorkerRecord } from './roster.ts'

/** A worker's running attempts and finished maps run again. Its finished reduces are safe elsewhere. */
export function buryWorker(board: Board, worker: WorkerRecord, fate: string): void {
  const reason = `${board.fleet.nameOf(worker.id.peer)} ${fate}`
  board.roster.remove(worker)
  for (const attempt of [...worker.attempts.values()]) if (!attempt.state.ending) board.lose(attempt, reason)
  for (const { id, job } of board.jobs.values()) {
    const losses = heldOutputs(job)
      .filter(({ winner }) => winner.worker.run === worker.id.run)
      .map(({ index, winner }): Loss => ({ task: { phase: 'map', index }, attempt: winner.attempt, reason }))
    if (losses.length > 0) board.propose(id, { type: 'lost', losses })
  }
}

/** The workers on whose disks a job's finished maps lie. */
export function holdersOf(job: Job): WorkerId[] {
  return heldOutputs(job).map(({ winner }) => winner.worker)
}

function heldOutputs(job: Job): { index: number; winner: Winner }[] {
  return job.tasks.map.flatMap(({ done, winner }, index) =>
    done && winner?.digest ? [{ index, winner }] : [],
  )
}
