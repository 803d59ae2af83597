// Rows that match must meet. In order of cost:
//
//   1. The sides are partitioned alike already, and are joined in place.
//   2. Both are files in the order of a key, and each task reads a range of it.
//   3. One side is small, and every task of the other is given all of it.
//   4. Both are partitioned by the keys, or only one if the other is already.

import { allOf, columnsIn, type Expression, type Join, type Side } from '../../plan/relation.ts'
import { selectList } from '../../text.ts'
import { asBytes, collatedKeys } from '../collations.ts'
import type { Rule } from '../cutter.ts'
import type { Exchange } from '../exchange.ts'
import {
  bytesOf,
  type Flow,
  type Fragment,
  inOneTask,
  isReduce,
  merged,
  type ReadFeed,
  tasksOf,
} from '../flow.ts'
import { byKeys, type Keys, keysToMeet, largerOf, partitionKeys, type Sides } from './join-partitions.ts'
import { byZones } from './join-zones.ts'

/** A side in more pieces is copied first, since the master must describe each piece to every task that reads it. */
const MOST_REREAD_PIECES = 64
/** A side that may be this many times as large as the other is partitioned without a look at its size. */
const MOST_MEASURED_RATIO = 4

export const join: Rule<'join'> = async (relation, wanted, cutter) => {
  const needed = [...wanted, ...columnsIn([...relation.keys.flatMap(({ of }) => of), ...relation.conditions])]
  const sides: Sides = [
    await cutter.cut(relation.sides[0], needed),
    await cutter.cut(relation.sides[1], needed),
  ]
  const collated = new Set<string>()
  for (const [side, flow] of sides.entries()) {
    const own = relation.keys.map(({ of }) => of[side].sql)
    for (const { name } of await collatedKeys(flow, own, cutter)) collated.add(name)
  }
  const plain = (key: Expression): Expression =>
    collated.has(key.sql) ? { ...key, sql: asBytes(key.sql) } : key
  const keys = relation.keys.map(({ of: [left, right], matchesNull }): Join['keys'][number] => ({
    of: [plain(left), plain(right)],
    matchesNull,
  }))
  return new JoinCut({ ...relation, keys }, wanted, sides, cutter.exchange).choose()
}

class JoinCut {
  private readonly measured = new Set<Side>()

  constructor(
    private readonly join: Join,
    private readonly wanted: string[],
    private readonly sides: Sides,
    private readonly exchange: Exchange,
  ) {}

  async choose(): Promise<Flow> {
    const { join, sides, exchange } = this
    const keys = partitionKeys(join)
    if (this.isAligned(keys)) return this.inPlace(sides, 'in place')

    const bySize = join.lookups.toSorted((a, b) => bytesOf(sides[a]) - bytesOf(sides[b]))
    const zoned = bySize.length > 0 && (await byZones(join, bySize[0], sides, exchange.sizes))
    if (zoned) return this.inPlace(zoned, 'by ranges of the files')
    // A reduce gets rows only through the shuffle, where a broadcast sends each of them to every task, and not to one.
    const larger = largerOf(sides)
    const isSentOnce = isReduce(sides[larger]) && keysToMeet(sides[larger], larger, keys) !== undefined
    for (const side of isSentOnce ? [] : bySize) {
      if (this.isWorthMeasuring(side, side === bySize[0])) await this.measure(side)
      if (this.isAligned(keys)) return this.inPlace(sides, 'in place')
      if (this.isSmall(side)) return this.broadcast(side)
    }
    const partitioned = await byKeys(join, keys, sides, exchange)
    if (partitioned) return this.inPlace(partitioned, 'partitioned')
    if (bySize.length > 0) return this.broadcast(bySize[0])
    return this.inPlace([await exchange.gather(sides[0]), await exchange.gather(sides[1])], 'in one task')
  }

  /** Whether the tasks of the two sides pair off. */
  private isAligned(keys: Keys): boolean {
    const [left, right] = this.sides
    if (tasksOf(left) !== tasksOf(right)) return false
    if (tasksOf(left) === 1) return true
    const [ours, theirs] = [left.partitioning, right.partitioning]
    if (!ours || ours.length !== theirs?.length || keys.needsNulls) return false
    return ours.every((ways, at) =>
      keys.pairs.some(([one, other]) => ways.includes(one) && theirs[at].includes(other)),
    )
  }

