// The times of a schedule. Each gets one run, in order, however late. So times that pass while the cluster is down, or
// while an earlier run is at work, are made up for, unless too many have piled up.

import { Cron as Pattern } from 'croner'
import { messageOf } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import type { Cron } from '../table/standing.ts'

/** Of more times than this that are overdue, only the latest are run. */
export const MOST_OVERDUE = 100

export interface NextTime {
  /** In epoch milliseconds. It may lie in the future. */
  time: number
  /** Some times before it are passed over. */
  followsGap: boolean
}

export function checkCron(schedule: Cron): void {
  const refuse = (reason: string): never => {
    const given = JSON.stringify(schedule.cron)
    throw new SchedulerError(
      'USAGE',
      `--schedule ${given} ${reason}. Give minute, hour, day, month and weekday, as in '30 2 * * *'`,
    )
  }
  let first: NextTime | undefined
  try {
    first = nextTime(schedule, Date.now(), Date.now())
  } catch (error) {
    refuse(`is no cron pattern (${messageOf(error).replace(/^CronPattern: |\.$/g, '')})`)
  }
  if (!first) refuse('names no time that is still to come')
}

/** The time to run for after `reachedMs`. There is none if the pattern has run out. */
export function nextTime({ cron, timeZone }: Cron, reachedMs: number, nowMs: number): NextTime | undefined {
  const pattern = new Pattern(cron, { timezone: timeZone })
  const time = pattern.nextRun(new Date(reachedMs))?.getTime()
  if (time === undefined) return undefined
  const following = pattern.nextRun(new Date(time))?.getTime() ?? Infinity
  const oldest = following <= nowMs && pattern.previousRuns(MOST_OVERDUE, new Date(nowMs))[MOST_OVERDUE - 1]
  return oldest && oldest.getTime() > time
    ? { time: oldest.getTime(), followsGap: true }
    : { time, followsGap: false }
}
