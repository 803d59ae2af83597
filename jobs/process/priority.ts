// Puts a job's process behind its peer, for the CPU and for memory.

import type { ChildProcess } from 'node:child_process'
import { constants, getPriority, setPriority } from 'node:os'
import { offerToOomKiller, ownSessionNice, setSessionNice } from './linux.ts'

export const LOW_NICE = constants.priority.PRIORITY_BELOW_NORMAL
const AUTOGROUP_RETRY_MS = 100

/** It does as much as the system allows. */
export function lowerPriority({ pid }: ChildProcess): void {
  if (pid === undefined) return
  offerToOomKiller(pid)
  try {
    setPriority(pid, Math.max(getPriority(), LOW_NICE))
  } catch {
    // It has already ended, or the system does not allow it.
  }
}

/**
 * Linux shares the CPU among sessions ("autogroups") first, and a process's nice value counts only within its own.
 * A detached child has a new session, at nice 0. This gives it the nice value of ours, or `leastNice` if that is more.
 */
export function lowerSession(child: ChildProcess, leastNice = 0): void {
  const nice = Math.max(ownSessionNice(), leastNice)
  if (nice === 0 || child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return
  if (!setSessionNice(child.pid, nice))
    setTimeout(() => lowerSession(child, leastNice), AUTOGROUP_RETRY_MS).unref()
}
