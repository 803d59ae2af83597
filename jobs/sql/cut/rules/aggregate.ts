// Groups are reduced where their rows lie, and only what is left is exchanged.
//
//   aggregate by k: f(x)     ⟶     aggregate by k: finalize(combine(state))
//     rows                           partition by k
//                                      aggregate by k: state of f(x)
//                                        rows

import { type AggregateCall, columnsIn, orderBy } from '../../plan/relation.ts'
import { SqlError } from '../../session.ts'
import { selectList } from '../../text.ts'
import type { Rule } from '../cutter.ts'
import type { Exchange } from '../exchange.ts'
import { apply, type Flow, isPartitionedBy } from '../flow.ts'

export const aggregate: Rule<'aggregate'> = async ({ input, groups, calls: all }, wanted, cutter) => {
  const { exchange } = cutter
  const used = all.filter(({ column }) => wanted.includes(column))
  // With no groups, it takes a call to make the one row.
  const calls = groups.length + used.length > 0 ? used : all.slice(0, 1)
  const flow = await cutter.cut(input, [...groups, ...columnsIn(calls.map(({ call }) => call))])
  const grouped = (rows: Flow, words: string, sqlOf: (call: AggregateCall) => string): Flow =>
    apply(rows, {
      words,
      sql: (from) =>
        `SELECT ${[...groups, ...calls.map((call) => `${sqlOf(call)} AS ${call.column}`)].join(', ')} FROM ${from}` +
        (groups.length > 0 ? ` GROUP BY ${groups.join(', ')}` : ''),
      columns: [...groups, ...calls.map(({ column }) => column)],
      rows: groups.length > 0 ? rows.rows : 1,
      mayBeFewer: true,
    })

  if (!isPartitionedBy(flow, groups) && calls.every(({ form }) => form !== 'whole')) {
    const partial = grouped(
      flow,
      'partial aggregate',
      ({ call, form }) => `${call.sql}${form === 'value' ? ' EXPORT_STATE' : ''}`,
    )
    if (await hasStates(partial, exchange)) {
      return grouped(await exchange.partition(partial, groups), 'aggregate', ({ column, form }) =>
        form === 'value' ? `finalize(combine_aggr(${column}))` : `combine_aggr(${column})`,
      )
    }
  }
  return grouped(await exchange.partition(flow, groups), 'aggregate', ({ call }) => call.sql)
}

export const distinct: Rule<'distinct'> = async ({ input, keys, order }, wanted, cutter) => {
  const flow = await cutter.cut(input, [...wanted, ...keys, ...order.map(({ column }) => column)])
  const firsts = (rows: Flow, words: string): Flow =>
    apply(rows, {
      words,
      sql: (from) =>
        `SELECT DISTINCT ON (${keys.join(', ')}) ${selectList(flow.columns)} FROM ${from}${orderBy(order)}`,
      mayBeFewer: true,
    })
  if (isPartitionedBy(flow, keys)) return firsts(flow, 'distinct')
  return firsts(await cutter.exchange.partition(firsts(flow, 'partial distinct'), keys), 'distinct')
}

/** DuckDB cannot hand over the state of a few functions, such as `histogram`. */
async function hasStates(partial: Flow, exchange: Exchange): Promise<boolean> {
  try {
    await exchange.describe(partial, partial.columns)
    return true
  } catch (error) {
    if (error instanceof SqlError) return false
    throw error
  }
}
