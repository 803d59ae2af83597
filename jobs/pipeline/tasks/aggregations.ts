// The ways in which a step brings items together, each as the job that does it.

import { type Context, sum } from '../../api/index.ts'
import { ByteWriter, encodeKey, type Key } from '../../codec/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { chooseBoundaries, type Sampled } from '../../engine/range/boundaries.ts'
import { Reservoir } from '../../engine/range/sample.ts'
import type { Combine } from '../../engine/shuffle/combine.ts'
import type { Limits } from '../call-limits.ts'
import type { Aggregation, ItemFunction, KeyOf, StepJob } from '../step.ts'
import { recoded } from './clone.ts'
import { distinct } from './distinct.ts'
import { HashFold } from './hash-fold.ts'
import { AsyncMap } from './map-async.ts'
import { asPair } from './operations.ts'

/** How many more candidates than twice its count `top` holds before it sorts them. */
const SPARE_CANDIDATES = 1024

export interface AggregatingJob extends StepJob {
  /** Whether this map has no use for more items. */
  hasEnough?(): boolean
  /** Called before the attempt's first item. */
  joinAttempt?(attempt: AttemptContext): void
  /** Awaited before a map ends, even one that has failed. */
  untilIdle?(): Promise<void>
}

/** The job serves one task, whose number in its phase is `index`. */
export function jobFor(aggregation: Aggregation, memoryBytes: number, index = 0): AggregatingJob {
  switch (aggregation.kind) {
    case 'none':
      return { map: aggregation.shape === 'pair' ? emitPair('join') : (item, ctx) => ctx.emit(null, item) }
    case 'count':
      return folding(sum as Combine, memoryBytes, (fold) => (_item, ctx) => fold.add(null, 1, ctx))
    case 'reduce':
      return folding(aggregation.combine, memoryBytes, (fold) => (item, ctx) => fold.add(null, item, ctx))
    case 'reduceByKey':
      return folding(aggregation.combine, memoryBytes, (fold) => (item, ctx) => {
        const pair = asPair(item, 'reduceByKey')
        fold.add(pair[0] as Key, pair[1], ctx)
      })
    case 'groupByKey':
      return { map: emitPair('groupByKey'), reduce: (key, values, ctx) => ctx.emit(key, [...values]) }
    case 'distinct':
      return distinct()
    case 'keys':
      return { map: (item, ctx) => ctx.emit(asPair(item, 'join')[0] as Key, 0), combine: () => 0 }
    case 'take':
      return take(aggregation.count, index)
    case 'partition':
      return { map: emitPair('join') }
    case 'sortBy': {
      const sortKey = aggregation.isDescending ? reversed(aggregation.keyOf) : aggregation.keyOf
      return { map: (item, ctx) => ctx.emit(sortKey(item), item), partition: 'range' }
    }
    case 'top':
      return top(aggregation.count, aggregation.keyOf ?? ((item) => item as Key))
    case 'mapAsync':
      return mappingAsync(aggregation.call, aggregation.limits)
    case 'job':
      return aggregation.job
    case 'sample':
      return sampling(jobFor(aggregation.of, memoryBytes), aggregation.reducers, aggregation.keysPerMap)
  }
}

/** Whether its job's `map` calls code of the user's that may be async. */
export function mayWait(aggregation: Aggregation): boolean {
  const { kind } = aggregation.kind === 'sample' ? aggregation.of : aggregation
  return kind === 'job' || kind === 'mapAsync'
}

function mappingAsync(call: ItemFunction, limits: Limits): AggregatingJob {
  let calls: AsyncMap
  return {
    joinAttempt(attempt) {
      calls = new AsyncMap(call, limits, attempt)
    },
    map: (item, ctx) => calls.add(item, ctx),
    teardown: (ctx) => calls.finish(ctx),
    untilIdle: () => calls.untilIdle(),
  }
}

function emitPair(method: string): StepJob['map'] {
  return (item, ctx) => {
    const pair = asPair(item, method)
    ctx.emit(pair[0] as Key, pair[1])
  }
}

function folding(
  combine: Combine,
  memoryBytes: number,
  mapInto: (fold: HashFold) => StepJob['map'],
): StepJob {
  const fold = new HashFold(combine, memoryBytes)
  return { map: mapInto(fold), combine, teardown: (ctx) => fold.flush(ctx) }
}

/** Makes bytes that sort the other way round. Each is good only until the next is made. */
function reversed(keyOf: KeyOf): (item: unknown) => Buffer {
  const writer = new ByteWriter()
  return (item) => {
    writer.length = 0
    // Within an array a key marks its own end, and the 0 after it keeps any from being the start of another.
    encodeKey([keyOf(item)], writer)
    writer.writeByte(0)
    const { bytes, length } = writer
    for (let i = 0; i < length; i++) bytes[i] = ~bytes[i]
    return writer.written()
  }
}

/** Each map keeps only its own best, and one reduce takes the best of those. */
function top(count: number, keyOf: KeyOf): StepJob {
  const sortKey = reversed(keyOf)
  let best: { key: Buffer; item: unknown }[] = []
  let toBeat: Buffer | undefined
  function trim(): void {
    best = best.sort((a, b) => a.key.compare(b.key)).slice(0, count)
    toBeat = best.at(-1)?.key
  }
  return {
    map(item) {
      const key = sortKey(item)
      if (toBeat && key.compare(toBeat) >= 0) return
      if (best.push({ key: Buffer.from(key), item: recoded(item).copy }) >= 2 * count + SPARE_CANDIDATES)
        trim()
    },
    teardown(ctx) {
      trim()
      for (const { key, item } of best) ctx.emit(key, item)
    },
    reduce: first(count),
  }
}

/** Each map gives its own first items, keyed by their place in the dataset, and one reduce takes the first of those. */
function take(count: number, mapIndex: number): AggregatingJob {
  let given = 0
  return {
    map(item, ctx) {
      if (given < count) ctx.emit([mapIndex, given++], item)
    },
    hasEnough: () => given === count,
    reduce: first(count),
  }
}

function first(count: number): StepJob['reduce'] {
  let taken = 0
  return (_key, items, ctx) => {
    for (const item of items) {
      if (taken++ >= count) return
      ctx.emit(null, item)
    }
  }
}

/** Runs the maps of `job`, keeps a sample of the keys that they emit, and chooses boundaries from it. */
function sampling(job: StepJob, reducers: number, keysPerMap: number): StepJob {
  const reservoir = new Reservoir(job.groupBy)
  reservoir.reset(keysPerMap)
  const divert = (ctx: Context): Context =>
    Object.assign(Object.create(ctx), { emit: (key: Key) => reservoir.emit(key) })
  let mapCtx: Context | undefined
  return {
    setup: (ctx) => (ctx.phase === 'map' ? job.setup?.(divert(ctx)) : undefined),
    map(item, ctx) {
      mapCtx ??= divert(ctx)
      return job.map(item, mapCtx)
    },
    async teardown(ctx) {
      if (ctx.phase === 'map') await job.teardown?.(divert(ctx))
      const weight = reservoir.totalWeight / reservoir.keys.length
      for (const key of reservoir.keys) ctx.emit(null, { key, weight })
    },
    reduce(_key, sample, ctx) {
      for (const boundary of chooseBoundaries([...sample] as Sampled[], reducers, job))
        ctx.emit(null, boundary)
    },
  }
}
