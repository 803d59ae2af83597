// What an attempt is given on its worker.

import type { StepId, StepResult, TaskRunner } from '../../jobs/index.ts'
import type { Shuffle, Store } from '../../storage/index.ts'
import type { Assignment, AttemptState, Briefing } from '../protocol.ts'
import type { KeptResults } from '../reuse/kept-results.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId, Program } from '../table/spec.ts'
import type { MapStatus, PlannedStep } from '../table/step.ts'
import type { WorkerId } from '../table/task.ts'
import type { Depositor } from './depositor.ts'
import type { OrdersId } from './deposits.ts'

/** What a worker runs attempts with. */
export interface Tools {
  id: WorkerId
  /** Absent where there is no cluster. */
  peer?: { name: string; othersCanRead(path: string): Promise<boolean> }
  runner: TaskRunner
  store: Pick<Store, 'write' | 'download' | 'stage'>
  shuffle: Shuffle
  /** Only a guest has one. */
  depositor?: Depositor
  results: KeptResults
  /** An empty folder that is the worker's alone. */
  scratchDir: string
  onLog(job: JobId, attempt: AttemptId, stream: 'stdout' | 'stderr', text: string): void
  /** An attempt has failed through its job's fault. */
  onFailure?(job: JobId): void
  warn(message: string): void
}

/** An assignment with what its worker knows of the job and the step. */
export interface BriefedAssignment extends Assignment {
  program: Program
  assignedIn: OrdersId
  /** Absent for a planner. */
  briefing?: Omit<Briefing, 'boundaries'> & { boundaries: Uint8Array[] }
  /** It grows as the step's maps finish. */
  mapStatuses: readonly MapStatus[]
}

/** A step that a planner asks for, and the size of its plan. */
export interface PendingRequest {
  id: StepId
  plan?: PlannedStep
  bytes: number
  /** What the planner was told ahead of the log, and has gone on with. */
  forecast?: StepResult
}

/** An attempt's ties to the worker that holds it. */
export interface Controls {
  signal: AbortSignal
  update(state: Partial<AttemptState>): void
  /** It never settles if the attempt is stopped first. */
  request(request: PendingRequest): Promise<StepResult>
  /** Nor does this. */
  renewPermit(): Promise<void>
}
