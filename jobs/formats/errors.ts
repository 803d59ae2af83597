const INPUT_ERROR = Symbol.for('mrpeer.InputError')

/**
 * A fault in the input that no retry or skip can mend. The Parquet reader is built apart from the task
 * process and has its own copy of this class, so `instanceof` goes by a symbol that both copies share.
 */
export class InputError extends Error {
  override readonly name = 'InputError'
  readonly code = 'FAILED'

  get [INPUT_ERROR](): true {
    return true
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && INPUT_ERROR in value
  }
}

/** A format that the job's definition gets wrong. */
export class SpecError extends Error {
  override readonly name = 'SpecError'
  readonly code = 'USAGE'
}

export const MAX_RECORD_BYTES = 256 * 2 ** 20

export function recordTooLarge(file: string, offset: number, advice: string): InputError {
  const limit = `${MAX_RECORD_BYTES / 2 ** 20} MiB`
  return new InputError(`${file}: the record at byte ${offset} is over the limit of ${limit}; ${advice}`)
}
