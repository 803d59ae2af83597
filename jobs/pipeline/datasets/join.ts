// Chooses how to join. A join is an operation on one side's items, which looks up the other's: in a table that
// every task loads, if that side is small, or else in the part that has the task's own number.

import { among } from '../key-map.ts'
import {
  asKept,
  bytesOf,
  type Flow,
  flowOf,
  followedBy,
  isKeyed,
  type JoinCall,
  joinsOf,
  type Kept,
  type Operation,
  type Pairing,
} from '../step.ts'
import { keep, lazily, materialise, type Planning } from './origin.ts'

/** Objects take many times the room of their encoding. */
const BROADCAST_SHARE_OF_MEMORY = 1 / 8
/** A loop that joins its own result would otherwise do all its earlier joins again in each round. */
const MOST_JOINS_FUSED = 4

/**
 * The forms in which a dataset takes part in joins. Each is made once, for the first join that needs it, so a
 * loop shuffles the dataset only once.
 */
export interface Side {
  flow(site: string): Promise<Flow>
  partitioned(site: string): Promise<Kept>
  /** For a join that asks only whether a key is there. It is partitioned too, and has no hot keys. */
  keys(site: string): Promise<Kept>
}

export function sideOf(items: () => Promise<Flow>, planning: Planning): Side {
  const flow = lazily(async (site: string) => {
    const given = await items()
    if (joinsOf(given).length < MOST_JOINS_FUSED) return given
    return flowOf(await materialise('keep', site, given, planning, true))
  })
  const shuffledBy = (kind: 'partition' | 'keys'): Side['partitioned'] =>
    lazily(async (site: string) => {
      const given = await flow(site)
      if (isKeyed(given)) return materialise('keep', site, given, planning)
      const reducers = planning.partitions
      return keep({ name: kind, site, flow: given, aggregation: { kind }, reducers }, 'pair', true, planning)
    })
  return { flow, partitioned: shuffledBy('partition'), keys: shuffledBy('keys') }
}

export async function join(of: JoinCall, [left, right]: [Side, Side], planning: Planning): Promise<Flow> {
  const { kind, site } = of
  if (kind === 'fullJoin') return fullJoin(of, [left, right], planning)
  const lookedUp = (side: Side): Promise<Kept> =>
    kind === 'semiJoin' || kind === 'antiJoin' ? side.keys(site) : side.partitioned(site)
  const [leftFlow, rightFlow] = await Promise.all([left.flow(site), right.flow(site)])
  const isLeftSmaller = kind === 'join' && bytesOf(leftFlow) < bytesOf(rightFlow)
  const [small, largeFlow] = isLeftSmaller ? [left, rightFlow] : [right, leftFlow]
  if (!isKeyed(largeFlow)) {
    // Its true size shows only once its operations have run.
    const other = await lookedUp(small)
    const pairing = isLeftSmaller ? 'flipped' : kind
    if (bytesOf(flowOf(other)) <= planning.memoryBytes * BROADCAST_SHARE_OF_MEMORY)
      return followedBy(largeFlow, [{ kind: 'broadcast', pairing, other, of }])
  }
  const streamed = isKeyed(leftFlow) ? leftFlow : left.partitioned(site).then(flowOf)
  return mergeJoin(of, kind, await Promise.all([streamed, lookedUp(right)]), planning)
}

/** Neither side is broadcast, since no one task could then tell that a pair of that side has no match. */
async function fullJoin(of: JoinCall, sides: [Side, Side], planning: Planning): Promise<Flow> {
  const [left, right] = await Promise.all(sides.map((side) => side.partitioned(of.site)))
  const flows = await Promise.all([
    mergeJoin(of, 'leftJoin', [flowOf(left), right], planning),
    mergeJoin(of, 'rightOnly', [flowOf(right), left], planning),
  ])
  return flows.flat()
}

/** A hot key's items stay spread over the parts, and the other side's items for it are broadcast. */
async function mergeJoin(
  of: JoinCall,
  pairing: Pairing,
  [streamed, other]: [Flow, Kept],
  planning: Planning,
): Promise<Flow> {
  const merge: Operation = { kind: 'merge', pairing, other, of }
  const hotInStreamed = asKept(streamed)?.hotKeys ?? []
  const isHotInStreamed = among(hotInStreamed)
  const hotInOther = other.hotKeys.filter((key) => !isHotInStreamed(key))
  if (hotInStreamed.length + hotInOther.length === 0) return followedBy(streamed, [merge])

  async function joinHot(hotKeys: unknown[], pairing: Pairing, spread: Flow, matches: Flow): Promise<Flow> {
    if (hotKeys.length === 0) return []
    const hot: Operation = { kind: 'hot keys', hotKeys }
    const other = await materialise('broadcast', of.site, followedBy(matches, [hot]), planning, true)
    return followedBy(spread, [hot, { kind: 'broadcast', pairing, other, of }])
  }
  // The streamed side is read more than once, and its functions should be called only once.
  const whole = flowOf(await materialise('keep', of.site, streamed, planning))
  const flows = await Promise.all([
    followedBy(whole, [{ kind: 'other keys', hotKeys: [...hotInStreamed, ...hotInOther] }, merge]),
    joinHot(hotInStreamed, pairing, whole, flowOf(other)),
    // A key that is hot in the other side has matches, so `rightOnly` gives nothing for it.
    pairing === 'rightOnly' ? [] : joinHot(hotInOther, 'flipped', flowOf(other), whole),
  ])
  return flows.flat()
}
