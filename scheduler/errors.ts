import type { Rejection } from '../storage/index.ts'

/** Its message is all that the user needs, and its code says whose mistake it is. */
export class SchedulerError extends Error {
  override readonly name = 'SchedulerError'

  constructor(
    readonly code: Rejection['code'] | 'NOT_MASTER',
    message: string,
  ) {
    super(message)
  }
}

/** S3, or every copy of a stored file, is out of reach. The task waits for it, and is not charged. */
export class Blocked extends Error {
  override readonly name = 'Blocked'
}

/** No peer would find room either, so it is charged to the task, whose job then soon fails. */
export class NoRoom extends Error {
  override readonly name = 'NoRoom'
}
