import type { TaskRunner } from '../../jobs/index.ts'
import type { Shuffle, Store } from '../../storage/index.ts'
import type { AttemptState } from '../protocol.ts'
import type { MapOutput } from '../table/map-version.ts'
import type { JobId } from '../table/spec.ts'
import type { AttemptId } from '../table/task.ts'

export type WorkerStore = Pick<Store, 'write' | 'download' | 'stage'>

/** What a worker runs attempts with. */
export interface Tools {
  /** Absent where there is no cluster. */
  peer?: { name: string; othersCanRead(path: string): Promise<boolean> }
  runner: TaskRunner
  store: WorkerStore
  shuffle: Shuffle
  /** An empty folder that is the worker's alone. */
  scratchDir: string
  onLog(job: JobId, attempt: AttemptId, stream: 'stdout' | 'stderr', text: string): void
  warn(message: string): void
}

/** An attempt's ties to the worker that holds it. */
export interface Controls {
  signal: AbortSignal
  feed: readonly MapOutput[]
  update(state: Partial<AttemptState>): void
}
