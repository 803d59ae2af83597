// Partitions the two sides of a join alike. A key that would swamp one task is spread: its rows on the larger side are
// dealt out to all tasks, and each task is given all its rows on the other.

import type { Join, Side } from '../../plan/relation.ts'
import { type Exchange, hashOf, type Route } from '../exchange.ts'
import { apply, bytesOf, type Flow, tasksOf } from '../flow.ts'

/** Each task looks at its first rows only, since a wrong guess costs time and never a row. */
const SAMPLED_ROWS = 50_000
const KEYS_A_TASK = 8
/** A key is hot if it has this much of one partition's fair share. */
const HOT_SHARE = 0.5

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

/** Gives nothing if the join has no key to go by. */
export async function byKeys(
  join: Join,
  keys: Keys,
  sides: Sides,
  exchange: Exchange,
): Promise<Sides | undefined> {
  const pairs = await ofOneType(keys.pairs, sides, exchange)
  if (pairs.length === 0) return undefined
  const larger: Side = bytesOf(sides[0]) >= bytesOf(sides[1]) ? 0 : 1
  const smaller = (1 - larger) as Side
  const inOrder = (side: Side, flow: Flow, other: Flow): Sides => (side === 0 ? [flow, other] : [other, flow])

  if (!keys.needsNulls) {
    const { partitioning } = sides[larger]
    const theirs = partitioning?.flatMap(
      (ways) => pairs.find((pair) => ways.includes(pair[larger]))?.[smaller] ?? [],
    )
    if (theirs && theirs.length === partitioning?.length)
      return inOrder(
        larger,
        sides[larger],
        await exchange.byHash(sides[smaller], theirs, tasksOf(sides[larger])),
      )
  }
  const tasks = exchange.sizes.partitions(bytesOf(sides[0]) + bytesOf(sides[1]))
  if (tasks === 1) return [await exchange.gather(sides[0]), await exchange.gather(sides[1])]

  const keysOf = (side: Side): string[] => pairs.map((pair) => pair[side])
  const spread = [larger, smaller].find((side) => join.lookups.includes((1 - side) as Side))
  const flows: Sides = [await exchange.asMaps(sides[0]), await exchange.asMaps(sides[1])]
  let hot: string[] = []
  if (spread !== undefined) {
    // Text would be parsed once for the sample and once more for the join.
    const parsesText = flows[spread].fragments.some(({ feeds }) =>
      feeds.some(({ input }) => input.kind === 'records'),
    )
    if (parsesText) flows[spread] = await exchange.kept(flows[spread])
    hot = await hotHashes(flows[spread], keysOf(spread), tasks, exchange)
  }
  const partitioned = async (side: Side): Promise<Flow> => {
    const flow = flows[side]
    const isCopied = side !== spread
    if (hot.length === 0 && !(keys.needsNulls && isCopied)) return exchange.byHash(flow, keysOf(side), tasks)
    const hash = hashOf(keysOf(side))
    const isHot =
      hot.length > 0 ? `${hash} IN (${hot.map((each) => `${each}::UBIGINT`).join(', ')})` : 'FALSE'
    const numbered = apply(flow, { sql: (rows) => `SELECT *, row_number() OVER () AS "#row" FROM ${rows}` })
    const isNeededByAll = keys.needsNulls ? `${isHot} OR "#row" = 1 OR (${keysOf(side)[0]}) IS NULL` : isHot
    const route: Route = isCopied
      ? {
          words: 'partition by hash, copying some keys',
          isList: true,
          sql: `CASE WHEN ${isNeededByAll} THEN range(${tasks}) ELSE [(${hash} % ${tasks})::BIGINT] END`,
        }
      : {
          words: 'partition by hash, spreading hot keys',
          sql: `CASE WHEN ${isHot} THEN "#row"::UBIGINT ELSE ${hash} END % ${tasks}`,
        }
    return exchange.shuffle(numbered, tasks, route)
  }
  return [await partitioned(0), await partitioned(1)]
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

async function hotHashes(flow: Flow, keys: string[], tasks: number, exchange: Exchange): Promise<string[]> {
  // The row without a hash has the size of a task's sample.
  const counts = await exchange.collect<[string | null, number]>(
    apply(flow, {
      words: 'look for hot keys',
      sql: (rows) =>
        `SELECT hashed::VARCHAR, count(*)::DOUBLE AS "count" FROM (SELECT ${hashOf(keys)} AS hashed FROM ${rows} LIMIT ${SAMPLED_ROWS})
         GROUP BY ROLLUP (hashed) ORDER BY "count" DESC, hashed NULLS FIRST LIMIT ${KEYS_A_TASK + 1}`,
    }),
  )
  const totals = new Map<string | null, number>()
  for (const [hash, count] of counts) totals.set(hash, (totals.get(hash) ?? 0) + count)
  const hotCount = Math.max((HOT_SHARE * (totals.get(null) ?? 0)) / tasks, 2)
  return [...totals].flatMap(([hash, count]) => (hash !== null && count >= hotCount ? hash : []))
}
