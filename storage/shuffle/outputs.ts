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
  /** The length of each of the R regions, which lie end to end. A copy has null for those that it left out. */
  regionBytes: (number | null)[]
  /** For a file that an earlier run left. It is asked once, when the output is first wanted. */
  verify?(): Promise<boolean>
}

interface Output {
  path: string
  offsets: Float64Array
  absent?: Set<number>
  verify?: RegionFile['verify']
  isSound?: Promise<boolean>
}

/** The finished tasks' outputs on this peer. */
export class MapOutputs {
  private readonly jobs = new Map<string, Map<string, Output>>()

  register({ job, attempt, path, regionBytes, verify }: RegionFile): void {
    const offsets = new Float64Array(regionBytes.length + 1)
    for (const [i, length] of regionBytes.entries()) offsets[i + 1] = offsets[i] + (length ?? 0)
    const output: Output = { path, offsets, verify }
    if (regionBytes.includes(null))
      output.absent = new Set(regionBytes.flatMap((length, i) => (length === null ? i : [])))
    this.jobs.set(job, (this.jobs.get(job) ?? new Map()).set(attempt, output))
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
      const region = output && regionOf(output, partition)
      return region && (region.length === 0 || (await isIntact(output))) ? region : null
    })
  }

  /** All the regions of one output, with null for those in `without` and those that this peer never had. */
  async whole(job: string, attempt: string, without: number[]): Promise<(Segment | null)[]> {
    const output = this.jobs.get(job)?.get(attempt)
    if (!output || !(await isIntact(output)))
      throw new StorageError('UNAVAILABLE', `the output of ${attempt} is not on this peer`)
    const regions = Array.from({ length: output.offsets.length - 1 }, (_, i) => regionOf(output, i))
    for (const partition of without) if (regions[partition]) regions[partition] = null
    return regions
  }
}

function regionOf({ path, offsets, absent }: Output, partition: number): Segment | null {
  if (offsets[partition + 1] === undefined || absent?.has(partition)) return null
  return { path, offset: offsets[partition], length: offsets[partition + 1] - offsets[partition] }
}

/** An output of no bytes needs no file. */
async function isIntact(output: Output): Promise<boolean> {
  const { path, offsets, verify } = output
  output.isSound ??= verify?.()
  if ((await output.isSound) === false) return false
  const stats = await stat(path).catch(() => undefined)
  return (stats?.size ?? 0) === offsets.at(-1)
}

/** Regions that follow each other in one file are read as one. */
export function readRegions(regions: Segment[]): Bytes {
  const stretches: Segment[] = []
  for (const region of regions.filter(({ length }) => length > 0)) {
    const last = stretches.at(-1)
    if (last?.path === region.path && last.offset + last.length === region.offset)
      last.length += region.length
    else stretches.push({ ...region })
  }
  return gathered(readEach(stretches))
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
