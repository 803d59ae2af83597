// Brings to this peer what one attempt reads: stretches of the job's files, and the outputs of other tasks.

import { join } from 'node:path'
import { isDiskFull, type Segment } from '../../jobs/index.ts'
import { S3Error } from '../../storage/index.ts'
import { Blocked } from '../errors.ts'
import { type JobFile, type Source, type SourceReader, sourceOf, whileReading } from '../files/source.ts'
import type { HeldOutput, PartPlace } from '../protocol.ts'
import type { JobId } from '../table/spec.ts'
import type { MapStatus } from '../table/step.ts'
import type { Tools } from './ports.ts'
import { Puller, type PullerHost, Pulls, type Region } from './pulls.ts'

/** Stands for a region that was not pulled. */
export const LEFT_OUT: Segment = { path: '', offset: 0, length: 0 }

/** The attempt cannot get these outputs of other tasks whole. */
export class Unfetchable extends Error {
  override readonly name = 'Unfetchable'

  constructor(
    readonly outputs: HeldOutput[],
    message = 'a part of an earlier step is out of reach',
  ) {
    super(message)
  }
}

export class Inputs {
  /** Why a task's read failed, where that decides how the attempt ends. */
  readError?: unknown
  private readonly readers = new Map<Source, SourceReader>()
  private puller?: Puller
  private localBytes = 0
  private remoteBytes = 0

  /** `files` are by their index among the job's, and `dir` takes what is fetched. */
  constructor(
    private readonly job: JobId,
    readonly files: Map<number, JobFile>,
    private readonly dir: string,
    private readonly tools: Tools,
    readonly signal: AbortSignal,
  ) {}

  get stagesFiles(): boolean {
    return [...this.files.values()].some((file) => sourceOf(file).open)
  }

  /** Most of the bytes were here. Not all need be, since a last record may run on into a block that lies elsewhere. */
  get wasLocal(): boolean {
    return this.localBytes >= this.remoteBytes
  }

  async stage(index: number, position: number, length: number): Promise<Segment> {
    try {
      const { local, ...segment } = await this.readerFor(index).stage(index, position, length)
      if (local) this.localBytes += segment.length
      else this.remoteBytes += segment.length
      return segment
    } catch (error) {
      if (error instanceof Blocked || error instanceof S3Error || isDiskFull(error)) this.readError = error
      throw error
    }
  }

  /** One region of each of `count` task outputs, as the statuses come in. */
  pull(
    statuses: readonly MapStatus[],
    count: number,
    partition: number,
    listener: Omit<PullerHost, 'fetch'>,
    isLeftOut?: (output: MapStatus) => boolean,
  ): Promise<Region<Segment>[]> {
    const { job, dir, tools } = this
    this.puller = new Puller(
      new Pulls(statuses, count, (output) => (isLeftOut?.(output) ? LEFT_OUT : undefined)),
      {
        ...listener,
        fetch: (peer, attempts, signal) =>
          tools.shuffle.fetch({ job, partition, dir, peer, attempts }, signal),
      },
    )
    return this.puller.pull(this.signal)
  }

  /** A segment for each part. A map holds a slot, so it gives up where a reduce would wait for news. */
  async parts(places: PartPlace[]): Promise<Segment[]> {
    const held = places.flatMap((place) => place.held ?? [])
    const statuses = held.map(({ attempt, peer }, map) => ({ map, attempt, peer, stamp: 0 }))
    const regions = await this.pull(statuses, held.length, 0, {
      complain(unfetchable) {
        throw new Unfetchable(unfetchable.map(({ map }) => held[map]))
      },
      onPulled() {},
    })
    const pulled = regions.map(({ data }) => data).values()
    const segments: Segment[] = []
    for (const [at, { checkpoint }] of places.entries()) {
      if (!checkpoint) {
        segments.push(pulled.next().value as Segment)
        continue
      }
      const path = join(this.dir, `checkpoint-${at}`)
      const download = this.tools.store.download(checkpoint.stored, path, this.signal)
      await whileReading(`the checkpoint of step ${checkpoint.step}`, download)
      segments.push({ path, offset: 0, length: checkpoint.stored.size })
    }
    return segments
  }

  /** There are new statuses. */
  wake(): void {
    this.puller?.wake()
  }

  async close(): Promise<void> {
    for (const reader of this.readers.values()) await reader.close?.()
  }

  private readerFor(index: number): SourceReader {
    const file = this.files.get(index)
    const source = file && sourceOf(file)
    if (!source?.open) throw new Error(`input file ${index} is not one to be staged`)
    const reader =
      this.readers.get(source) ??
      source.open(new Map([...this.files].filter(([, other]) => sourceOf(other) === source)), {
        store: this.tools.store,
        dir: this.dir,
        signal: this.signal,
      })
    this.readers.set(source, reader)
    return reader
  }
}
