import { deflateRawSync, inflateRawSync } from 'node:zlib'
import type { JobId } from '../table/spec.ts'
import { JobTimeline } from './timeline.ts'

/** Room for about a thousand small jobs, or some dozens of the largest. Every snapshot carries it. */
const BUDGET_BYTES = 2 ** 20

export type ArchiveSnapshot = [JobId, Uint8Array][]

/** The timelines that will not change again, compressed. The oldest make room for the newest. */
export class Archive {
  private readonly packed = new Map<JobId, Uint8Array>()
  private bytes = 0

  constructor(snapshot: ArchiveSnapshot = []) {
    for (const [id, packed] of snapshot) this.keep(id, packed)
  }

  add(id: JobId, timeline: JobTimeline): void {
    this.keep(id, deflateRawSync(JSON.stringify(timeline.snapshot())))
  }

  get(id: JobId): JobTimeline | undefined {
    const packed = this.packed.get(id)
    return packed && JobTimeline.restore(JSON.parse(inflateRawSync(packed).toString()))
  }

  snapshot(): ArchiveSnapshot {
    return [...this.packed]
  }

  private keep(id: JobId, packed: Uint8Array): void {
    // A copy, since a view would keep all of zlib's chunk or of the snapshot in memory.
    this.packed.set(id, new Uint8Array(packed))
    this.bytes += packed.length
    for (const [oldest, { length }] of this.packed) {
      if (this.bytes <= BUDGET_BYTES) break
      this.packed.delete(oldest)
      this.bytes -= length
    }
  }
}
