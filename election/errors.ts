export class ElectionError extends Error {
  readonly code: 'NOT_MASTER' | 'USAGE' | 'FAILED'

  constructor(code: ElectionError['code'], message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

export function notMaster(): ElectionError {
  return new ElectionError('NOT_MASTER', 'This peer does not hold the lease: ask the master.')
}

/** The disk had no room for a write. None of it was begun, so it is safe to try again. */
export class NoRoomError extends Error {}

/**
 * The log holds an entry or a snapshot that this peer cannot apply. The peer must stop: if it skipped the
 * entry, its state would differ from that of the voters that applied it.
 */
export class UnreadableLogError extends Error {
  /** `part` is such as `entry 12`. */
  constructor(part: string, cause: unknown) {
    super(`${part} (${cause instanceof Error ? cause.message : cause})`, { cause })
  }
}
