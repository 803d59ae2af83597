// A seeded query that has one right answer, whatever the order in which its tables' rows are read.

import * as binary from './binary.ts'
import { Dice } from './dice.ts'
import {
  anyNumber,
  type Context,
  keysOf,
  type Operator,
  type Relation,
  textOf,
  totalOrder,
} from './relation.ts'
import type { Table } from './tables.ts'
import * as unary from './unary.ts'

export interface Query {
  /** Every column that it gives is VARCHAR. */
  text: string
  /** The order of the rows is part of the answer. */
  isOrdered: boolean
}

const MAX_ROWS = 6000

/** A pair that seldom meets by chance, and of which the second uses the keys of the first. */
const upon =
  (first: Operator, second: Operator): Operator =>
  (context, maxRows) =>
    second({ ...context, input: (rows) => first(context, rows) }, maxRows)

const OPERATORS: [number, Operator][] = [
  [3, unary.filter],
  [4, unary.project],
  [12, unary.groupBy],
  [2, unary.globalAggregate],
  [3, unary.groupingSets],
  [3, unary.distinct],
  [2, unary.distinctOn],
  [9, unary.window],
  [3, unary.topN],
  [1, unary.countedLimit],
  [3, unary.unnest],
  [1, unary.pivot],
  [1, unary.unpivot],
  [9, binary.join],
  [5, binary.lookupJoin],
  [5, binary.joinInOrder],
  [2, binary.joinUsing],
  [3, binary.semiJoin],
  [2, binary.joinWithoutKeys],
  [2, binary.asofJoin],
  [1, binary.lateralJoin],
  [5, binary.subqueryInWhere],
  [4, binary.subqueryInSelect],
  [7, binary.setOperation],
  [3, binary.cteUsedTwice],
  [1, binary.recursiveCte],
  [2, upon(binary.fullLookupJoin, unary.groupBy)],
  [2, binary.keptThenJoined],
  [3, binary.joinOfGroups],
  [2, upon(unary.withCollatedKey, binary.setOperation)],
  [1, upon(unary.withCollatedKey, binary.lateralJoin)],
]

export function randomQuery(seed: number, tables: Table[]): Query {
  const dice = new Dice(`query ${seed}`)
  let count = 0
  const newName = (prefix = 'c') => `${prefix}${++count}`
  const contextAt = (depth: number): Context => {
    let inputs = 0
    // An operator's second input is often shallower, which keeps a failing query short enough to read.
    const input = (maxRows) => relation(inputs++ === 0 ? depth - 1 : dice.below(depth), maxRows)
    return { dice, tables, newName, input }
  }
  const relation = (depth: number, maxRows: number): Relation =>
    (depth === 0 ? unary.scan : dice.weighted(OPERATORS))(contextAt(depth), maxRows)
  const result = relation(dice.pick([1, 1, 2, 2, 2, 3, 3]), MAX_ROWS)
  return dice.chance(0.01) ? openPivot(contextAt(0), result) : asText(contextAt(0), result)
}

function asText(context: Context, result: Relation): Query {
  const { dice } = context
  const list = result.columns.map((column, index) => `${textOf(column)} AS o${index + 1}`)
  const text = `SELECT ${list.join(', ')} FROM (${result.sql})`
  if (dice.chance(0.6)) return { text, isOrdered: false }
  const limit = dice.maybe(0.35, ` LIMIT ${dice.pick([1, 3, 10, 50, 500])}`)
  const offset = dice.maybe(0.15, ` OFFSET ${dice.pick([1, 2, 25])}`)
  return { text: `${text} ORDER BY ${totalOrder(context, result)}${limit}${offset}`, isOrdered: true }
}

/** A PIVOT that finds its columns in the data. Nothing can be built upon it, since they are not known. */
function openPivot(context: Context, result: Relation): Query {
  const [key] = keysOf(context, result)
  const heading = `concat('h', ${anyNumber(context, result.columns)} % 4)`
  const source = `SELECT md5(${textOf(key)}) AS o1, ${heading} AS heading FROM (${result.sql})`
  return {
    text: `SELECT COLUMNS(*)::VARCHAR FROM (PIVOT (${source}) ON heading USING count(*))`,
    isOrdered: false,
  }
}
