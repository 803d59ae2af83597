// A script's stderr: counters and status for the job, and the rest for the attempt's log.

import type { AttemptContext } from '../../engine/attempt.ts'
import { MAX_COUNTER_NAME_LENGTH, MAX_LOG_LENGTH } from '../../limits.ts'

/** Past this length only the tail is logged, so that a script's flood of output never reaches the peer. */
const MAX_PASSED_LENGTH = MAX_LOG_LENGTH / 4
const TAIL_LENGTH = 4096
const MAX_LINE_LENGTH = 64 * 1024
/** It goes to the master with every report. */
const MAX_STATUS_LENGTH = 200
const SHOWN_LINES = 20
const COUNTER = /^counter:([^,]*),([^,]*),([+-]?\d+)$/

export class StderrReader {
  private status = ''
  private partLine = ''
  private tail = ''
  private passedLength = 0
  private heldLength = 0

  constructor(
    private readonly prefix: string,
    private readonly attempt: Pick<AttemptContext, 'tally' | 'status'>,
  ) {}

  write(text: string): void {
    const lines = (this.partLine + text).split(/\r\n?|\n/)
    this.partLine = lines[lines.length - 1].length > MAX_LINE_LENGTH ? '' : (lines.pop() ?? '')
    this.log(lines.filter((line) => this.isForLog(line)))
  }

  end(): void {
    if (this.partLine) this.write('\n')
    const left = this.heldLength - this.tail.length
    if (left > 0) process.stderr.write(`[${left} characters of stderr were left out]\n`)
    if (this.heldLength > 0) process.stderr.write(this.tail.slice(-this.heldLength))
  }

  lastLines(): string[] {
    return this.tail.split('\n').slice(0, -1).slice(-SHOWN_LINES)
  }

  /** Adds a counter's line to the tally. Any other line is logged, except a status that has not changed. */
  private isForLog(line: string): boolean {
    if (!line.startsWith(this.prefix)) return true
    const report = line.slice(this.prefix.length).trim()
    if (report.startsWith('status:')) {
      const isNew = report !== this.status
      this.status = report
      this.attempt.status = report.slice('status:'.length).trimStart().slice(0, MAX_STATUS_LENGTH)
      return isNew
    }
    const [, group, counter, amount] = COUNTER.exec(report) ?? []
    if (amount === undefined) return true
    this.attempt.tally.add(
      `${group.trimStart()}.${counter}`.slice(0, MAX_COUNTER_NAME_LENGTH),
      Number(amount),
    )
    return false
  }

  private log(lines: string[]): void {
    if (lines.length === 0) return
    const text = `${lines.join('\n')}\n`
    this.tail = (this.tail + text).slice(-TAIL_LENGTH)
    if (this.passedLength >= MAX_PASSED_LENGTH) this.heldLength += text.length
    else {
      this.passedLength += text.length
      process.stderr.write(text)
    }
  }
}
