// What a task process and its pool say to each other.

import type { Outcome, Progress, Results, Segment, Task } from '../task.ts'

export type ToChild =
  { type: 'run'; task: Task } | { type: 'staged'; id: number; segment?: Segment; error?: string }

export type ToParent =
  | { type: 'started' }
  | { type: 'progress'; progress: Progress }
  | { type: 'stage'; id: number; file: number; position: number; length: number }
  | { type: 'finished'; outcome: Outcome<Results[Task['kind']]>; isClean: boolean }

/** How often a busy task reports. */
export const REPORT_INTERVAL_MS = 100
