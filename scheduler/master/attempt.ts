import type { Assignment, AttemptState } from '../protocol.ts'
import type { AttemptId, TaskRef } from '../table/task.ts'
import type { LiveJob } from './live-job.ts'
import type { WorkerRecord } from './roster.ts'

/** An attempt from its dispatch until the log has taken its ending. */
export interface Attempt {
  id: AttemptId
  job: LiveJob
  task: TaskRef
  backup: boolean
  worker: WorkerRecord
  /** Repeated in the worker's orders until it reports the attempt. */
  assignment?: Assignment
  state: AttemptState
  /** Since when it has had all that it needs. For a reduce, that is when the last map finished. */
  readySinceMs: number
  /** How many times a reduce has had maps moved because it could not fetch them. */
  complaints: number
}

/** A reduce that waits for maps holds no slot, or it could keep those very maps from running. */
export function takesSlot({ state, job }: Attempt): boolean {
  return !state.ending && !(state.fetching && job.awaitsMaps)
}
