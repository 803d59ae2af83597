import { codeOf } from '../errors.ts'

export const EXIT_FAILED = 1
export const EXIT_USAGE = 2
const EXIT_NO_CLUSTER = 3

export function exitCodeOf(error: unknown): number {
  if (error instanceof Interrupted) return error.exitCode
  switch (codeOf(error)) {
    case 'USAGE':
    case 'NOT_FOUND':
    case 'EXISTS':
      return EXIT_USAGE
    case 'NO_CLUSTER':
      return EXIT_NO_CLUSTER
    default:
      return EXIT_FAILED
  }
}

/** Ctrl-C or SIGTERM, with the exit code that shells expect of each. */
class Interrupted extends Error {
  readonly exitCode: number

  constructor(signal: NodeJS.Signals) {
    super('Interrupted')
    this.exitCode = signal === 'SIGINT' ? 130 : 143
  }
}

/**
 * `npm run` forwards a Ctrl-C that the terminal has already delivered. A repeat within this time is that
 * echo.
 */
const ECHO_MS = 1000

/**
 * Runs `work` with a signal that Ctrl-C or SIGTERM aborts, so that it can clean up. Whatever it throws from
 * then on is the interruption. A second Ctrl-C ends the process at once.
 */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController()
  let firstAt: number | undefined
  const onSignal = (name: NodeJS.Signals): void => {
    const interruption = new Interrupted(name)
    firstAt ??= performance.now()
    if (performance.now() - firstAt > ECHO_MS) process.exit(interruption.exitCode)
    controller.abort(interruption)
  }
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal)
  try {
    return await work(controller.signal)
  } catch (error) {
    throw controller.signal.reason ?? error
  } finally {
    if (!controller.signal.aborted) process.off('SIGINT', onSignal).off('SIGTERM', onSignal)
  }
}
