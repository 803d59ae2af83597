// Chooses how to join. A join is an operation on one side's items, which looks up the other's: in a table that
// every task loads, if that side is small, or else in the part that has the task's own number.

import { among } from '../key-map.ts'
import {
  asKept,
  bytesOf,
  type Computation,
  type Flow,
  flowOf,
  followedBy,
  isJoin,
  isKeyed,
  type Kept,
  type Operation,
  type Pairing,
} from '../step.ts'
import { keep, lazily, materialise, type Planning } from './origin.ts'

/** Objects take many times the room of their encoding. */
const BROADCAST_SHARE_OF_MEMORY = 1 / 8
/** A loop that joins its own result would otherwise do all its earlier joins again in each round. */
const MOST_JOINS_FUSED = 4

export type JoinKind = Exclude<Pairing, 'flipped'>

/**
 * The forms in which a dataset takes part in joins. Each is made once, for the first join that needs it, so a
 * loop shuffles the dataset only once.
 */
export interface Side {
  flow(site: string): Promise<Flow>
  partitioned(site: string): Promise<Kept>
}

export function sideOf(items: () => Promise<Flow>, planning: Planning): Side {
  const flow = lazily(async (site: string) => {
    const given = await items()
    const joins = given.flatMap(({ operations }) => operations).filter(isJoin)
    if (joins.length < MOST_JOINS_FUSED) return given
    return flowOf(await materialise('keep', site, given, planning, true))
  })
  const partitioned = lazily(async (site: string) => {
    const given = await flow(site)
    if (isKeyed(given)) return materialise('keep', site, given, planning)
    const partition: Computation = {
      name: 'partition',
      site,
      flow: given,
      aggregation: { kind: 'partition' },
      reducers: planning.partitions,
    }
    return keep(partition, 'pair', true, planning)
  })
  return { flow, partitioned }
}

export async function join(
  kind: JoinKind,
  site: string,
  [left, right]: [Side, Side],
  planning: Planning,
): Promise<Flow> {
  const [leftFlow, rightFlow] = await Promise.all([left.flow(site), right.flow(site)])
  const isLeftSmaller = kind === 'join' && bytesOf(leftFlow) < bytesOf(rightFlow)
  const [small, largeFlow] = isLeftSmaller ? [left, rightFlow] : [right, leftFlow]
  if (!isKeyed(largeFlow)) {
    // Its true size shows only once its operations have run.
    const other = await small.partitioned(site)
    if (bytesOf(flowOf(other)) <= planning.memoryBytes * BROADCAST_SHARE_OF_MEMORY)
      return followedBy(largeFlow, [{ kind: 'broadcast', pairing: isLeftSmaller ? 'flipped' : kind, other }])
  }
  const streamed = isKeyed(leftFlow) ? leftFlow : left.partitioned(site).then(flowOf)
  return mergeJoin(kind, site, await Promise.all([streamed, right.partitioned(site)]), planning)
}

/** A hot key's items stay spread over the parts, and the other side's items for it are broadcast. */
async function mergeJoin(
  kind: JoinKind,
  site: string,
  [left, right]: [Flow, Kept],
  planning: Planning,
): Promise<Flow> {
  const merge: Operation = { kind: 'merge', pairing: kind, other: right }
  const hotOnLeft = asKept(left)?.hotKeys ?? []
  const isHotOnLeft = among(hotOnLeft)
  const hotOnRight = right.hotKeys.filter((key) => !isHotOnLeft(key))
  if (hotOnLeft.length + hotOnRight.length === 0) return followedBy(left, [merge])

  async function joinHot(hotKeys: unknown[], pairing: Pairing, spread: Flow, matches: Flow): Promise<Flow> {
    if (hotKeys.length === 0) return []
    const hot: Operation = { kind: 'hot keys', hotKeys }
    const other = await materialise('broadcast', site, followedBy(matches, [hot]), planning, true)
    return followedBy(spread, [hot, { kind: 'broadcast', pairing, other }])
  }
  // The left side is read more than once, and its functions should be called only once.
  const whole = flowOf(await materialise('keep', site, left, planning))
  const flows = await Promise.all([
    followedBy(whole, [{ kind: 'other keys', hotKeys: [...hotOnLeft, ...hotOnRight] }, merge]),
    joinHot(hotOnLeft, kind, whole, flowOf(right)),
    joinHot(hotOnRight, 'flipped', flowOf(right), whole),
  ])
  return flows.flat()
}
