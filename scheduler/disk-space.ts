// How workers and the master speak of disk space.

import { SchedulerError } from './errors.ts'

export function inMegabytes(bytes: number): string {
  const megabytes = bytes / 2 ** 20
  return `${megabytes.toFixed(megabytes < 10 ? 1 : 0)} MiB`
}

/** The bytes that an environment variable gives in megabytes, if it is set. */
export function megabytesIn(variable: string): number | undefined {
  const text = process.env[variable]
  if (!text) return undefined
  if (Number(text) >= 0) return Number(text) * 2 ** 20
  throw new SchedulerError('USAGE', `${variable} is ${JSON.stringify(text)}; set it to a number of megabytes`)
}
