const CHECKS = 8

/**
 * Calls `onTimeout` after a stretch of silence. It counts checks and not time, so that when this process is frozen
 * and wakes, the reports that piled up are read before any task is blamed.
 */
export class Watchdog {
  private silentChecks = 0
  private waits = 0
  private readonly timer: NodeJS.Timeout

  constructor(timeoutMs: number, onTimeout: () => void) {
    this.timer = setInterval(
      () => {
        if (this.waits === 0 && ++this.silentChecks > CHECKS) onTimeout()
      },
      Math.min(timeoutMs / CHECKS, 2 ** 31 - 1),
    )
  }

  feed(): void {
    this.silentChecks = 0
  }

  /** Time that the task spends waiting for us is not held against it. */
  async excuse<Result>(wait: () => Promise<Result>): Promise<Result> {
    this.waits++
    try {
      return await wait()
    } finally {
      this.waits--
      this.feed()
    }
  }

  stop(): void {
    clearInterval(this.timer)
  }
}
