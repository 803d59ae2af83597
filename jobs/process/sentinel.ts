// A second thread, which keeps going while the job's code holds the first one, even in an endless loop.

import { Worker } from 'node:worker_threads'
import { REPORT_INTERVAL_MS } from './messages.ts'

// A process leads its own group, so the kill reaches whatever the job has started.
const SOURCE = `
  const { reportDue, parentPid, intervalMs } = require('node:worker_threads').workerData
  setInterval(() => {
    if (process.ppid !== parentPid) process.kill(-process.pid, 'SIGKILL')
    Atomics.store(reportDue, 0, 1)
  }, intervalMs)
`

/** Ends this process when its parent is gone. Returns a flag that it sets each time a report is due. */
export function startSentinel(parentPid: number): Int32Array {
  const reportDue = new Int32Array(new SharedArrayBuffer(4))
  const workerData = { reportDue, parentPid, intervalMs: REPORT_INTERVAL_MS }
  new Worker(SOURCE, { eval: true, workerData, execArgv: [], env: {} }).unref()
  process.on('disconnect', () => process.kill(-process.pid, 'SIGKILL'))
  return reportDue
}
