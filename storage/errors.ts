/**
 * `USAGE`, `NOT_FOUND` and `EXISTS` are the caller's mistakes. `UNAVAILABLE` may pass when peers return,
 * `DISK` is a write that a disk refused, `DAMAGED` a failed checksum, and `LEAVING` a peer being drained.
 */
export type StorageCode =
  'USAGE' | 'NOT_FOUND' | 'EXISTS' | 'FAILED' | 'UNAVAILABLE' | 'DISK' | 'DAMAGED' | 'LEAVING'

export class StorageError extends Error {
  override readonly name = 'StorageError'

  constructor(
    readonly code: StorageCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Marks a failure as this machine's disk's, so that it is not blamed on whoever sent the bytes. */
export async function onDisk<T>(path: string, operation: Promise<T>): Promise<T> {
  try {
    return await operation
  } catch (error) {
    throw new StorageError('DISK', `cannot write ${path}: ${messageOf(error)}`, { cause: error })
  }
}

/** To a user, the codes that only peers act on are all `FAILED`. */
export function forUser(context: string, error: unknown): unknown {
  if (!['UNAVAILABLE', 'UNREACHABLE', 'DISK'].includes(codeOf(error) ?? '')) return error
  return new StorageError('FAILED', `${context}: ${messageOf(error)}`)
}

/** For a `catch` that expects these codes and no others. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error) ?? '')) throw error
  }
}
