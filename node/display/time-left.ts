// Tells how long a job's present phase has to go, from the progress that the command or the page has seen.
//
// The pace since the start misleads: when one partition is large, most of the progress comes at once and the rest
// slowly. So it looks back only as far as there is still to go, and says nothing unless that stretch was steady.

import type { JobReport } from '../client/types.ts'

const LEAST_STRETCH_MS = 2000
/** The most by which the paces of a steady stretch's two halves differ. */
const STEADY_FACTOR = 2
const MOST_SAMPLES = 1000

interface Sample {
  atMs: number
  progress: number
}

export interface Estimate {
  phase: 'maps' | 'reduces'
  ms: number
}

export class TimeLeft {
  private samples: Sample[] = []
  private phase?: Estimate['phase']

  /** To be called with each report. A pipeline's later steps, and a job's reduces during its maps, cannot be foreseen. */
  estimate(
    job: Pick<JobReport, 'maps' | 'reduces' | 'pipeline' | 'skew'>,
    atMs: number,
  ): Estimate | undefined {
    const phase = job.maps.done < job.maps.total || job.reduces.total === 0 ? 'maps' : 'reduces'
    const { progress, total, done } = job[phase]
    this.note(phase, { atMs, progress })
    // The pace of the small partitions says nothing of the large one's.
    const isMixed = phase === 'reduces' && job.skew && total - done > 1
    const pace = job.pipeline || isMixed || progress >= 1 ? undefined : this.steadyPace()
    return pace ? { phase, ms: (1 - progress) / pace } : undefined
  }

  private note(phase: Estimate['phase'], sample: Sample): void {
    const last = this.samples.at(-1)
    // Progress falls back when work is lost.
    if (phase !== this.phase || (last && (sample.progress < last.progress || sample.atMs < last.atMs)))
      this.samples = []
    this.phase = phase
    if (this.samples.push(sample) > MOST_SAMPLES)
      this.samples = this.samples.filter((_, at) => at % 2 === 0 || at > MOST_SAMPLES / 2)
  }

  private steadyPace(): number | undefined {
    const { samples } = this
    const now = samples[samples.length - 1]
    const isFarEnough = ({ atMs, progress }: Sample): boolean =>
      now.atMs - atMs >= LEAST_STRETCH_MS && now.progress - progress >= 1 - now.progress
    const start = samples.findLast(isFarEnough) ?? samples[0]
    if (now.atMs - start.atMs < LEAST_STRETCH_MS) return undefined
    const middle = samples.findLast(({ atMs }) => atMs <= (start.atMs + now.atMs) / 2) as Sample
    const paces = [paceBetween(start, middle), paceBetween(middle, now)]
    const slower = Math.min(...paces)
    return Math.max(...paces) <= STEADY_FACTOR * slower ? slower : undefined
  }
}

function paceBetween(from: Sample, to: Sample): number {
  return (to.progress - from.progress) / (to.atMs - from.atMs)
}
