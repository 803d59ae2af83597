import type { Job } from '../table/job.ts'
import { packWave, type Wave } from '../wave.ts'

/** A reduce asks each peer once a wave at most, so this bounds the shuffle's requests whatever M is. */
const FULL_WAVES = 8
/** Packing this many holds up the master for a few tens of milliseconds. */
const WAVE_ENTRIES = 10_000
const ORDERS_BYTES = 1024 * 1024

/** Lets a job's feed out to the reducers in a few large steps, and in halving ones toward the end. */
export class Waves {
  /** How much of the feed has been let out. */
  released: number
  private readonly waves: Wave[] = []

  constructor(private readonly job: Job) {
    this.released = job.feed.length
  }

  /** Says whether a wave was due. A loss is due at once, since reducers would go on asking for it. */
  release(isLoss: boolean): boolean {
    const { feed, tasks, done } = this.job
    const dueAt = Math.min(tasks.map.length / FULL_WAVES, tasks.map.length - done.map)
    if (!isLoss && feed.length - this.released < dueAt) return false
    this.released = feed.length
    return true
  }

  /** The next waves for a worker that has this many entries. */
  after(cursor: number): Wave[] {
    const next: Wave[] = []
    for (let at = 0, bytes = 0; bytes < ORDERS_BYTES && (this.waves[at] ?? this.packNext()); at++) {
      if (this.waves[at].to <= cursor) continue
      next.push(this.waves[at])
      bytes += this.waves[at].packed.length
    }
    return next
  }

  private packNext(): boolean {
    const from = this.waves.at(-1)?.to ?? 0
    if (from === this.released) return false
    this.waves.push(packWave(this.job.feed, from, Math.min(this.released, from + WAVE_ENTRIES)))
    return true
  }
}
