// Groups are reduced where their rows lie, and only what is left is exchanged.
//
//   aggregate by k: f(x)     ⟶     aggregate by k: finalize(combine(state))
//     rows                           partition by k
//                                      aggregate by k: state of f(x)
//                                        rows

import { type AggregateCall, columnsIn, orderBy } from '../../plan/relation.ts'
import { SqlError } from '../../session.ts'
import { quoted, selectList } from '../../text.ts'
import { asBytes, collatedKeys } from '../collations.ts'
import type { Rule } from '../cutter.ts'
import type { Exchange } from '../exchange.ts'
import { apply, type Flow, isPartitionedBy } from '../flow.ts'
import { hasTooManyGroups } from './aggregate-groups.ts'

export const aggregate: Rule<'aggregate'> = async ({ input, groups, calls: all }, wanted, cutter) => {
  const used = all.filter(({ column }) => wanted.includes(column))
  // With no groups, it takes a call to make the one row.
  const calls = groups.length + used.length > 0 ? used : all.slice(0, 1)
  const flow = await cutter.cut(input, [...groups, ...columnsIn(calls.map(({ call }) => call))])
  const collated = await collatedKeys(flow, groups, cutter)
  if (collated.length === 0) return aggregated(flow, groups, calls, cutter.exchange)

  // The calls may read a key too, and must find its collation. So the groups are made by copies.
  const copyOf = (name: string): string =>
    collated.some((key) => key.name === name) ? quoted(`bytes of ${name}`) : name
  const copies = collated.map(({ name }) => `${asBytes(name)} AS ${copyOf(name)}`)
  const keyed = apply(flow, {
    sql: (rows) => `SELECT *, ${copies.join(', ')} FROM ${rows}`,
    columns: [...flow.columns, ...collated.map(({ name }) => copyOf(name))],
  })
  const result = await aggregated(keyed, groups.map(copyOf), calls, cutter.exchange)
  const restored = collated.map(({ name, witness }) => `cast_to_type(${copyOf(name)}, ${witness}) AS ${name}`)
  return apply(result, {
    sql: (rows) => `SELECT *, ${restored.join(', ')} FROM ${rows}`,
    columns: [...result.columns, ...collated.map(({ name }) => name)],
  })
}

async function aggregated(
  flow: Flow,
  groups: string[],
  calls: AggregateCall[],
  exchange: Exchange,
): Promise<Flow> {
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
    if ((await hasStates(partial, exchange)) && !(await hasTooManyGroups(flow, groups, exchange))) {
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
