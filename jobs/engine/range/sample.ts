// Samples the keys that `map` emits, from small windows spread evenly over the input's bytes. The start
// of each split would not do: on sorted input it shows only a few of the keys' ranges.

import { ByteWriter, encodeKey } from '../../codec/index.ts'
import { codecOf } from '../../formats/compression/codecs.ts'
import { type RecordBatch, readSplit, readsFiles } from '../../formats/index.ts'
import { type Split, sizeOf } from '../../plan.ts'
import type { PlanTask } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import { Calls } from '../calls.ts'
import type { Emitter } from '../context.ts'
import { accessTo, Mapper } from '../map.ts'
import { groupEnd } from '../shuffle/pair.ts'
import type { Sampled } from './boundaries.ts'

const MAX_WINDOWS = 16_384
const MIN_WINDOW_BYTES = 1024
const PROBES_PER_REDUCER = 16
const MIN_PROBES = 128
const MAX_PROBES = 4096
const KEYS_PER_PROBE = 32
/** How much of a window is read, unless it is a file that cannot be cut. */
const PROBE_BYTES = 256 * 1024
const MAX_READS_AT_ONCE = 16
const MAX_BYTES_AT_ONCE = 64 * 2 ** 20
const CHEAP_DECODERS = [undefined, 'gzip', 'deflate']
/** A boundary need not be a whole key, and every map task is sent all of them. */
const MAX_KEY_BYTES = 1024

interface Request {
  task: PlanTask
  totalBytes: number
  reducers: number
  splits: Split[]
  cut(splitBytes: number): Promise<Split[]>
}

export async function sampleKeys(request: Request, attempt: AttemptContext): Promise<Sampled[]> {
  const { job } = attempt
  const windowBytes = Math.max(Math.ceil(request.totalBytes / MAX_WINDOWS), MIN_WINDOW_BYTES)
  const windows = readsFiles(job.input) ? await request.cut(windowBytes) : request.splits
  const probeCount = Math.min(Math.max(request.reducers * PROBES_PER_REDUCER, MIN_PROBES), MAX_PROBES)
  const access = accessTo(request.task.files, attempt)
  const calls = new Calls(attempt)
  const reservoir = new Reservoir(job.groupBy)
  const sample: Sampled[] = []

  await calls.between(reservoir, async () => {
    const probed = [...spreadProbes(windows, probeCount).entries()].filter(([, probes]) => probes > 0)
    const reads = probed.map(([index]) => readSplit(job.input, windows[index], access, calls.ctx))
    const begun = beginAhead(reads, readsAtOnce(request.task, windows))
    for (const [index, probes] of probed) {
      reservoir.reset(probes * KEYS_PER_PROBE)
      const batches = begun.next().value as AsyncIterable<RecordBatch>
      const maxBytes = sizeOf(windows[index]) <= windowBytes ? PROBE_BYTES : Infinity
      const readBytes = await mapSome(batches, new Mapper(job, calls, `s${index}`), reservoir, maxBytes)
      // A probe stands for an equal share of the bytes. A reader's split has none, and stands for itself.
      const scale = readBytes > 0 ? probes / readBytes : 1
      const weight = (scale * reservoir.totalWeight) / reservoir.keys.length
      for (const key of reservoir.keys) sample.push({ key, weight })
    }
  })
  return sample
}

/** A probe of a remote file mostly waits for the network, so several are read at once. */
function readsAtOnce({ files }: PlanTask, windows: Split[]): number {
  if (files.every((file) => file.local)) return 1
  // Other decoders may each hold many megabytes, and one for xz waits until the one before it is closed.
  if (files.some(({ name }) => !CHEAP_DECODERS.includes(codecOf(name)?.decoder))) return 1
  const largestBytes = windows.reduce((most, window) => Math.max(most, sizeOf(window)), 1)
  return Math.min(Math.ceil(MAX_BYTES_AT_ONCE / largestBytes), MAX_READS_AT_ONCE)
}

/** Gives the streams in order, each with its first item already asked for while those before it were read. */
function* beginAhead<Item>(streams: AsyncGenerator<Item>[], count: number): Generator<AsyncIterable<Item>> {
  const begun: AsyncIterable<Item>[] = []
  for (const stream of streams) if (begun.push(begin(stream)) === count) yield* begun.splice(0, 1)
  yield* begun
}

function begin<Item>(stream: AsyncGenerator<Item>): AsyncIterable<Item> {
  const first = stream.next()
  // A failure is thrown later, when the stream is read.
  first.catch(() => {})
  return (async function* () {
    try {
      const { done, value } = await first
      if (done) return
      yield value
      yield* stream
    } finally {
      await stream.return(undefined)
    }
  })()
}

/** Maps ever fewer of the records as they go by, each standing for more. Returns the bytes read. */
async function mapSome(
  batches: AsyncIterable<RecordBatch>,
  mapper: Mapper,
  reservoir: Reservoir,
  maxBytes: number,
): Promise<number> {
  let readBytes = 0
  let records = 0
  for await (const batch of batches) {
    readBytes += batch.inputBytes
    records += batch.count
    if (batch.count === 0) continue
    const thinned = thin(batch, Math.ceil((reservoir.capacity * batch.count) / records))
    reservoir.weight = batch.count / thinned.count
    await mapper.map(thinned)
    if (readBytes >= maxBytes) break
  }
  return readBytes
}

/** How many of `count` evenly spaced probes fall in each window. */
function spreadProbes(windows: Split[], count: number): number[] {
  const sizes = windows.map((window) => Math.max(sizeOf(window), 1))
  const step = sizes.reduce((total, size) => total + size, 0) / count
  let position = 0
  return sizes.map((size) => {
    const before = Math.round(position / step)
    position += size
    return Math.round(position / step) - before
  })
}

function thin(batch: RecordBatch, count: number): RecordBatch {
  if (batch.count <= count) return batch
  // Each pick is jittered within its stride, or records that alternate would show only one kind.
  const pick = (index: number): number => Math.floor(((index + jitter(index)) * batch.count) / count)
  return {
    ...batch,
    count,
    record: (index) => batch.record(pick(index)),
    offset: (index) => batch.offset(pick(index)),
  }
}

/** From 0 to 1, evenly spread, and the same in every attempt. */
function jitter(index: number): number {
  const mixed = Math.imul(index + 1, 0x9e37_79b1)
  return (Math.imul(mixed ^ (mixed >>> 15), 0x85eb_ca6b) >>> 0) / 2 ** 32
}

/** Keeps a sample of bounded size, in which each key's chance follows its weight. */
export class Reservoir implements Emitter {
  keys: Buffer[] = []
  capacity = 0
  /** Of each key that is emitted from now on. */
  weight = 1
  totalWeight = 0
  private draws = 0
  private readonly writer = new ByteWriter()

  constructor(private readonly groupBy: number | undefined) {}

  reset(capacity: number): void {
    this.keys = []
    this.capacity = capacity
    this.totalWeight = 0
  }

  emit(key: unknown): void {
    const { writer, keys, capacity } = this
    writer.length = 0
    encodeKey(key, writer)
    this.totalWeight += this.weight
    const span = Math.max(this.totalWeight / this.weight, capacity)
    const slot = keys.length < capacity ? keys.length : Math.floor(jitter(this.draws++) * span)
    if (slot >= capacity) return
    const end = groupEnd(writer.bytes, 0, writer.length, Array.isArray(key) ? this.groupBy : undefined)
    keys[slot] = Buffer.from(writer.bytes.subarray(0, Math.min(end, MAX_KEY_BYTES)))
  }
}
