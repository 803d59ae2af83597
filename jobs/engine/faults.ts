// The ways in which an attempt goes wrong, and the outcome that each one makes.

import { UnsafeSum } from '../api/numbers.ts'
import { show } from '../codec/index.ts'
import { InputError, SpecError } from '../formats/errors.ts'
import type { BadRecord, Outcome } from '../task.ts'

const MAX_MESSAGE_LENGTH = 2000
const MAX_CAUSES = 3
const DISK_FULL = ['ENOSPC', 'EDQUOT']

/** The job's definition is wrong, or it went over a limit. Another attempt would do no better. */
export class Refusal extends Error {
  override readonly name = 'Refusal'
}

/** A failure that is shown by its message alone, without a class name. Another attempt may succeed. */
export class Explained extends Error {}

/** A fault of the machine or the cluster, which does not count against the task's attempts. */
export class LostError extends Error {
  constructor(
    message: string,
    readonly damagedSegment?: number,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

/** What the user's code threw, as the `cause`. The message says which function, and on what. */
export class JobError extends Error {
  constructor(
    message: string,
    cause: unknown,
    readonly records: BadRecord[] = [],
  ) {
    super(message, { cause })
  }
}

/** Thrown by a pipeline's function. It is not tried again, since that would repeat its side effects, most likely to the same end. */
export class RepeatableError extends JobError {}

export function isLoss(error: unknown): boolean {
  return error instanceof LostError || isNoSpace(error)
}

/** Whether the error, or one of its first causes, is a full disk's refusal. */
export function isDiskFull(error: unknown): boolean {
  for (let link = error, depth = 0; link && depth <= MAX_CAUSES; link = Object(link).cause, depth++)
    if (isNoSpace(link)) return true
  return false
}

/** Node's system errors have no class of their own. Unlike a job's error with the same code, they name a call. */
function isNoSpace(error: unknown): boolean {
  const { code = '', syscall }: NodeJS.ErrnoException = Object(error)
  return syscall !== undefined && DISK_FULL.includes(code)
}

export function isPermanent(error: unknown): boolean {
  if ((error instanceof JobError ? error.cause : error) instanceof UnsafeSum) return true
  return error instanceof Refusal || error instanceof InputError || error instanceof SpecError
}

export function headline(error: unknown): string {
  if (!(error instanceof Error)) return `it threw ${show(error)}`
  return `${error.name}: ${error.message}`.slice(0, MAX_MESSAGE_LENGTH)
}

/** `detailsOf` gives the lines to show below an error, such as the user's frames of its stack. */
export function outcomeOf(error: unknown, detailsOf: (error: Error) => string[]): Outcome<never> {
  const cause = error instanceof JobError ? error.cause : error
  if (isLoss(cause)) {
    const { message, damagedSegment } = cause as LostError
    return {
      status: 'lost',
      reason: message,
      ...(damagedSegment !== undefined && { damagedSegment }),
      ...(isDiskFull(cause) && { isDiskFull: true }),
    }
  }
  const permanent = isPermanent(cause) || error instanceof RepeatableError
  const lines = [
    isPermanent(cause) || cause instanceof Explained ? (cause as Error).message : headline(cause),
  ]
  if (error instanceof JobError) lines[0] = `${error.message}: ${lines[0]}`
  for (let link = cause, depth = 0; link instanceof Error && depth <= MAX_CAUSES; link = link.cause) {
    if (depth++ > 0) lines.push(`  caused by ${headline(link)}`)
    lines.push(...detailsOf(link))
  }
  const records = error instanceof JobError ? error.records : []
  return { status: 'failed', failure: { message: lines.join('\n'), records, permanent } }
}
