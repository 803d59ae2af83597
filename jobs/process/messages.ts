// What a task process and its pool say to each other.

import type { Outcome, Progress, Results, Task, TaskHost } from '../task.ts'

/** A call of one of the host's methods that the task waits for. */
export type HostCall =
  | { method: 'stage'; args: Parameters<TaskHost['stage']> }
  | { method: 'runStep'; args: Parameters<TaskHost['runStep']> }
  | { method: 'renewPermit' }

export type Reply = { type: 'reply'; id: number } & ({ result: unknown } | { error: string })

export type ToChild = { type: 'run'; task: Task } | Reply

export type ToParent =
  | { type: 'started' }
  | { type: 'progress'; progress: Progress }
  | { type: 'call'; id: number; call: HostCall }
  | { type: 'finished'; outcome: Outcome<Results[Task['kind']]>; isClean: boolean }

/** How often a busy task reports. */
export const REPORT_INTERVAL_MS = 100
