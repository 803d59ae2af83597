/** A fault in the input that no retry or skip can mend. */
export class InputError extends Error {
  override readonly name = 'InputError'
  readonly code = 'FAILED'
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
