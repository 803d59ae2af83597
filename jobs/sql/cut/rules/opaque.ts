// What no other rule can cut runs in one task, over operands that have been reduced in parallel.

import type { Rule } from '../cutter.ts'
import { concat, type Flow, merged, oneTask } from '../flow.ts'
import { cutOperand } from './set-operation.ts'

export const opaque: Rule<'opaque'> = async ({ what, query, names, operands, columns }, _wanted, cutter) => {
  const { exchange } = cutter
  const flows: Flow[] = []
  for (const operand of operands) {
    const places = operand.outputs.map((_, at) => `c${at}`)
    flows.push(await exchange.gather(await cutOperand(operand, places, places, cutter)))
  }
  const select = `FROM (${query.sql}) AS result(${columns.join(', ')})`
  if (flows.length === 0) return { ...oneTask(select, what), columns }
  const withOperands = (inputs: string[]): string =>
    `WITH ${inputs.map((input, at) => `${names[at]} AS MATERIALIZED ${input}`).join(', ')} ${select}`
  const fragment = merged(await exchange.alike(flows), `${what}, in one task`, withOperands)
  return { ...concat(flows), fragments: [fragment], columns, mayBeFewer: true, isRereadable: false }
}
