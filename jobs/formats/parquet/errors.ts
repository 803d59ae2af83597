import { InputError } from '../errors.ts'

/** Adds the file and the place to a decoder's error, since the decoders know neither. */
export function damaged(file: string, place: string, error: unknown): InputError {
  if (error instanceof InputError) return error
  const { message } = error as Error
  return new InputError(`${file} is damaged in ${place} (${message}); fetch it again or leave it out`)
}

export function unreadableColumn(file: string, path: string[], fault: string, advice: string): InputError {
  return new InputError(
    `${file}: the column ${JSON.stringify(path.join('.'))} ${fault}; ` +
      `${advice}, or leave it out with parquet({ columns })`,
  )
}

export function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`
}
