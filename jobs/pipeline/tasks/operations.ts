// Runs the operations that take one item at a time. Neighbours call each other directly, within one task.

import type { Context } from '../../api/index.ts'
import { kindOf, show } from '../../codec/index.ts'
import type { CheckedJob } from '../../engine/definition.ts'
import { Refusal } from '../../engine/faults.ts'
import { among } from '../key-map.ts'
import {
  type Branch,
  type ItemFunction,
  isJoin,
  type JoinOperation,
  type Operation,
  type Pairing,
  type SampleOperation,
} from '../step.ts'
import { cloneOf } from './clone.ts'
import { drawing, placeOf } from './draws.ts'

export const NO_WAITING = 'for work that waits, use mapAsync'

export type Push = (item: unknown) => void
export type Lookup = (key: unknown) => readonly unknown[]

/** The other sides of a map task's joins. */
interface OtherSides {
  lookupFor(join: JoinOperation): Lookup
}

/** What the operations need that only a map task can run. */
interface MapAccess extends OtherSides {
  drawFor(sample: SampleOperation): () => number
}

/**
 * One `map` that takes a record through a branch's operations and into the `map` of the step's job.
 * `mayWait` says that the job's `map` may be async. `part` is the task's number in the branch.
 */
export function fuse(
  { input, operations }: Branch,
  part: number,
  job: Pick<CheckedJob, 'map'>,
  mayWait: boolean,
  taskCtx: Context,
  others: OtherSides,
): CheckedJob['map'] {
  if (operations.length === 0 && !mayWait) return job.map
  // Which side of a join is streamed depends on their sizes, so no item has a file after one.
  const firstJoin = operations.findIndex(isJoin)
  const withFile = input.kind !== 'read' ? 0 : firstJoin < 0 ? Infinity : firstJoin
  const fileless = withoutFile(taskCtx)
  const ctx = withFile > operations.length ? taskCtx : fileless
  const access: MapAccess = {
    lookupFor: (join) => others.lookupFor(join),
    drawFor: ({ seed }) => drawing(seed, placeOf(input, part, taskCtx)),
  }
  const into = (last: Push): Push =>
    chain(
      operations.slice(0, withFile),
      chain(operations.slice(withFile), last, fileless, access),
      taskCtx,
      access,
    )
  if (!mayWait) return into((item) => job.map(item as never, taskCtx))
  if (operations.length === 0) return (record) => job.map(record, ctx)

  // The operations cannot wait, so all that they make of a record is gathered first.
  const items: unknown[] = []
  const push = into((item) => items.push(item))
  const mapFrom = (first: number): ReturnType<CheckedJob['map']> => {
    for (let at = first; at < items.length; at++) {
      const result = job.map(items[at] as never, ctx)
      if (result instanceof Promise) return result.then(() => mapFrom(at + 1))
      if (at === items.length - 1) return result
    }
    return undefined
  }
  return (record) => {
    items.length = 0
    push(record)
    return mapFrom(0)
  }
}

/** `access` is needed only if there is a join or a sample among the operations. */
export function chain(operations: Operation[], last: Push, ctx: Context, access?: MapAccess): Push {
  return operations.reduceRight((next: Push, operation) => {
    if (isJoin(operation)) return joining(operation.pairing, (access as MapAccess).lookupFor(operation), next)
    if ('call' in operation) return CALLERS[operation.kind](operation.call, ctx, next)
    if (operation.kind === 'sample')
      return sampling(operation.fraction, (access as MapAccess).drawFor(operation), next)
    return withKeys(operation.hotKeys, operation.kind === 'hot keys', next)
  }, last)
}

/** The user's `ctx` for items that come from no one file. The engine's own still says where a record lay. */
export function withoutFile(ctx: Context): Context {
  const refusing = (name: string): PropertyDescriptor => ({
    get() {
      throw new Refusal(
        `ctx.${name} has no value here: after a shuffle, a cache, a join or p.from, an item comes from no one file. ` +
          `Read it straight after p.read, and carry it in the item: .map((record, ctx) => [ctx.${name}, record])`,
      )
    },
  })
  return Object.defineProperties({ ...ctx }, { file: refusing('file'), offset: refusing('offset') })
}

export function asPair(item: unknown, method: string): readonly [key: unknown, value: unknown] {
  if (Array.isArray(item) && item.length === 2) return item as [unknown, unknown]
  throw new TypeError(`${method} needs pairs of [key, value], but was given ${show(item)}`)
}

const CALLERS = {
  map: (convert, ctx, next) => (item) => next(settled(convert(item, ctx), 'map')),
  mapValues: (convert, ctx, next) => (item) => {
    const pair = asPair(item, 'mapValues')
    next([pair[0], settled(convert(pair[1], ctx), 'mapValues')])
  },
  filter: (keeps, ctx, next) => (item) => {
    if (settled(keeps(item, ctx), 'filter')) next(item)
  },
  flatMap: (expand, ctx, next) => (item) => {
    const items = expand(item, ctx)
    if (Array.isArray(items)) for (let i = 0; i < items.length; i++) next(items[i])
    else for (const each of asIterable(items)) next(each)
  },
} satisfies Record<string, (call: ItemFunction, ctx: Context, next: Push) => Push>

function sampling(fraction: number, draw: () => number, next: Push): Push {
  return (item) => {
    if (draw() < fraction) next(item)
  }
}

function joining(pairing: Pairing, matchesOf: Lookup, next: Push): Push {
  if (pairing === 'join' || pairing === 'leftJoin' || pairing === 'flipped')
    return pairUp(pairing, matchesOf, next)
  const wantsMatch = pairing === 'semiJoin'
  return (item) => {
    const pair = asPair(item, 'join')
    const hasMatch = matchesOf(pair[0]).length > 0
    if (hasMatch === wantsMatch) next([pair[0], pairing === 'rightOnly' ? [undefined, pair[1]] : pair[1]])
  }
}

/** No two items share an object, since the functions that follow may change what they are given. */
function pairUp(pairing: Pairing, matchesOf: Lookup, next: Push): Push {
  return (item) => {
    const pair = asPair(item, 'join')
    const matches = matchesOf(pair[0])
    for (let at = 0; at < matches.length; at++) {
      const [key, value] = at < matches.length - 1 ? cloneOf(pair) : pair
      const match = cloneOf(matches[at])
      next([key, pairing === 'flipped' ? [match, value] : [value, match]])
    }
    if (matches.length === 0 && pairing === 'leftJoin') next([pair[0], [pair[1], undefined]])
  }
}

function withKeys(hotKeys: unknown[], wantsHot: boolean, next: Push): Push {
  const isHot = among(hotKeys)
  return (item) => {
    if (isHot(asPair(item, 'join')[0]) === wantsHot) next(item)
  }
}

/** A string is iterable too, but its letters are hardly ever what was meant. */
function asIterable(items: unknown): Iterable<unknown> {
  if (typeof items === 'object' && items && Symbol.iterator in items) return items as Iterable<unknown>
  throw new TypeError(`flatMap's function must give an array or a generator, not ${kindOf(items)}`)
}

function settled(result: unknown, method: string): unknown {
  if (result instanceof Promise) throw new Refusal(`${method}'s function gave a promise; ${NO_WAITING}`)
  return result
}
