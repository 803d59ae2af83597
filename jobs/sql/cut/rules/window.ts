// A window's rows must meet in one task. Calls that share a key share an exchange, and those that need none go first.
//
//   f() over (partition by a), g() over (partition by b)     ⟶     g() over (partition by b)
//     rows                                                           partition by b
//                                                                      f() over (partition by a)
//                                                                        partition by a
//                                                                          rows

import { columnsIn, type Named, type Window } from '../../plan/relation.ts'
import { asBytes, collatedKeys } from '../collations.ts'
import type { Rule } from '../cutter.ts'
import { apply, isPartitionedBy } from '../flow.ts'

type Call = Window['calls'][number]

export const window: Rule<'window'> = async ({ input, calls }, wanted, cutter) => {
  let waiting = calls.filter(({ column }) => wanted.includes(column))
  const keysIn = (some: Call[]): Named[] => [...new Map(some.flatMap(({ partitionBy }) => partitionBy))]
  const keys = keysIn(waiting).map(([, key]) => key)
  let flow = await cutter.cut(input, [...wanted, ...columnsIn([...keys, ...waiting.map(({ call }) => call)])])
  const collated = await collatedKeys(
    flow,
    keys.map(({ sql }) => sql),
    cutter,
  )
  const plain = (key: string): string => (collated.some(({ name }) => name === key) ? asBytes(key) : key)
  const steadyKeysOf = ({ partitionBy }: Call): string[] =>
    partitionBy.flatMap(([, { sql, isVolatile }]) => (isVolatile ? [] : sql))
  const isReady = (call: Call): boolean => isPartitionedBy(flow, steadyKeysOf(call))
  while (waiting.length > 0) {
    if (!waiting.some(isReady)) {
      const [fewest] = waiting.map(steadyKeysOf).sort((a, b) => a.length - b.length)
      flow = await cutter.exchange.partition(flow, fewest)
    }
    const ready = waiting.filter(isReady)
    waiting = waiting.filter((call) => !ready.includes(call))
    const keyed = ['*', ...keysIn(ready).map(([name, { sql }]) => `${plain(sql)} AS ${name}`)]
    const values = [...flow.columns, ...ready.map(({ call, column }) => `${call.sql} AS ${column}`)]
    flow = apply(flow, {
      words: 'window',
      sql: (rows) => `SELECT ${values.join(', ')} FROM (SELECT ${keyed.join(', ')} FROM ${rows})`,
      columns: [...flow.columns, ...ready.map(({ column }) => column)],
    })
  }
  return flow
}
