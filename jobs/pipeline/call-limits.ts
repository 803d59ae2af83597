// The limits of `mapAsync`, and how they are shared among the tasks that run at once.

import { show } from '../codec/index.ts'
import { Refusal } from '../engine/faults.ts'

const DEFAULT_CONCURRENCY = 16
/** With only a rate given, the number of calls in flight should not be what holds it back. */
const CONCURRENCY_AT_A_RATE = 1000
const MAX_CONCURRENCY = 10_000
const [MIN_PER_SECOND, MAX_PER_SECOND] = [0.01, 100_000]
/** Fewer tasks run at once if more would leave over a tenth of a limit unused. */
const LEAST_USE = 0.9

export interface Limits {
  concurrency: number
  perSecond?: number
}

export function checkLimits(given: unknown): Limits {
  if (typeof given !== 'object' || !given)
    throw new Refusal(`mapAsync takes its limits as { concurrency, perSecond }, not ${show(given)}`)
  const { perSecond, concurrency: chosen, ...others } = given as Partial<Limits>
  const concurrency = chosen ?? (perSecond === undefined ? DEFAULT_CONCURRENCY : CONCURRENCY_AT_A_RATE)
  const [unknown] = Object.keys(others)
  if (unknown) throw new Refusal(`mapAsync has no limit ${show(unknown)}; it has concurrency and perSecond`)
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > MAX_CONCURRENCY)
    throw new Refusal(
      `mapAsync's concurrency is a whole number from 1 to ${MAX_CONCURRENCY}, not ${show(concurrency)}`,
    )
  if (perSecond === undefined) return { concurrency }
  if (typeof perSecond !== 'number' || !(perSecond >= MIN_PER_SECOND && perSecond <= MAX_PER_SECOND))
    throw new Refusal(
      `mapAsync's perSecond is a number from ${MIN_PER_SECOND} to ${MAX_PER_SECOND}, not ${show(perSecond)}`,
    )
  return { concurrency, perSecond }
}

/** What each of so many tasks may use. Rates are whole numbers, since any one second has a whole number of each task's calls. */
export function shareOf({ concurrency, perSecond }: Limits, permits: number): Limits {
  return {
    concurrency: Math.floor(concurrency / permits),
    perSecond: perSecond && permits > 1 ? Math.floor(perSecond / permits) : perSecond,
  }
}

/** How many of a step's tasks should run at once. One can always use all of the limits, and more also share the computing. */
export function permitsFor(limits: Limits, tasks: number, slots: number): number {
  for (let permits = Math.min(tasks, slots); permits > 1; permits--) {
    const { concurrency, perSecond } = shareOf(limits, permits)
    const share = Math.min(concurrency / limits.concurrency, (perSecond ?? 1) / (limits.perSecond ?? 1))
    const rounds = Math.ceil(tasks / permits)
    if ((share * tasks) / rounds >= LEAST_USE) return permits
  }
  return 1
}
