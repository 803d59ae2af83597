const SAMPLES = 63
/** Below this, a backup would save less than it costs to start. */
const LEAST_RUN_MS = 1000
const LATE_FACTOR = 1.5
const SLOW_PEER_FACTOR = 3

interface Sample {
  runMs: number
  inputBytes: number
}

/** How long the tasks of one phase take, and so which attempts are stragglers. */
export class Durations {
  private readonly samples: Sample[] = []
  private recorded = 0
  private median?: Sample

  record({ runMs, inputBytes }: Sample): void {
    this.samples[this.recorded++ % SAMPLES] = { runMs, inputBytes }
    // Once there are many, one more hardly moves the median.
    if (this.recorded < SAMPLES || this.recorded % SAMPLES === 0) this.median = undefined
  }

  /** It has run well past its time, and a fresh attempt would likely end first. `fraction` is how far it has come. */
  isStraggler({ runMs, inputBytes }: Sample, fraction: number, isOnSlowPeer: boolean): boolean {
    // A step's only reduce has no others to be compared with, but its peer may have been slow with the maps.
    if (isOnSlowPeer && this.samples.length === 0) return runMs >= LEAST_RUN_MS
    const expectedMs = this.expectedMs(inputBytes)
    const lateMs = Math.max(LEAST_RUN_MS, LATE_FACTOR * expectedMs)
    if (runMs < lateMs) return false
    const remainingMs = (runMs * (1 - fraction)) / fraction
    // An attempt that is stuck at 99% seems to have no time left, so running twice as long as is late counts too.
    return remainingMs > expectedMs || runMs > 2 * lateMs
  }

  /** Most of its many tasks have taken less than a tick. */
  get areBrief(): boolean {
    return this.recorded >= SAMPLES && this.expectedMs(0) === 0
  }

  isSlow({ runMs, inputBytes }: Sample): boolean {
    return runMs > Math.max(LEAST_RUN_MS, SLOW_PEER_FACTOR * this.expectedMs(inputBytes))
  }

  /** A task with more input than most is given more time: a backup cannot mend skew. */
  private expectedMs(inputBytes: number): number {
    if (this.samples.length === 0) return Number.POSITIVE_INFINITY
    this.median ??= {
      runMs: median(this.samples.map((sample) => sample.runMs)),
      inputBytes: median(this.samples.map((sample) => sample.inputBytes)),
    }
    return this.median.runMs * Math.max(1, inputBytes / Math.max(1, this.median.inputBytes))
  }
}

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[(values.length - 1) >> 1]
}
