// Which logs the page shows. Each peer chooses among its own by the same rule as the peer that gathers them.

import { taskNameOfAttempt } from '../../../scheduler/index.ts'

const LOGS_SHOWN = 10

/** The attempt that made the job fail comes first, and then the others of its task. */
export function firstLogs<Log extends { attempt: string }>(logs: Log[], failedAttempt: string): Log[] {
  const failedTask = failedAttempt && taskNameOfAttempt(failedAttempt)
  const rankOf = ({ attempt }: Log): number =>
    attempt === failedAttempt ? 0 : taskNameOfAttempt(attempt) === failedTask ? 1 : 2
  const { compare } = new Intl.Collator('en', { numeric: true })
  return logs.toSorted((a, b) => rankOf(a) - rankOf(b) || compare(a.attempt, b.attempt)).slice(0, LOGS_SHOWN)
}
