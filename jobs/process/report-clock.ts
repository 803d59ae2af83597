// Tells a task process when to report its progress, even while the job's code never lets a timer fire.

import { Worker } from 'node:worker_threads'
import { sizeOf } from '../plan.ts'
import type { Task } from '../task.ts'
import { REPORT_INTERVAL_MS } from './messages.ts'

/** Asking this often costs about a millisecond, and starting a thread costs tens. */
const ASKS_WITHOUT_THREAD = 1000
/** A task with more input than this is all but sure to ask more often. */
const SMALL_INPUT_BYTES = 64 * 1024

const THREAD_SOURCE = `
  const { workerData } = require('node:worker_threads')
  setInterval(() => Atomics.store(workerData, 0, 1), ${REPORT_INTERVAL_MS})
`

/** Taken before any job has run, since a job may replace it. */
const { uptime } = process

/**
 * The engine looks at `flag` for every record, and asks whether a report is due when it is set. At first it stays
 * set, and the time gives the answer. Once the process has proved busy, a thread sets it at each interval.
 */
export class ReportClock {
  readonly flag = new Int32Array(new SharedArrayBuffer(4)).fill(1)
  private asks = 0
  private hasThread = false
  private dueAtMs = uptime() * 1000 + REPORT_INTERVAL_MS

  /** A thread that starts before an attempt is not among the handles that the engine follows for the job. */
  prepareFor(task: Task): void {
    if (!this.hasThread && inputBytesOf(task) > SMALL_INPUT_BYTES) this.startThread()
  }

  /** To be called after the flag has been cleared. */
  isDue(): boolean {
    if (this.hasThread) return true
    if (++this.asks < ASKS_WITHOUT_THREAD) this.flag[0] = 1
    else this.startThread()

    const nowMs = uptime() * 1000
    if (nowMs < this.dueAtMs) return false
    this.dueAtMs = nowMs + REPORT_INTERVAL_MS
    return true
  }

  private startThread(): void {
    this.hasThread = true
    this.flag[0] = 0
    new Worker(THREAD_SOURCE, { eval: true, workerData: this.flag, execArgv: [], env: {} }).unref()
  }
}

/** As far as is known beforehand: a job's own reader does not say. */
function inputBytesOf(task: Task): number {
  const sum = (lengths: number[]): number => lengths.reduce((total, length) => total + length, 0)
  if (task.kind === 'reduce') return sum(task.segments.map(({ length }) => length))
  if (task.kind !== 'map') return 0
  return sizeOf(task.split) + sum(task.parts.map(([, { length }]) => length))
}