  private isSmall(side: Side): boolean {
    return this.exchange.sizes.isWorthBroadcasting(this.sides[side], this.sides[1 - side])
  }

  /** Measuring costs a copy of the side, and may spare an exchange of the other. */
  private isWorthMeasuring(side: Side, isSmaller: boolean): boolean {
    const [own, other] = [this.sides[side], this.sides[1 - side]]
    if (this.isSmall(side)) return !this.isReadByEach(side)
    // Reduces are kept anyway before their rows move again.
    return (
      isReduce(own) || (isSmaller && own.mayBeFewer && bytesOf(own) <= MOST_MEASURED_RATIO * bytesOf(other))
    )
  }

  /** Its size is no mere guess, and tasks can read it for themselves. */
  private isReadByEach(side: Side): boolean {
    const { isRereadable, fragments } = this.sides[side]
    const shares = isRereadable
      ? fragments.flatMap(({ feeds }) => (feeds as ReadFeed[]).flatMap((feed) => feed.shares))
      : []
    return isRereadable && shares.flatMap(({ pieces }) => pieces).length <= MOST_REREAD_PIECES
  }

  private async measure(side: Side): Promise<void> {
    if (this.measured.has(side)) return
    this.measured.add(side)
    this.sides[side] = await this.exchange.kept(this.sides[side])
  }

  private async broadcast(side: Side): Promise<Flow> {
    const { sides, exchange } = this
    if (!this.isReadByEach(side)) await this.measure(side)
    // A reduce is sent a copy of its own, where maps all read one.
    const streamed = this.isSmall(side) ? sides[1 - side] : await exchange.asMaps(sides[1 - side])
    const whole = inOneTask(sides[side])
    const [copy] = (isReduce(streamed) ? await exchange.shuffle(whole, tasksOf(streamed), 'all') : whole)
      .fragments
    const how = this.isSmall(side) ? 'broadcast' : 'broadcast, having no key to partition by'
    const fragments = streamed.fragments.map((own) =>
      this.joined([own, { ...copy, broadcastBytes: bytesOf(sides[side]) }], how, side === 0),
    )
    return { ...this.resultOf(sides), fragments, partitioning: streamed.partitioning }
  }

  private async inPlace(sides: Sides, how: string): Promise<Flow> {
    const intact = this.join.intact.map((side) => sides[side].partitioning)
    const [first] = intact
    const partitioning = sides.every((side) => side.partitioning)
      ? first?.map((_, at) => intact.flatMap((keys) => keys?.[at] ?? []))
      : undefined
    return {
      ...this.resultOf(sides),
      fragments: [this.joined(await this.exchange.alike(sides), how)],
      partitioning,
    }
  }

  private joined(fragments: Fragment[], how: string, isSwapped = false): Fragment {
    const { operator, keys, conditions, marker } = this.join
    const values = this.wanted.map((name) => (name === marker ? `__mark_join_marker AS ${name}` : name))
    const equalities = keys.map(({ of: [left, right], matchesNull }) => ({
      sql: `(${left.sql}) ${matchesNull ? 'IS NOT DISTINCT FROM' : '='} (${right.sql})`,
    }))
    const on = keys.length + conditions.length > 0 ? ` ON ${allOf([...equalities, ...conditions])}` : ''
    const name = operator.replace(/JOIN BY \(TYPE (\w+)\)/, '$1 JOIN').toLowerCase()
    return merged(fragments, `${name} (${how})`, (inputs) => {
      const [left, right] = isSwapped ? inputs.toReversed() : inputs
      return `SELECT ${selectList(values)} FROM ${left} AS l ${operator} ${right} AS r${on}`
    })
  }

  /** Most joins follow a foreign key, and so give about the rows of their larger side. */
  private resultOf([left, right]: Sides): Omit<Flow, 'fragments'> {
    return {
      columns: this.wanted,
      rows: Math.max(left.rows, right.rows),
      valueBytes: Math.max(left.valueBytes, right.valueBytes),
      mayBeFewer: true,
      isRereadable: false,
    }
  }
}
