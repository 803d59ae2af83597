// Cuts a plan into steps, from its leaves up. Each kind of relation has a rule. A rule may run a step and look at its
// result, so later choices go by true sizes.

import type { Relation } from '../plan/relation.ts'
import type { Cutter, Rule } from './cutter.ts'
import type { Exchange } from './exchange.ts'
import { keepColumns } from './flow.ts'
import { aggregate, distinct } from './rules/aggregate.ts'
import { join } from './rules/join.ts'
import { limit } from './rules/limit.ts'
import { opaque } from './rules/opaque.ts'
import { compute, filter, lateral, sample, scan } from './rules/row-wise.ts'
import { set } from './rules/set-operation.ts'
import { shared } from './rules/shared.ts'
import { sort } from './rules/sort.ts'
import { window } from './rules/window.ts'

const RULES: { [Kind in Relation['kind']]: Rule<Kind> } = {
  scan,
  compute,
  filter,
  lateral,
  sample,
  aggregate,
  distinct,
  window,
  sort,
  limit,
  join,
  set,
  shared,
  opaque,
}

/** One relation at a time, so that a planner that is run again names everything alike and finds its steps in the log. */
export function cutterOf(exchange: Exchange, tables: Cutter['tables'], hasCollations: boolean): Cutter {
  const cutter: Cutter = {
    exchange,
    tables,
    hasCollations,
    shared: new Map(),
    async cut(relation, among) {
      const wanted = relation.columns.filter((column) => among.includes(column))
      const rule = RULES[relation.kind] as Rule<Relation['kind']>
      return keepColumns(await rule(relation, wanted, cutter), wanted)
    },
  }
  return cutter
}
