// Puts a job's process behind its peer, for the CPU and for memory.

import type { ChildProcess } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { constants, getPriority, setPriority } from 'node:os'
import { readOrEmpty } from './procfs.ts'

export const LOW_NICE = constants.priority.PRIORITY_BELOW_NORMAL
/** The highest there is: when memory runs out, the kernel kills such a process first. Its children inherit it. */
const OOM_SCORE_ADJ = 1000
/** Without privileges, Linux takes one change of an autogroup in this time, for the whole machine. */
const AUTOGROUP_RETRY_MS = 100

/** It does as much as the system allows. */
export function lowerPriority({ pid }: ChildProcess): void {
  if (pid === undefined) return
  errorCodeOf(() => setPriority(pid, Math.max(getPriority(), LOW_NICE)))
  errorCodeOf(() => writeFileSync(`/proc/${pid}/oom_score_adj`, String(OOM_SCORE_ADJ)))
}

/**
 * Linux shares the CPU among sessions ("autogroups") first, and a process's nice value counts only within its own.
 * A detached child has a new session, at nice 0. This gives it the nice value of ours, or `leastNice` if that is more.
 */
export function lowerSession(child: ChildProcess, leastNice = 0): void {
  const ownNice = Number(readOrEmpty('/proc/self/autogroup').split(' ').at(-1))
  const nice = Math.max(ownNice, leastNice)
  if (nice === 0 || child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return
  if (errorCodeOf(() => writeFileSync(`/proc/${child.pid}/autogroup`, String(nice))) === 'EAGAIN')
    setTimeout(() => lowerSession(child, leastNice), AUTOGROUP_RETRY_MS).unref()
}

function errorCodeOf(action: () => void): string | undefined {
  try {
    action()
    return undefined
  } catch (error) {
    return (error as NodeJS.ErrnoException).code
  }
}
