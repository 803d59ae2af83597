// Puts a job's process behind its peer, for the CPU and for memory.

import type { ChildProcess } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { constants, getPriority, setPriority } from 'node:os'

/** The highest there is: when memory runs out, the kernel kills such a process first. Its children inherit it. */
const OOM_SCORE_ADJ = 1000
/** Without privileges, Linux takes one change of an autogroup in this time, for the whole machine. */
const AUTOGROUP_RETRY_MS = 100

/** For a child that was started `detached`. It does as much as the system allows. */
export function lowerPriority(child: ChildProcess): void {
  const { pid } = child
  if (pid === undefined) return
  const nice = Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL)
  errorCodeOf(() => setPriority(pid, nice))
  errorCodeOf(() => writeFileSync(`/proc/${pid}/oom_score_adj`, String(OOM_SCORE_ADJ)))

  // Linux shares the CPU among sessions ("autogroups") first, and a process's nice value counts only within its
  // own. A detached child has a session to itself, so that must be lowered too.
  const lowerSession = (): void => {
    if (child.exitCode !== null || child.signalCode !== null) return
    if (errorCodeOf(() => writeFileSync(`/proc/${pid}/autogroup`, String(nice))) === 'EAGAIN')
      setTimeout(lowerSession, AUTOGROUP_RETRY_MS).unref()
  }
  lowerSession()
}

function errorCodeOf(action: () => void): string | undefined {
  try {
    action()
    return undefined
  } catch (error) {
    return (error as NodeJS.ErrnoException).code
  }
}
