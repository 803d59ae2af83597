// Tables that were written in the order of a key, as ids are given out, need no exchange to be joined by it. Each task
// takes some row groups of one side, and those of the other whose bounds overlap theirs.

import type { Join, Relation, Side } from '../../plan/relation.ts'
import { shareOf } from '../../tables/row-groups.ts'
import { packed, sum, type Zone } from '../../tables/table.ts'
import { bytesOf, type Flow, type ReadFeed } from '../flow.ts'
import { EXCHANGE_COST, type Sizes } from '../sizes.ts'
import type { Sides } from './join-partitions.ts'

/** A row group on a border is read by two tasks. Past this, the tables are not in order. */
const MOST_READS_A_ROW = 1.5

/** Sides whose tasks pair off, if the tables allow it. A row of `lookup` may be read by several tasks, or by none. */
export async function byZones(
  join: Join,
  lookup: Side,
  sides: Sides,
  sizes: Sizes,
): Promise<Sides | undefined> {
  // A mark depends on rows that do not match, and bounds say nothing of nulls.
  if (join.marker || sides.some((flow) => bytesOf(flow) <= sizes.smallBytes)) return undefined
  const streamed = (1 - lookup) as Side
  for (const { of: key, matchesNull } of join.keys) {
    const [own, other] = [streamed, lookup].map((side) =>
      zonesOf(join.sides[side], sides[side], key[side].sql),
    )
    if (matchesNull || !own || !other) continue
    const shares = paired([await own(), await other()], [sides[streamed], sides[lookup]], sizes)
    if (!shares) continue
    const [first, second] = [reading(sides[streamed], shares[0]), reading(sides[lookup], shares[1])]
    return streamed === 0 ? [first, second] : [second, first]
  }
  return undefined
}

/** The way to the zones of a key that is a file's column, as it was read. */
function zonesOf(relation: Relation, flow: Flow, key: string): (() => Promise<Zone[]>) | undefined {
  if (!flow.isRereadable) return undefined
  switch (relation.kind) {
    case 'scan':
      return (flow.fragments[0].feeds[0] as ReadFeed).zones?.get(key)
    case 'compute':
      return zonesOf(relation.input, flow, relation.values.find(([name]) => name === key)?.[1].sql ?? key)
    case 'filter':
    case 'shared':
      return zonesOf(relation.input, flow, key)
    default:
      return undefined
  }
}

/** Each side's zones for each task, unless an exchange would do better. The first side's are dealt out once. */
function paired([own, other]: Zone[][], flows: Sides, sizes: Sizes): Zone[][][] | undefined {
  const rowsIn = (zones: Zone[]): number => sum(zones.map(({ group }) => group.to - group.from))
  const [ownWidth, otherWidth] = flows.map((flow) => bytesOf(flow) / flow.rows)
  const totalBytes = sum(flows.map(bytesOf))
  const tasks = sizes.partitions(totalBytes)
  const inOrder = own.toSorted((a, b) => (a.least < b.least ? -1 : Number(a.least > b.least)))
  const shares = packed(inOrder, (zone) => rowsIn([zone]), rowsIn(own) / tasks)
  if (shares.length === 1) return undefined
  const matches: Zone[][] = []
  let spareRows = MOST_READS_A_ROW * rowsIn(other)
  for (const share of shares) {
    const [{ least }] = share
    const { most } = share.reduce((highest, zone) => (zone.most > highest.most ? zone : highest))
    const overlapping = other.filter((zone) => zone.most >= least && zone.least <= most)
    spareRows -= rowsIn(overlapping)
    const bytes = rowsIn(share) * ownWidth + rowsIn(overlapping) * otherWidth
    if (spareRows < 0 || bytes > (EXCHANGE_COST * totalBytes) / tasks) return undefined
    matches.push(overlapping)
  }
  return [shares, matches]
}

function reading(flow: Flow, zones: Zone[][]): Flow {
  const [fragment] = flow.fragments
  const shares = zones.map((some) => shareOf(some.map(({ group }) => group)))
  return {
    ...flow,
    fragments: [{ ...fragment, feeds: [{ ...fragment.feeds[0], shares }], tasks: shares.length }],
  }
}
