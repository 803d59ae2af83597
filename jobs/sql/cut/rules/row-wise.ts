// What looks at one row at a time runs wherever the rows are.

import { allOf, columnsIn, type Expression } from '../../plan/relation.ts'
import { selectList } from '../../text.ts'
import type { Rule } from '../cutter.ts'
import { apply, type Flow } from '../flow.ts'

export const scan: Rule<'scan'> = async ({ table: number, columns, conditions, limit }, wanted, cutter) => {
  const { exchange } = cutter
  const { name: tableName, table } = cutter.tables[number]
  const needed = new Set([...wanted, ...columnsIn(conditions)])
  const scanned = columns.flatMap((as, at) => (needed.has(as) ? { ...table.columns[at], as } : []))
  await exchange.checkConstants(conditions.flatMap(({ bounds }) => bounds.map(({ value }) => value.sql)))
  const { input, step, shares, zones, rows, valueBytes, isCheap } = await table.scan({
    columns: scanned,
    conditions,
    limit,
    splitBytes: (totalBytes, cost) => exchange.sizes.splitBytes(totalBytes, cost),
  })
  const name = exchange.newView()
  const flow: Flow = {
    fragments: [
      {
        sql: `FROM ${name}`,
        feeds: [{ name, input, step, shares, zones }],
        tasks: shares.length,
        words: [`scan ${tableName}`],
      },
    ],
    columns: scanned.map(({ as }) => as),
    rows,
    valueBytes,
    mayBeFewer: false,
    isRereadable: isCheap,
  }
  return conditions.length > 0 ? filtered(flow, conditions) : flow
}

export const filter: Rule<'filter'> = async ({ input, conditions }, wanted, cutter) =>
  filtered(await cutter.cut(input, [...wanted, ...columnsIn(conditions)]), conditions)

function filtered(flow: Flow, conditions: Expression[]): Flow {
  return apply(flow, {
    words: 'filter',
    sql: (input) => `FROM ${input} WHERE ${allOf(conditions)}`,
    mayBeFewer: true,
    isRereadable: staysRereadable(flow, conditions),
  })
}

export const compute: Rule<'compute'> = async ({ input, values: all, unnested }, wanted, cutter) => {
  const values = all.filter(([name]) => wanted.includes(name) || unnested.includes(name))
  const expressions = values.map(([, value]) => value)
  const flow = await cutter.cut(input, [...wanted, ...columnsIn(expressions)])
  if (values.length === 0) return flow
  const passed = flow.columns.filter((name) => wanted.includes(name))
  const namesFor = (ways: string[]): string[] =>
    values.flatMap(([name, { sql }]) => (ways.includes(sql) ? name : []))
  return apply(flow, {
    sql: (rows) =>
      `SELECT ${[...passed, ...values.map(([name, { sql }]) => `${sql} AS ${name}`)].join(', ')} FROM ${rows}`,
    columns: [...passed, ...values.map(([name]) => name)],
    partitioning: flow.partitioning?.map((ways) => [...ways, ...namesFor(ways)]),
    // Unnesting makes any number of rows of each, so the estimate is no bound.
    isRereadable: unnested.length === 0 && staysRereadable(flow, expressions),
  })
}

export const lateral: Rule<'lateral'> = async ({ input, call, hasOrdinality, added }, wanted, cutter) => {
  const flow = await cutter.cut(input, [...wanted, ...call.columns])
  const called = `${call.sql}${hasOrdinality ? ' WITH ORDINALITY' : ''} AS called(${added.join(', ')})`
  return apply(flow, {
    words: 'lateral join',
    sql: (rows) => `SELECT ${selectList(wanted)} FROM ${rows} CROSS JOIN ${called}`,
    columns: wanted,
  })
}

export const sample: Rule<'sample'> = async ({ input, clause, isPerRow }, wanted, cutter) => {
  const flow = await cutter.cut(input, wanted)
  return apply(isPerRow ? flow : await cutter.exchange.gather(flow), {
    words: 'sample',
    sql: (rows) => `FROM ${rows} ${clause}`,
    mayBeFewer: true,
  })
}

function staysRereadable({ isRereadable }: Flow, expressions: Expression[]): boolean {
  return isRereadable && !expressions.some(({ isVolatile }) => isVolatile)
}
