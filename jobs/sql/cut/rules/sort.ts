// Each task sorts a range of the keys, so the tasks' rows are in order end to end. A sample chooses the ranges.
//
//   sort by k     ⟶     sort by k
//     rows                partition by ranges of k
//                           rows

import { type Order, orderBy, type Relation } from '../../plan/relation.ts'
import { literal } from '../../text.ts'
import type { Rule } from '../cutter.ts'
import type { Exchange } from '../exchange.ts'
import { apply, bytesOf, type Flow, tasksOf } from '../flow.ts'

const SAMPLED_KEYS_A_RANGE = 200
const MOST_SAMPLED_KEYS = 20_000
/** Any bytes will do as a boundary, so a long key is cut short. */
const BOUNDARY_HEX_DIGITS = 128

export const sort: Rule<'sort'> = async ({ input, order }, wanted, cutter) => {
  const flow = await cutter.cut(unsorted(input), [...wanted, ...order.map(({ column }) => column)])
  return apply(await byRanges(flow, order, cutter.exchange), {
    words: 'sort',
    sql: (rows) => `FROM ${rows}${orderBy(order)}`,
  })
}

/** For rows that are about to be sorted again. */
export function unsorted(relation: Relation): Relation {
  if (relation.kind === 'compute') return { ...relation, input: unsorted(relation.input) }
  return relation.kind === 'sort' ? relation.input : relation
}

async function byRanges(given: Flow, order: Order[], exchange: Exchange): Promise<Flow> {
  if (tasksOf(given) === 1) return given
  // It is read twice, and its size decides whether to share it at all.
  const flow = given.isRereadable && !given.mayBeFewer ? given : await exchange.kept(given)
  const tasks = exchange.sizes.partitions(bytesOf(flow))
  if (tasks === 1 || tasksOf(flow) === 1) return exchange.gather(flow)

  // With text at its end the key is always bytes. Otherwise a short one would be a number.
  const key = `create_sort_key(${order.map(({ column, direction }) => `${column}, ${literal(direction)}`).join(', ')}, '', 'ASC NULLS LAST')`
  const count = Math.ceil(Math.min(SAMPLED_KEYS_A_RANGE * tasks, MOST_SAMPLED_KEYS) / tasksOf(flow))
  const sample = await exchange.collect<[string]>(
    apply(flow, {
      words: 'sample the keys',
      sql: (rows) =>
        `SELECT hex(${key})[:${BOUNDARY_HEX_DIGITS}] FROM ${rows} USING SAMPLE ${count} ROWS (reservoir, 1)`,
    }),
  )
  const keys = sample.map(([hex]) => hex).sort()
  const boundaries = Array.from(
    { length: tasks - 1 },
    (_, at) => keys[Math.floor(((at + 1) * keys.length) / tasks)] ?? '',
  )
  const search = (low: number, high: number): string => {
    const middle = (low + high) >> 1
    if (low === high) return String(low)
    return `CASE WHEN "#key" < unhex('${boundaries[middle]}') THEN ${search(low, middle)} ELSE ${search(middle + 1, high)} END`
  }
  const keyed = apply(flow, { sql: (rows) => `SELECT *, ${key} AS "#key" FROM ${rows}` })
  return exchange.shuffle(keyed, tasks, { words: 'partition by range', sql: search(0, tasks - 1) })
}
