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

interface Zoned {
  zones: Zone[]
  rowBytes: number
}

/** What one task reads. Each streamed zone is in one share. */
interface TaskShare {
  streamed: Zone[]
  lookup: Zone[]
}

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
    const width = (side: Side): number => bytesOf(sides[side]) / sides[side].rows
    const shares = paired(
      { zones: await own(), rowBytes: width(streamed) },
      { zones: await other(), rowBytes: width(lookup) },
      sizes,
    )
    if (!shares) continue
    const flowOf = (side: Side): Flow =>
      reading(
        sides[side],
        shares.map((share) => (side === lookup ? share.lookup : share.streamed)),
      )
    return [flowOf(0), flowOf(1)]
  }
  return undefined
}

/** If the key is a column of Parquet files, unchanged: a function that reads its bounds from their footers. */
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

/** What each task reads, unless an exchange would do better. */
function paired(streamed: Zoned, lookup: Zoned, sizes: Sizes): TaskShare[] | undefined {
  const rowsIn = (zones: Zone[]): number => sum(zones.map(({ group }) => group.to - group.from))
  const bytesIn = (share: TaskShare): number =>
    rowsIn(share.streamed) * streamed.rowBytes + rowsIn(share.lookup) * lookup.rowBytes
  const totalBytes = bytesIn({ streamed: streamed.zones, lookup: lookup.zones })
  const tasks = sizes.partitions(totalBytes)
  const inOrder = streamed.zones.toSorted((a, b) => (a.least < b.least ? -1 : Number(a.least > b.least)))
  const shares: TaskShare[] = []
  let spareRows = MOST_READS_A_ROW * rowsIn(lookup.zones)
  for (const own of packed(inOrder, (zone) => rowsIn([zone]), rowsIn(inOrder) / tasks)) {
    const [{ least }] = own
    const { most } = own.reduce((highest, zone) => (zone.most > highest.most ? zone : highest))
    const share = {
      streamed: own,
      lookup: lookup.zones.filter((zone) => zone.most >= least && zone.least <= most),
    }
    spareRows -= rowsIn(share.lookup)
    if (spareRows < 0 || bytesIn(share) > (EXCHANGE_COST * totalBytes) / tasks) return undefined
    shares.push(share)
  }
  return shares.length > 1 ? shares : undefined
}

function reading(flow: Flow, zones: Zone[][]): Flow {
  const [fragment] = flow.fragments
  const shares = zones.map((some) => shareOf(some.map(({ group }) => group)))
  return {
    ...flow,
    fragments: [{ ...fragment, feeds: [{ ...fragment.feeds[0], shares }], tasks: shares.length }],
  }
}
