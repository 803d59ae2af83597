import PQueue from 'p-queue'
import type { TaskHost } from '../task.ts'

/** Lets a fixed number of attempts run at a time, first come first served. */
export class Slots {
  private readonly queue: PQueue

  constructor(count: number) {
    this.queue = new PQueue({ concurrency: count })
  }

  /** A planner gives its slot back at its first `runStep`, or its own steps could wait for it for ever. */
  use<Result>(host: TaskHost, attempt: (host: TaskHost) => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      let hasStarted = false
      const holdSlot = (): Promise<void> =>
        new Promise((release) => {
          hasStarted = true
          const runStep: TaskHost['runStep'] = (request) => {
            release()
            return host.runStep(request)
          }
          attempt({ ...host, runStep })
            .then(resolve, reject)
            .finally(release)
        })
      // An attempt that has started rejects by itself, once it has stopped writing.
      this.queue.add(holdSlot, { signal: host.signal }).catch((reason) => hasStarted || reject(reason))
    })
  }
}

/** The same host as a plain object, which can be spread, with another signal if one is given. */
export function copyOf(host: TaskHost, signal = host.signal): TaskHost {
  return {
    signal,
    stage: host.stage.bind(host),
    runStep: host.runStep.bind(host),
    renewPermit: host.renewPermit?.bind(host),
    onStart: host.onStart?.bind(host),
    onProgress: host.onProgress.bind(host),
    onLog: host.onLog.bind(host),
  }
}
