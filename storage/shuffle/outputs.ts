import { open, stat } from 'node:fs/promises'
import { gathered, readAt } from '../bytes.ts'
import { mapConcurrently } from '../concurrency.ts'
import { StorageError } from '../errors.ts'
import type { Segment } from '../files.ts'
import { PIECE_BYTES } from '../pieces.ts'
import type { Bytes } from '../services.ts'

const STATS_AT_ONCE = 16

export interface RegionFile {
  job: string
  attempt: string
  path: string
  /** The length of each of the R regions, which lie end to end. */
  regionBytes: number[]
}

/** The finished tasks' outputs on this peer. */
export class MapOutputs {
  private readonly jobs = new Map<string, Map<string, { path: string; offsets: Float64Array }>>()

  register({ job, attempt, path, regionBytes }: RegionFile): void {
    const offsets = new Float64Array(regionBytes.length + 1)
    for (const [i, length] of regionBytes.entries()) offsets[i + 1] = offsets[i] + length
    this.jobs.set(job, (this.jobs.get(job) ?? new Map()).set(attempt, { path, offsets }))
  }

  release(job: string, attempts: string[]): void {
    for (const attempt of attempts) this.jobs.get(job)?.delete(attempt)
  }

  forget(job: string): void {
    this.jobs.delete(job)
  }

  /** Null for an attempt that is unknown here, or whose file is needed and has vanished or changed its size. */
  regions(job: string, attempts: string[], partition: number): Promise<(Segment | null)[]> {
    return mapConcurrently(attempts, STATS_AT_ONCE, async (attempt) => {
      const output = this.jobs.get(job)?.get(attempt)
      if (output?.offsets[partition + 1] === undefined) return null
      const { path, offsets } = output
      const region = { path, offset: offsets[partition], length: offsets[partition + 1] - offsets[partition] }
      if (region.length === 0) return region
      const stats = await stat(path).catch(() => undefined)
      return stats?.size === offsets.at(-1) ? region : null
    })
  }
}

export function readRegions(regions: Segment[]): Bytes {
  return gathered(readEach(regions.filter(({ length }) => length > 0)))
}

async function* readEach(regions: Segment[]): Bytes {
  for (const { path, offset, length } of regions) {
    const file = await open(path)
    try {
      for (let done = 0; done < length; ) {
        const bytes = await readAt(file, offset + done, Math.min(PIECE_BYTES, length - done))
        if (bytes.length === 0) throw new StorageError('DAMAGED', `${path} is cut short`)
        done += bytes.length
        yield bytes
      }
    } finally {
      await file.close()
    }
  }
}
