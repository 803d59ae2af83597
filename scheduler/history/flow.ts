import type { Counters } from '../../jobs/index.ts'

const MOST_BUCKETS = 120
const FIRST_BUCKET_MS = 100

type Stage = 'input' | 'shuffle' | 'output'
const STAGES = new Map<string, Stage>([
  ['mrpeer.map.bytes.in', 'input'],
  ['mrpeer.shuffle.bytes', 'shuffle'],
  ['mrpeer.output.bytes', 'output'],
])

/** The bytes that a job moved in each bucket of time. The buckets lengthen as it goes on. */
export interface Throughput extends Record<Stage, number[]> {
  startMs: number
  bucketMs: number
}

export function emptyFlow(startMs: number): Throughput {
  return { startMs, bucketMs: FIRST_BUCKET_MS, input: [], shuffle: [], output: [] }
}

/** Spreads an attempt's bytes evenly over its time. A reduce writes only from `readyMs`, when it has its input. */
export function addFlow(
  flow: Throughput,
  counters: Counters,
  { startMs, readyMs, endMs }: { startMs: number; readyMs: number; endMs: number },
): void {
  while (endMs >= flow.startMs + MOST_BUCKETS * flow.bucketMs) doubleBucket(flow)
  const bucketAt = (atMs: number): number => Math.max(0, atMs - flow.startMs) / flow.bucketMs
  for (const [name, bytes] of counters) {
    const stage = STAGES.get(name)
    if (stage) spread(flow[stage], bytes, bucketAt(stage === 'output' ? readyMs : startMs), bucketAt(endMs))
  }
}

function spread(buckets: number[], bytes: number, from: number, to: number): void {
  while (buckets.length <= to) buckets.push(0)
  if (to <= from) {
    buckets[Math.floor(to)] += bytes
    return
  }
  for (let bucket = Math.floor(from); bucket < to; bucket++) {
    buckets[bucket] += (bytes * (Math.min(to, bucket + 1) - Math.max(from, bucket))) / (to - from)
  }
}

function doubleBucket(flow: Throughput): void {
  flow.bucketMs *= 2
  for (const stage of STAGES.values()) {
    flow[stage] = flow[stage].flatMap((bytes, at, all) => (at % 2 ? [] : [bytes + (all[at + 1] ?? 0)]))
  }
}
