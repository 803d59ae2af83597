import type { ReportTimes } from '../protocol.ts'
import type { AttemptId } from '../table/names.ts'

/** Times a worker's attempts. A master cannot time one that began or ended while it was not in office. */
export class Stopwatch {
  private readonly times = new Map<AttemptId, { startMs: number; endMs?: number }>()

  start(attempt: AttemptId): void {
    this.times.set(attempt, { startMs: performance.now() })
  }

  stop(attempt: AttemptId): void {
    const times = this.times.get(attempt)
    if (times) times.endMs ??= performance.now()
  }

  forget(attempt: AttemptId): void {
    this.times.delete(attempt)
  }

  /** An attempt that is about to start has begun just now. */
  read(attempts: { attempt: AttemptId }[]): ReportTimes {
    const nowMs = performance.now()
    const ages = attempts.map(({ attempt }): [number, number] => {
      const { startMs = nowMs, endMs = nowMs } = this.times.get(attempt) ?? {}
      return [Math.round(nowMs - startMs), Math.round(nowMs - endMs)]
    })
    return { sentAtMs: Date.now(), ages }
  }
}
