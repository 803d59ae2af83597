// A filter's stderr: whatever the job prints, and the lines by which Hadoop Streaming follows a task.

import { Writable } from 'node:stream'
import { Worker } from 'node:worker_threads'
import { STDERR, writeAll } from './stdio.ts'

const LF = 0x0a
const COUNTER_GROUP = 'job'
const REPORT_INTERVAL_MS = 10_000

export class Reporter {
  /** Set whenever a report is due. */
  readonly reportDue = new Int32Array(new SharedArrayBuffer(4))
  private readonly reported = new Map<string, number>()
  private isInLine = false

  /** Sends the job's stdout to stderr too, or a `console.log` would land among the pairs. */
  captureOutput(): void {
    const stream = new Writable({
      write: (chunk, _encoding, done) => {
        this.write(chunk)
        done()
      },
    })
    const property = { value: Object.assign(stream, { fd: STDERR }), configurable: true }
    Object.defineProperties(process, { stdout: property, stderr: property })
  }

  /** The timer runs in another thread, since a synchronous job would never let it fire in this one. */
  startClock(): void {
    const code = `const { workerData } = require('node:worker_threads')
      setInterval(() => workerData.fill(1), ${REPORT_INTERVAL_MS})`
    new Worker(code, { eval: true, workerData: this.reportDue }).unref()
  }

  status(text: string): void {
    this.say(`reporter:status:${text}`)
  }

  /** Hadoop adds up whole numbers, and cuts the line at commas. */
  counters(totals: ReadonlyMap<string, number>): void {
    for (const [name, total] of totals) {
      const before = this.reported.get(name)
      const rounded = Math.round(total)
      if (rounded === before) continue
      this.reported.set(name, rounded)
      const label = name.replace(/[,\p{Cc}]/gu, '_')
      this.say(`reporter:counter:${COUNTER_GROUP},${label},${rounded - (before ?? 0)}`)
    }
  }

  private say(line: string): void {
    this.write(Buffer.from(`${this.isInLine ? '\n' : ''}${line}\n`))
  }

  private write(bytes: Buffer): void {
    writeAll(STDERR, bytes)
    if (bytes.length > 0) this.isInLine = bytes.at(-1) !== LF
  }
}
