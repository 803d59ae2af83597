// Partitions the two sides of a join alike. A key that would swamp one task is spread: its rows on that side are
// dealt out to all tasks, and each task is given all its rows on the other.

import type { Join, Side } from '../../plan/relation.ts'
import { type Exchange, hashOf, type Route } from '../exchange.ts'
import { apply, broadcastBytesOf, bytesOf, concat, type Flow, parsesText, tasksOf } from '../flow.ts'

/** Each task looks at its first rows only, since a wrong guess costs time and never a row. */
const SAMPLED_ROWS = 50_000
const KEYS_A_TASK = 8
/** A key is hot if it has this much of one partition's fair share. */
const HOT_SHARE = 0.5

const ROW = '"#row"'

export type Sides = [Flow, Flow]

export interface Keys {
  pairs: [left: string, right: string][]
  /** As for `x IN (…)`, whose answer for any row depends on whether the right side has a null, or any row at all. */
  needsNulls: boolean
}

export function partitionKeys({ keys, marker, conditions }: Join): Keys {
  const pairsOf = (some: Join['keys']): Keys['pairs'] =>
    some.map(({ of: [left, right] }) => [left.sql, right.sql])
  if (!marker) return { pairs: pairsOf(keys), needsNulls: false }
  // A mark is null, and not false, if some row might match. Only these keys rule a row out even when they are null.
  const decisive = keys.filter(({ matchesNull }) => matchesNull)
  if (decisive.length > 0) return { pairs: pairsOf(decisive), needsNulls: false }
  return { pairs: keys.length === 1 && conditions.length === 0 ? pairsOf(keys) : [], needsNulls: true }
}

export function largerOf([left, right]: Sides): Side {
  return bytesOf(left) >= bytesOf(right) ? 0 : 1
}

/** If this side is partitioned by keys of the join: those of the other side, by which its rows would meet it. */
export function keysToMeet({ partitioning }: Flow, side: Side, keys: Keys): string[] | undefined {
  if (!partitioning || keys.needsNulls) return undefined
  const theirs = partitioning.flatMap(
    (ways) => keys.pairs.find((pair) => ways.includes(pair[side]))?.[1 - side] ?? [],
  )
  return theirs.length === partitioning.length ? theirs : undefined
}

/** Gives nothing if the join has no key to go by. */
export async function byKeys(
  join: Join,
  keys: Keys,
  sides: Sides,
  exchange: Exchange,
): Promise<Sides | undefined> {
  const pairs = await ofOneType(keys.pairs, sides, exchange)
  if (pairs.length === 0) return undefined
  const larger = largerOf(sides)
  const smaller = (1 - larger) as Side
  const theirs = keysToMeet(sides[larger], larger, { ...keys, pairs })
  if (theirs) {
    const sent = await exchange.byHash(sides[smaller], theirs, tasksOf(sides[larger]))
    return larger === 0 ? [sides[0], sent] : [sent, sides[1]]
  }
  const partitionsOf = ([left, right]: Sides): number =>
    exchange.sizes.partitions(bytesOf(left) + bytesOf(right))
  if (partitionsOf(sides) === 1) return [await exchange.gather(sides[0]), await exchange.gather(sides[1])]

  const hashes = ([0, 1] as const).map((side) => hashOf(pairs.map((pair) => pair[side])))
  const flows: Sides = [await exchange.asMaps(sides[0]), await exchange.asMaps(sides[1])]
  // A side can be spread if the other's rows may be copied.
  const spreadable = [larger, smaller].filter((side) => join.lookups.includes((1 - side) as Side))
  for (const side of spreadable)
    if (isCostlyToSample(flows[side], exchange)) flows[side] = await exchange.kept(flows[side])
  const tasks = partitionsOf(flows)
  const hot = await hotHashes(flows, hashes, spreadable, tasks, exchange)

  const partitioned = (side: Side): Promise<Flow> => {
    const own = pairs.map((pair) => pair[side])
    const spread = isAmong(hashes[side], hot[side])
    const copied = isAmong(hashes[side], hot[1 - side])
    if (keys.needsNulls && side === 1) copied.push(`${ROW} = 1`, `(${own[0]}) IS NULL`)
    if (spread.length + copied.length === 0) return exchange.byHash(flows[side], own, tasks)
    const numbered = apply(flows[side], {
      sql: (rows) => `SELECT *, row_number() OVER () AS ${ROW} FROM ${rows}`,
    })
    return exchange.shuffle(numbered, tasks, routeOf(hashes[side], tasks, spread, copied))
  }
  return [await partitioned(0), await partitioned(1)]
}

