// UNION ALL needs no exchange: its operands' tasks run side by side. For the others, equal rows must meet.
//
//   a except b     ⟶     (a, partitioned by all columns) except (b, partitioned alike)

import type { Operand } from '../../plan/relation.ts'
import { selectList } from '../../text.ts'
import type { ExchangedColumn } from '../../types.ts'
import type { Cutter, Rule } from '../cutter.ts'
import { apply, bytesOf, concat, type Flow, merged, tasksOf } from '../flow.ts'

export const set: Rule<'set'> = async ({ operator, operands, columns: all }, wanted, cutter) => {
  const { exchange } = cutter
  const isUnionAll = operator === 'UNION ALL'
  const columns = isUnionAll ? wanted : all
  const flows: Flow[] = []
  for (const operand of operands) flows.push(await cutOperand(operand, all, columns, cutter))

  let partitioning: Flow['partitioning']
  if (flows.some((flow) => tasksOf(flow) > 1)) {
    for (const [at, flow] of flows.entries()) flows[at] = await exchange.asMaps(flow)
    if (isUnionAll) return concat(flows)
    // DuckDB's plan does not spell out a collation here, and its hash would ignore it.
    const types: ExchangedColumn[][] = []
    for (const flow of flows) types.push(await exchange.describe(flow, columns))
    const keys = columns.filter((_, at) =>
      types.every((own) => !own[at].isCollated && own[at].witness === types[0][at].witness),
    )
    const tasks = keys.length > 0 ? exchange.sizes.partitions(bytesOf(concat(flows))) : 1
    for (const [at, flow] of flows.entries())
      flows[at] = tasks > 1 ? await exchange.byHash(flow, keys, tasks) : await exchange.gather(flow)
    partitioning = flows[0].partitioning
  }
  const fragment = merged(await exchange.alike(flows), operator.toLowerCase(), (inputs) =>
    inputs.join(` ${operator} `),
  )
  return { ...concat(flows), fragments: [fragment], mayBeFewer: true, isRereadable: false, partitioning }
}

/** The operand's columns under the names that `all` has at their places, and of those only `wanted`. */
export async function cutOperand(
  { relation, outputs }: Operand,
  all: string[],
  wanted: string[],
  cutter: Cutter,
): Promise<Flow> {
  const sources = wanted.map((name) => outputs[all.indexOf(name)])
  const flow = await cutter.cut(relation, sources)
  return apply(flow, {
    sql: (rows) => `SELECT ${selectList(wanted.map((name, at) => `${sources[at]} AS ${name}`))} FROM ${rows}`,
    columns: wanted,
    isRereadable: flow.isRereadable,
    partitioning: undefined,
  })
}
