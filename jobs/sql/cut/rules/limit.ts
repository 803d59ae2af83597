// No task gives more rows than the limit could use.
//
//   limit n offset m     ⟶     limit n offset m, of all tasks' rows, sorted by k
//     sort by k                  limit n + m, of each task's rows, sorted by k
//       rows                       rows
//
// With no order, the first rows will do. So the tasks run a few at a time, until they have given enough.

import { orderBy, type Relation } from '../../plan/relation.ts'
import type { Rule } from '../cutter.ts'
import type { Exchange } from '../exchange.ts'
import { apply, concat, type Flow, isReduce, someTasks, tasksOf } from '../flow.ts'
import { unsorted } from './sort.ts'

/** Each wave has this many times the tasks of the one before. */
const GROWTH = 8
/** For more, all tasks share the sort, and one only counts off the rows. */
const MOST_TOP_ROWS = 1_000_000

export const limit: Rule<'limit'> = async ({ input, count, offset }, wanted, cutter) => {
  const { exchange } = cutter
  const enough = count === undefined ? undefined : count + offset
  const isTop = input.kind === 'sort' && enough !== undefined && enough <= MOST_TOP_ROWS
  const order = isTop ? input.order : []
  const rows = isTop ? unsorted(input.input) : stoppingAt(enough, input)
  const limited = (flow: Flow, clause: string): Flow =>
    apply(flow, {
      words: order.length > 0 ? 'top' : 'limit',
      sql: (from) => `FROM ${from}${orderBy(order)} ${clause}`,
      rows: Math.min(flow.rows, (enough ?? Infinity) * tasksOf(flow)),
    })

  let flow = await cutter.cut(rows, [...wanted, ...order.map(({ column }) => column)])
  if (enough !== undefined && tasksOf(flow) > 1) {
    flow = limited(flow, `LIMIT ${enough}`)
    if (order.length === 0 && !isReduce(flow)) flow = await inWaves(flow, enough, exchange)
  }
  return limited(await exchange.gather(flow), `LIMIT ${count ?? 'ALL'} OFFSET ${offset}`)
}

async function inWaves(flow: Flow, enough: number, exchange: Exchange): Promise<Flow> {
  const waves: Flow[] = []
  for (let start = 0, size = 1; start < tasksOf(flow); start += size, size *= GROWTH) {
    waves.push(await exchange.kept(someTasks(flow, start, start + size)))
    if (concat(waves).rows >= enough) break
  }
  return concat(waves)
}

/** Tells a scan how many rows are needed, if each of its rows gives one. */
function stoppingAt(count: number | undefined, relation: Relation): Relation {
  if (relation.kind === 'scan' && relation.conditions.length === 0) return { ...relation, limit: count }
  if (relation.kind !== 'compute' || relation.unnested.length > 0) return relation
  return { ...relation, input: stoppingAt(count, relation.input) }
}