/** One condition, or none if no row could meet it. */
function isAmong(hash: string, hashes: string[]): string[] {
  return hashes.length > 0 ? [`${hash} IN (${hashes.map((each) => `${each}::UBIGINT`).join(', ')})`] : []
}

/** By hash, but a row that meets a condition of `spread` goes to any task, and of `copied` to all. */
function routeOf(hash: string, tasks: number, spread: string[], copied: string[]): Route {
  const route =
    spread.length > 0
      ? {
          words: 'partition by hash, spreading hot keys',
          sql: `CASE WHEN ${spread.join(' OR ')} THEN ${ROW}::UBIGINT ELSE ${hash} END % ${tasks}`,
        }
      : { words: 'partition by hash', sql: `${hash} % ${tasks}` }
  if (copied.length === 0) return route
  return {
    words: `${route.words}, copying some keys to all`,
    sql: `CASE WHEN ${copied.join(' OR ')} THEN range(${tasks}) ELSE [(${route.sql})::BIGINT] END`,
    isList: true,
  }
}

/** Even for its first rows, each task of such a flow parses all its text or builds a large hash table. So it is kept, and does that once. */
function isCostlyToSample(flow: Flow, { sizes }: Exchange): boolean {
  return parsesText(flow) || broadcastBytesOf(flow) > sizes.smallBytes
}

/** Equal values of two types hash differently. DuckDB's plan casts both sides of a key to one, but nothing is staked on that. */
async function ofOneType(pairs: Keys['pairs'], sides: Sides, exchange: Exchange): Promise<Keys['pairs']> {
  const left = await exchange.describe(
    sides[0],
    pairs.map(([key]) => key),
  )
  const right = await exchange.describe(
    sides[1],
    pairs.map(([, key]) => key),
  )
  return pairs.filter((_, at) => String(left[at].type) === String(right[at].type))
}

/** For each side, the hashes of its hot keys. One that is hot on both is given for the first of `sampled`. */
async function hotHashes(
  flows: Sides,
  hashes: string[],
  sampled: Side[],
  tasks: number,
  exchange: Exchange,
): Promise<string[][]> {
  const hot: string[][] = [[], []]
  if (sampled.length === 0) return hot
  const samples = sampled.map((side) =>
    apply(flows[side], {
      words: 'look for hot keys',
      // The row without a hash has the size of a task's sample.
      sql: (rows) =>
        `SELECT ${side}, hashed::VARCHAR, count(*)::DOUBLE AS "count" FROM (SELECT ${hashes[side]} AS hashed FROM ${rows} LIMIT ${SAMPLED_ROWS})
         GROUP BY ROLLUP (hashed) ORDER BY "count" DESC, hashed NULLS FIRST LIMIT ${KEYS_A_TASK + 1}`,
    }),
  )
  const counts = await exchange.collect<[Side, string | null, number]>(concat(samples))
  for (const side of sampled) {
    const totals = new Map<string | null, number>()
    for (const [of, hash, count] of counts) if (of === side) totals.set(hash, (totals.get(hash) ?? 0) + count)
    const hotCount = Math.max((HOT_SHARE * (totals.get(null) ?? 0)) / tasks, 2)
    for (const [hash, count] of totals)
      if (hash !== null && count >= hotCount && !hot[1 - side].includes(hash)) hot[side].push(hash)
  }
  return hot
}
