import { codeOf } from '../errors.ts'

/** An error as it crosses the network. Its class is lost, so the receiver tells errors apart by `code`. */
export interface Failure {
  message: string
  code?: string
}

type NetworkErrorCode =
  'UNREACHABLE' | 'WRONG_KEY' | 'WRONG_VERSION' | 'WRONG_CLUSTER' | 'ADDRESS_IN_USE' | 'FAILED'

export function networkError(code: NetworkErrorCode, message: string): Error {
  return fromFailure({ code, message })
}

export function wrongVersion(address: string): Error {
  const way =
    'install the same version on every peer and client. ' +
    'To upgrade a cluster, stop all of its peers, install, and then start them all again'
  return networkError('WRONG_VERSION', `The peer at ${address} runs another version of mrpeer: ${way}`)
}

export function toFailure(error: unknown): Failure {
  const code = codeOf(error)
  return {
    message: String((error as Error | undefined)?.message ?? error),
    code: typeof code === 'string' ? code : undefined,
  }
}

export function fromFailure({ message, code }: Failure): Error {
  return Object.assign(new Error(message), { code })
}

/** For a failure that nobody is waiting for, or that is reported in another way. */
export function ignore(): void {}
