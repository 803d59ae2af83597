import type { Context } from '../api/index.ts'
import type { TaskOptions } from '../task.ts'

/** The parameter that tells a run of a schedule which time it is for. */
export const TIME_PARAM = 'time'

const timeReaders = new WeakSet<object>()

export function paramsOf(options: Pick<TaskOptions, 'params' | 'isScheduled'>): Context['params'] {
  const params = Object.setPrototypeOf(Object.fromEntries(options.params), null)
  if (options.isScheduled) {
    const time = params[TIME_PARAM]
    const get = (): string => {
      timeReaders.add(options)
      return time
    }
    Object.defineProperty(params, TIME_PARAM, { get, enumerable: true })
  }
  return Object.freeze(params)
}

/** Whether the task with these options has looked at its schedule's time, so that its result is of no use to the next run. */
export function hasReadTime(options: TaskOptions): boolean {
  return timeReaders.has(options)
}
