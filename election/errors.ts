export class ElectionError extends Error {
  readonly code: 'NOT_MASTER' | 'USAGE' | 'FAILED'

  constructor(code: ElectionError['code'], message: string) {
    super(message)
    this.code = code
  }
}

export function notMaster(): ElectionError {
  return new ElectionError('NOT_MASTER', 'This peer does not hold the lease: ask the master.')
}
