// Work that a job began and did not await: a stream that is still flushing, or a callback yet to emit.

import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from './faults.ts'
import type { OutputFolder } from './output/folder.ts'

/** A job may leave a pool or an interval open for good, so this is the longest wait while nothing happens. */
const PATIENCE_MS = 1000
const POLL_MS = 20
/** CPU time above what polling costs shows that a stream is still at work, such as a compressor before a file. */
const BUSY_CPU_MICROS = 2000
const FILE_WORK = /^(FSReq|CloseReq|FileHandleCloseReq)/
const OTHER_WORK = /^(Timeout|Immediate|TCP|Connect|GetAddrInfo|Process)/

export function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((name) => FILE_WORK.test(name) || OTHER_WORK.test(name))
    .length
}

/** Waits until no more is pending than before the job ran, and its side outputs are closed. */
export async function awaitLooseEnds(pendingBefore: number, output: OutputFolder): Promise<void> {
  for (let idleMs = 0; idleMs < PATIENCE_MS; idleMs += POLL_MS) {
    const isOpen = output.openSideOutput() !== undefined
    if (!isOpen && pendingWork() <= pendingBefore) return
    const before = process.cpuUsage()
    await sleep(POLL_MS)
    const { user, system } = process.cpuUsage(before)
    const isWriting = process.getActiveResourcesInfo().some((name) => FILE_WORK.test(name))
    if (isOpen && (isWriting || user + system > BUSY_CPU_MICROS)) idleMs = 0
  }
  const name = output.openSideOutput()
  if (name)
    throw new Refusal(`The side output ${name} is still open, and so may be cut short; close it in teardown`)
}
