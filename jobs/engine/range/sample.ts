// Samples the keys that `map` emits, from small windows spread evenly over the input's bytes. The start
// of each split would not do: on sorted input it shows only a few of the keys' ranges.

import { ByteWriter, encodeKey } from '../../codec/index.ts'
import { type RecordBatch, readSplit, readsFiles } from '../../formats/index.ts'
import type { PlanTask, Split } from '../../task.ts'
import type { Attempt } from '../attempt.ts'
import { Calls } from '../calls.ts'
import type { Emitter } from '../context.ts'
import { accessTo, Mapper, sizeOf } from '../map.ts'
import { groupEnd } from '../shuffle/pair.ts'

const MAX_WINDOWS = 16_384
const MIN_WINDOW_BYTES = 1024
const PROBES_PER_REDUCER = 16
const MIN_PROBES = 128
const MAX_PROBES = 4096
const KEYS_PER_PROBE = 32
/** How much of a window is read, unless it is a file that cannot be cut. */
const PROBE_BYTES = 256 * 1024
/** A boundary need not be a whole key, and every map task is sent all of them. */
const MAX_KEY_BYTES = 1024

/** A key, and how many of the job's keys it stands for, in proportion. */
export interface Sampled {
  key: Buffer
  weight: number
}

interface Request {
  task: PlanTask
  totalBytes: number
  reducers: number
  splits: Split[]
  cut(splitBytes: number): Promise<Split[]>
}

export async function sampleKeys(request: Request, attempt: Attempt): Promise<Sampled[]> {
  const { job } = attempt
  const windowBytes = Math.max(Math.ceil(request.totalBytes / MAX_WINDOWS), MIN_WINDOW_BYTES)
  const windows = readsFiles(job.input) ? await request.cut(windowBytes) : request.splits
  const probeCount = Math.min(Math.max(request.reducers * PROBES_PER_REDUCER, MIN_PROBES), MAX_PROBES)
  const access = accessTo(request.task.files, attempt)
  const calls = new Calls(attempt)
  const reservoir = new Reservoir(job.groupBy)
  const sample: Sampled[] = []

  await calls.between(reservoir, async () => {
    for (const [index, probes] of spreadProbes(windows, probeCount).entries()) {
      if (probes === 0) continue
      const mapper = new Mapper(job, calls, `s${index}`)
      const size = sizeOf(windows[index])
      const quota = probes * KEYS_PER_PROBE
      let readBytes = 0
      let records = 0
      let mapped = 0
      reservoir.reset(quota)
      for await (const batch of readSplit(job.input, windows[index], access, calls.ctx)) {
        const share = Math.ceil((quota * batch.inputBytes) / Math.max(size, 1))
        const thinned = thin(batch, Math.max(share, KEYS_PER_PROBE))
        await mapper.map(thinned)
        records += batch.count
        mapped += thinned.count
        readBytes += batch.inputBytes
        if (readBytes >= PROBE_BYTES && size <= windowBytes) break
      }
      // A probe stands for an equal share of the bytes; a reader's split, for an equal share of the splits.
      const recordsPerProbe = readBytes > 0 ? records / readBytes : records / probes
      const weight = (probes * recordsPerProbe * reservoir.seen) / mapped / reservoir.keys.length
      for (const key of reservoir.keys) sample.push({ key, weight })
    }
  })
  return sample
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

/** Keeps a fair sample of bounded size, however many keys are emitted. */
class Reservoir implements Emitter {
  keys: Buffer[] = []
  seen = 0
  private capacity = 0
  private readonly writer = new ByteWriter()

  constructor(private readonly groupBy: number | undefined) {}

  reset(capacity: number): void {
    this.keys = []
    this.seen = 0
    this.capacity = capacity
  }

  emit(key: unknown): void {
    const { writer, seen } = this
    writer.length = 0
    encodeKey(key, writer)
    const slot = seen < this.capacity ? seen : Math.floor(jitter(seen) * (seen + 1))
    if (slot < this.capacity) {
      const end = groupEnd(writer.bytes, 0, writer.length, Array.isArray(key) ? this.groupBy : undefined)
      this.keys[slot] = Buffer.from(writer.bytes.subarray(0, Math.min(end, MAX_KEY_BYTES)))
    }
    this.seen++
  }
}
