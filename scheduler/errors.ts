import type { Refusal } from '../storage/index.ts'

/** Its message is all that the user needs, and its code says whose mistake it is. */
export class SchedulerError extends Error {
  override readonly name = 'SchedulerError'

  constructor(
    readonly code: Refusal['code'] | 'NOT_MASTER',
    message: string,
  ) {
    super(message)
  }
}
