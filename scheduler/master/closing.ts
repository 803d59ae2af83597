// The steps from a job's last task to its end. Any master can take them up at any point.

import type { Loss } from '../table/commands.ts'
import { canPublish, type Job } from '../table/job.ts'
import type { JobSummary } from '../table/summary.ts'
import type { Board } from './board.ts'
import type { LiveJob } from './live-job.ts'

/** How long a job waits for peers to bring back input that has no copy within reach. */
const BLOCKED_DEADLINE_MS = 10 * 60_000
/** How long output waits in the store to be fetched. */
export const FETCH_DEADLINE_MS = 7 * 24 * 3_600_000

export function closeIfDone(board: Board, live: LiveJob): void {
  if (live.closing) return
  if (live.job.stage === 'publishing') {
    board.instructions.push({ type: 'publish', job: live.job })
  } else if (canPublish(live.job)) {
    const losses = lostProducts(board, live.job)
    board.propose(live.id, losses.length > 0 ? { type: 'lost', losses } : { type: 'publishing' })
  } else {
    return
  }
  live.closing = true
}

/** Lets blocked tasks try again, until the deadline fails the job. */
export function reviewBlockages(board: Board, live: LiveJob): void {
  for (const blockage of live.blockages.values()) {
    if (blockage.retryAtMs === undefined || board.nowMs < blockage.retryAtMs) continue
    if (board.nowMs - blockage.sinceMs >= BLOCKED_DEADLINE_MS && !live.closing) {
      live.closing = true
      const error = `${blockage.reason}, and none came back in ${BLOCKED_DEADLINE_MS / 60_000} minutes`
      board.propose(live.id, { type: 'aborted', error })
    }
    blockage.retryAtMs = undefined
    live.refresh(blockage.task)
  }
}

/** Removes what an ended job has left: a staging folder at once, unfetched output after its time. */
export function clearIfDue(
  board: Board,
  { id, cleared, output, endedAt = 0 }: JobSummary,
  epochMs: number,
): boolean {
  if (cleared) return false
  if (output.kind === 'folder') board.instructions.push({ type: 'clear', job: id, output })
  else if (epochMs - endedAt >= FETCH_DEADLINE_MS) board.propose(id, { type: 'cleared' })
  else return false
  return true
}

function lostProducts(board: Board, job: Job): Loss[] {
  return (['map', 'reduce'] as const).flatMap((phase) =>
    job.tasks[phase].flatMap(({ done, winner }, index): Loss[] => {
      const lost = done && winner?.files.find(([, file]) => file && board.fleet.isLost(file))
      if (!winner || !lost) return []
      return [
        { task: { phase, index }, attempt: winner.attempt, reason: `every copy of ${lost[0]} was lost` },
      ]
    }),
  )
}
