// What no other rule can cut runs in one task, over operands that have been reduced in parallel.

import { LEAST_VALUE_BYTES } from '../../tables/table.ts'
import type { Rule } from '../cutter.ts'
import { type Flow, type Fragment, merged } from '../flow.ts'
import { cutOperand } from './set-operation.ts'

export const opaque: Rule<'opaque'> = async ({ what, query, names, operands, columns }, _wanted, cutter) => {
  const { exchange } = cutter
  const flows: Flow[] = []
  for (const operand of operands) {
    const places = operand.outputs.map((_, at) => `c${at}`)
    flows.push(await exchange.gather(await cutOperand(operand, places, places, cutter)))
  }
  const select = `FROM (${query.sql}) AS result(${columns.join(', ')})`
  const withOperands = (inputs: string[]): string =>
    `WITH ${inputs.map((input, at) => `${names[at]} AS MATERIALIZED ${input}`).join(', ')} ${select}`
  const fragment: Fragment =
    flows.length > 0
      ? merged(await exchange.alike(flows), `${what}, in one task`, withOperands)
      : { sql: select, feeds: [], tasks: 1, words: [what] }
  return {
    fragments: [fragment],
    columns,
    rows: Math.max(1, ...flows.map(({ rows }) => rows)),
    valueBytes: Math.max(LEAST_VALUE_BYTES, ...flows.map(({ valueBytes }) => valueBytes)),
    mayBeFewer: true,
    isRereadable: false,
  }
}
