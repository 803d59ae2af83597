/**
 * `USAGE`, `NOT_FOUND` and `EXISTS` are the caller's mistakes, `NO_CLUSTER` means that no cluster was
 * reached, and `FAILED` is an operation that was tried and did not work.
 */
export const ERROR_CODES = ['USAGE', 'NOT_FOUND', 'EXISTS', 'NO_CLUSTER', 'FAILED'] as const
export type ErrorCode = (typeof ERROR_CODES)[number]

/** An error whose message is all that the user needs: the cause, the place and the way out. */
export class MrpeerError extends Error {
  override readonly name = 'MrpeerError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

export function usage(message: string): MrpeerError {
  return new MrpeerError('USAGE', message)
}

export { codeOf } from '../storage/errors.ts'
