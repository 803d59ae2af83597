// Checks what a user asks of a watch or a schedule on a cluster.

import { TIME_PARAM } from '../../jobs/index.ts'
import { checkCron, type Submission } from '../../scheduler/index.ts'
import { parseLocation } from '../../storage/index.ts'
import { usage } from '../errors.ts'
import type { JobOptions } from './types.ts'

/** Gives nothing for a job that runs once. */
export function standingOf({
  watch,
  schedule: cron,
  output,
  params = {},
}: JobOptions): Submission['standing'] {
  if (!watch && cron === undefined) return undefined
  const flag = watch ? '--watch' : '--schedule'
  if (watch && cron !== undefined)
    throw usage('A job runs at each change or at set times; pass --watch or --schedule')
  if (output === undefined || parseLocation(output).kind === 'local')
    throw usage(
      `With ${flag} the job goes on without this machine, so -o needs an mr:, file:// or s3:// path`,
    )
  if (cron === undefined) return {}
  if (TIME_PARAM in params)
    throw usage(`Each run gets its own time in the parameter ${TIME_PARAM}; rename yours`)
  const schedule = { cron, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC' }
  checkCron(schedule)
  return { schedule }
}

/** So that a schedule's job can be checked before any of its times has come. */
export function withTime<Options extends JobOptions>(options: Options): Options {
  if (options.schedule === undefined) return options
  return { ...options, params: { ...options.params, [TIME_PARAM]: new Date().toISOString() } }
}

export function checkWatchable(patterns: string[]): void {
  if (patterns.some((pattern) => parseLocation(pattern).kind !== 'local')) return
  throw usage(
    'A cluster can watch only mr:, file:// and s3:// input; put the files there, or watch them here with mrpeer run --watch',
  )
}
