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
/** Any bytes will do as a boundary, so a long key is cut short: to this, or to its share of what a step may hand to the planner. */
const BOUNDARY_HEX_DIGITS = 2048
const SAMPLE_HEX_DIGITS = 2 ** 21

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

  // A row's number breaks ties, so that one common value can fill several ranges. With text in it the key is always bytes,
  // where a short one would be a number.
  const numbered = apply(flow, { sql: (rows) => `SELECT *, row_number() OVER () AS "#row" FROM ${rows}` })
  const parts = order.map(({ column, direction }) => `${column}, ${literal(direction)}`)
  const key = `create_sort_key(${parts.join(', ')}, '', 'ASC NULLS LAST', "#row", 'ASC NULLS LAST')`
  const { choices } = exchange.sizes
  const samplers = choices?.steady('sampling tasks', tasksOf(flow)) ?? tasksOf(flow)
  const count = Math.ceil(Math.min(SAMPLED_KEYS_A_RANGE * tasks, MOST_SAMPLED_KEYS) / samplers)
  const digits = Math.min(BOUNDARY_HEX_DIGITS, 2 * Math.ceil(SAMPLE_HEX_DIGITS / count / samplers / 2))
  const sample = await exchange.collect<[string]>(
    apply(numbered, {
      words: 'sample the keys',
      sql: (rows) => `SELECT hex(${key})[:${digits}] FROM ${rows} USING SAMPLE ${count} ROWS (reservoir, 1)`,
    }),
  )
  const keys = sample.map(([hex]) => hex).sort()
  const fresh = Array.from({ length: tasks - 1 }, (_, at) =>
    Buffer.from(keys[Math.floor(((at + 1) * keys.length) / tasks)] ?? '', 'hex'),
  )
  const boundaries = (choices?.boundaries(['sql', tasks], fresh) ?? fresh).map((bytes) =>
    Buffer.from(bytes).toString('hex'),
  )
  const search = (low: number, high: number): string => {
    const middle = (low + high) >> 1
    if (low === high) return String(low)
    return `CASE WHEN "#key" < unhex('${boundaries[middle]}') THEN ${search(low, middle)} ELSE ${search(middle + 1, high)} END`
  }
  const keyed = apply(numbered, { sql: (rows) => `SELECT *, ${key} AS "#key" FROM ${rows}` })
  return exchange.shuffle(keyed, tasks, { words: 'partition by range', sql: search(0, tasks - 1) })
}
