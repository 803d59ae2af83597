import { appendFile, stat, truncate } from 'node:fs/promises'
import { join } from 'node:path'
import { exactly, writeStream } from '../bytes.ts'
import { messageOf, onDisk, StorageError } from '../errors.ts'
import type { Segment } from '../files.ts'
import type { Bytes, OutputStream, ShuffleHost, ShuffleService } from '../services.ts'
import { MapOutputs, type RegionFile, readRegions } from './outputs.ts'

const ATTEMPTS_PER_REQUEST = 1024

export interface Fetch {
  peer: string
  job: string
  attempts: string[]
  partition: number
  /** An existing folder, which the caller removes. */
  dir: string
}

export interface OutputCopy {
  peer: string
  job: string
  attempt: string
  /** The partitions whose regions are left out. */
  without: number[]
  /** The file to write, which the caller removes. */
  path: string
}

/** Serves the task outputs on this peer, and fetches other peers' for its tasks or to hold a copy. */
export class Shuffle {
  private readonly outputs = new MapOutputs()
  /** The files that fetches are appending to now. */
  private readonly busyPaths = new Set<string>()

  readonly service: ShuffleService = {
    regions: async ({ job, attempts, partition }) =>
      replyWith(await this.outputs.regions(job, attempts, partition)),
    output: async ({ job, attempt, without }) => replyWith(await this.outputs.whole(job, attempt, without)),
  }

  constructor(private readonly host: ShuffleHost) {}

  register(output: RegionFile): void {
    this.outputs.register(output)
  }

  /** Stops serving these attempts' outputs. */
  release(job: string, attempts: string[]): void {
    this.outputs.release(job, attempts)
  }

  forget(job: string): void {
    this.outputs.forget(job)
  }

  /**
   * Each attempt's region, or null where the peer says that it lacks it. Rejects with `DISK` if this peer
   * cannot write, and with `UNAVAILABLE` if the source failed.
   */
  async fetch(fetch: Fetch, signal: AbortSignal): Promise<(Segment | null)[]> {
    const { peer, job, attempts, partition, dir } = fetch
    if (peer === this.host.id) return this.outputs.regions(job, attempts, partition)
    const path = this.claimFile(dir)
    try {
      return await this.append(fetch, path, signal)
    } finally {
      this.busyPaths.delete(path)
    }
  }

  /** Takes a copy of another peer's output, and serves it from then on. It is not synced. Gives its size. */
  async copy({ peer, job, attempt, without, path }: OutputCopy, signal: AbortSignal): Promise<number> {
    const source = this.host.peer(peer)
    let regionBytes: RegionFile['regionBytes'] = []
    // The request waits for the file to open, so that a full disk leaves no reply unread.
    async function* request(): Bytes {
      const { lengths, length, body } = await source.output({ job, attempt, without }, signal)
      regionBytes = lengths
      yield* exactly(length, body)
    }
    const bytes = await writeStream(path, request())
    signal.throwIfAborted()
    this.register({ job, attempt, path, regionBytes })
    return bytes
  }

  /** Takes an output that a guest sends, and serves it from then on. It is not synced. */
  async receive(
    file: Pick<RegionFile, 'job' | 'attempt' | 'path'>,
    { lengths, length, body }: OutputStream,
    signal: AbortSignal,
  ): Promise<void> {
    async function* untilAborted(): Bytes {
      for await (const bytes of exactly(length, body)) {
        signal.throwIfAborted()
        yield bytes
      }
    }
    await writeStream(file.path, untilAborted())
    signal.throwIfAborted()
    this.register({ ...file, regionBytes: lengths })
  }

  /** A folder gets as many files as it has fetches at one time. */
  private claimFile(dir: string): string {
    for (let lane = 0; ; lane++) {
      const path = join(dir, `fetched-${lane}`)
      if (this.busyPaths.has(path)) continue
      this.busyPaths.add(path)
      return path
    }
  }

  private async append(fetch: Fetch, path: string, signal: AbortSignal): Promise<(Segment | null)[]> {
    await onDisk(path, appendFile(path, ''))
    const { size: start } = await onDisk(path, stat(path))
    const lengths: (number | null)[] = []
    try {
      await writeStream(path, this.pull(fetch, lengths, signal), { flags: 'a' })
    } catch (error) {
      await onDisk(path, truncate(path, start))
      throw error
    }
    let end = start
    return lengths.map((length) => {
      if (length === null) return null
      end += length
      return { path, offset: end - length, length }
    })
  }

  /** The regions end to end. Their lengths are added to `lengths` as they become known. */
  private async *pull(fetch: Fetch, lengths: (number | null)[], signal: AbortSignal): Bytes {
    const { peer, job, partition } = fetch
    try {
      for (let first = 0; first < fetch.attempts.length; first += ATTEMPTS_PER_REQUEST) {
        const attempts = fetch.attempts.slice(first, first + ATTEMPTS_PER_REQUEST)
        const reply = await this.host.peer(peer).regions({ job, attempts, partition }, signal)
        lengths.push(...reply.lengths)
        yield* exactly(reply.length, reply.body)
      }
    } catch (error) {
      signal.throwIfAborted()
      throw new StorageError('UNAVAILABLE', `cannot fetch map output from peer ${peer}: ${messageOf(error)}`)
    }
  }
}

function replyWith(regions: (Segment | null)[]): OutputStream {
  return {
    lengths: regions.map((region) => region?.length ?? null),
    length: regions.reduce((sum, region) => sum + (region?.length ?? 0), 0),
    body: readRegions(regions.filter((region) => region !== null)),
  }
}
