// Tells a task process when to report its progress, even while the job's code never lets a timer fire.

import { Worker } from 'node:worker_threads'
import { REPORT_INTERVAL_MS } from './messages.ts'

/** Asking this often costs about a millisecond, and starting a thread costs as much as starting Node. */
const ASKS_WITHOUT_THREAD = 1000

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
  private dueAtMs = uptime() * 1000 + REPORT_INTERVAL_MS

  /** To be called after the flag has been cleared. */
  isDue(): boolean {
    if (this.asks === ASKS_WITHOUT_THREAD) return true
    if (++this.asks < ASKS_WITHOUT_THREAD) this.flag[0] = 1
    else new Worker(THREAD_SOURCE, { eval: true, workerData: this.flag, execArgv: [], env: {} }).unref()

    const nowMs = uptime() * 1000
    if (nowMs < this.dueAtMs) return false
    this.dueAtMs = nowMs + REPORT_INTERVAL_MS
    return true
  }
}
