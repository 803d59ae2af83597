// A window's rows must meet in one task. Calls that share a key share an exchange, and those that need none go first.
//
//   f() over (partition by a), g() over (partition by b)     ⟶     g() over (partition by b)
//     rows                                                           partition by b
//                                                                      f() over (partition by a)
//                                                                        partition by a
//                                                                          rows

import { columnsIn, type Window } from '../../plan/relation.ts'
import type { Rule } from '../cutter.ts'
import { apply, isPartitionedBy } from '../flow.ts'

type Call = Window['calls'][number]

export const window: Rule<'window'> = async ({ input, calls }, wanted, cutter) => {
  let waiting = calls.filter(({ column }) => wanted.includes(column))
  let flow = await cutter.cut(input, [...wanted, ...columnsIn(waiting.map(({ call }) => call))])
  const keysOf = ({ partitionBy }: Call): string[] =>
    partitionBy.flatMap(({ sql, isVolatile }) => (isVolatile ? [] : sql))
  const isReady = (call: Call): boolean => isPartitionedBy(flow, keysOf(call))
  while (waiting.length > 0) {
    if (!waiting.some(isReady)) {
      const [keys] = waiting.map(keysOf).sort((a, b) => a.length - b.length)
      flow = await cutter.exchange.partition(flow, keys)
    }
    const ready = waiting.filter(isReady)
    waiting = waiting.filter((call) => !ready.includes(call))
    flow = apply(flow, {
      words: 'window',
      sql: (rows) =>
        `SELECT *, ${ready.map(({ call, column }) => `${call.sql} AS ${column}`).join(', ')} FROM ${rows}`,
      columns: [...flow.columns, ...ready.map(({ column }) => column)],
    })
  }
  return flow
}
