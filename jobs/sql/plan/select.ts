// Reads the clauses of one SELECT in DuckDB's plan, in the order in which they apply, as relations over its FROM.

import {
  type ExpressionNode,
  type ModifierNode,
  nodesIn,
  type OrderNode,
  type QueryNode,
  replacing,
  type SampleNode,
} from '../syntax.ts'
import { conjunctsOf, type Expressions, type Scope } from './expressions.ts'
import {
  type AggregateCall,
  type Expression,
  type Named,
  type Operand,
  type Order,
  type Relation,
  Uncuttable,
  type Window,
} from './relation.ts'

/** What `grouping()` gives where there is one grouping set, as an aggregate. */
const ZERO: Expression = { sql: 'count(NULL)', columns: [], isVolatile: false }

export function readSelect(node: QueryNode, from: Relation, scope: Scope, expressions: Expressions): Operand {
  const resolve = (each: ExpressionNode): ExpressionNode => expressions.resolve(each, scope)
  const modifier = (type: string): ModifierNode | undefined =>
    node.modifiers.find((each) => each.type === type)
  const [distinct, limit] = [modifier('DISTINCT_MODIFIER'), modifier('LIMIT_MODIFIER')]
  const orders = modifier('ORDER_MODIFIER')?.orders ?? []
  if (node.group_sets.length > 1)
    throw new Uncuttable('its plan has grouping sets that DuckDB has not taken apart')
  if (orders.some(({ expression }) => expression.class === 'CONSTANT'))
    throw new Uncuttable('its plan sorts by a number')

  const select = new Select(from, expressions)
  if (node.sample) select.sample(node.sample)
  select.filter(conjunctsOf(node.where_clause).map(resolve))
  let clauses: Clauses = {
    having: conjunctsOf(node.having).map(resolve),
    qualify: conjunctsOf(node.qualify).map(resolve),
    outputs: node.select_list.map(resolve),
    sortKeys: orders.map(({ expression }) => resolve(expression)),
    distinctKeys: (distinct?.distinct_on_targets ?? []).map(resolve),
  }
  clauses = select.aggregate(node.group_expressions.map(resolve), clauses)
  select.filter(clauses.having)
  clauses = select.window(clauses)
  select.filter(clauses.qualify)
  const [outputs, sortKeys, distinctKeys] = select.compute(
    clauses.outputs,
    clauses.sortKeys,
    clauses.distinctKeys,
  )
  const order = orders.map((each, at): Order => ({ column: sortKeys[at], direction: directionOf(each) }))

  let { relation } = select
  const { columns } = relation
  if (distinct) {
    const keys = distinctKeys.length > 0 ? distinctKeys : outputs
    relation = { kind: 'distinct', input: relation, keys: [...new Set(keys)], order, columns }
  }
  if (order.length > 0) relation = { kind: 'sort', input: relation, order, columns }
  if (limit) {
    const [count, offset = 0] = [limit.limit, limit.offset].map(wholeNumberIn)
    relation = { kind: 'limit', input: relation, count, offset, columns }
  }
  return { relation, outputs }
}

/** Whether `readSelect` can take its LIMIT: a number of rows that is known. */
export function hasPlainLimit({ modifiers }: QueryNode): boolean {
  return modifiers.every(
    ({ type, limit, offset, limit_type }) =>
      type !== 'LIMIT_MODIFIER' ||
      (limit_type === 'ROW_COUNT' &&
        [limit, offset].every((each) => !each || wholeNumberIn(each) !== undefined)),
  )
}

/** What is worked out after grouping. */
type Clauses = Record<'having' | 'qualify' | 'outputs' | 'sortKeys' | 'distinctKeys', ExpressionNode[]>

class Select {
  constructor(
    public relation: Relation,
    private readonly expressions: Expressions,
  ) {}

  sample({ sample_size, is_percentage, method, seed }: SampleNode): void {
    const { relation: input } = this
    const repeatable = seed >= 0 ? `, ${seed}` : ''
    const clause = `USING SAMPLE ${sample_size.value} ${is_percentage ? 'PERCENT' : 'ROWS'} (${method}${repeatable})`
    const isPerRow = is_percentage && method.toLowerCase() !== 'reservoir' && !repeatable
    this.relation = { kind: 'sample', input, clause, isPerRow, columns: input.columns }
  }

  filter(nodes: ExpressionNode[]): void {
    const { relation: input, expressions } = this
    if (nodes.length === 0) return
    const conditions = nodes.map((node) => expressions.conditionOf(node))
    this.relation =
      input.kind === 'scan'
        ? { ...input, conditions: [...input.conditions, ...conditions] }
        : { kind: 'filter', input, conditions, columns: input.columns }
  }

  aggregate(groupNodes: ExpressionNode[], clauses: Clauses): Clauses {
    const { expressions } = this
    const [groups] = this.compute(groupNodes)
    const byText = new Map(groupNodes.map((node, at) => [JSON.stringify(node), groups[at]]))
    const calls: AggregateCall[] = []
    const rest = replacing(clauses, (node: ExpressionNode) => {
      if (!node.class) return undefined
      const text = JSON.stringify(node)
      const isCall =
        node.class === 'FUNCTION' && expressions.functions.aggregates.has(node.function_name ?? '')
      const isGrouping = node.type === 'GROUPING_FUNCTION'
      if ((isCall || isGrouping) && !byText.has(text)) {
        const column = expressions.newColumn()
        byText.set(text, column)
        calls.push({ column, call: isGrouping ? ZERO : expressions.of(node), form: formOf(node) })
      }
      const column = byText.get(text)
      return column && expressions.nodeOf(column)
    })
    if (groups.length + calls.length === 0) return clauses
    const keys = [...new Set(groups)]
    const columns = [...keys, ...calls.map(({ column }) => column)]
    this.relation = { kind: 'aggregate', input: this.relation, groups: keys, calls, columns }
    return rest
  }

  window(clauses: Clauses): Clauses {
    const { relation: input, expressions } = this
    const calls: Window['calls'] = []
    const keys = new Map<string, Named>()
    const keyOf = (node: ExpressionNode): Named => {
      const text = JSON.stringify(node)
      const key = keys.get(text) ?? [expressions.newColumn(), expressions.of(node)]
      keys.set(text, key)
      return key
    }
    const rest = replacing(clauses, (node: ExpressionNode) => {
      if (node.class !== 'WINDOW') return undefined
      const column = expressions.newColumn()
      const partitionBy = (node.partitions ?? []).map(keyOf)
      const partitions = partitionBy.map(([name]) => expressions.nodeOf(name))
      calls.push({ column, call: expressions.of({ ...node, partitions }), partitionBy })
      return expressions.nodeOf(column)
    })
    if (calls.length > 0)
      this.relation = {
        kind: 'window',
        input,
        calls,
        columns: [...input.columns, ...calls.map(({ column }) => column)],
      }
    return rest
  }

  /** Gives a column for each expression, and computes those that are not one already. */
  compute(...lists: ExpressionNode[][]): string[][] {
    const { relation: input, expressions } = this
    const values: Named[] = []
    const unnested: string[] = []
    const columnOf = (node: ExpressionNode): string => {
      const column = expressions.newColumn()
      values.push([column, expressions.of(node)])
      if ([...nodesIn<ExpressionNode>(node)].some(({ function_name }) => function_name === 'unnest'))
        unnested.push(column)
      return column
    }
    const columns = lists.map((nodes) => nodes.map((node) => expressions.columnOf(node) ?? columnOf(node)))
    if (values.length > 0)
      this.relation = {
        kind: 'compute',
        input,
        values,
        unnested,
        columns: [...input.columns, ...values.map(([name]) => name)],
      }
    return columns
  }
}

function formOf({ function_name, distinct, order_bys, export_state }: ExpressionNode): AggregateCall['form'] {
  // Of two states of `last`, DuckDB keeps the earlier.
  if (distinct || order_bys?.orders.length || function_name === 'last') return 'whole'
  return export_state || function_name === 'combine_aggr' ? 'state' : 'value'
}

function directionOf({ type, null_order }: OrderNode): string {
  return `${type === 'DESCENDING' ? 'DESC' : 'ASC'} ${null_order === 'NULLS FIRST' ? null_order : 'NULLS LAST'}`
}

function wholeNumberIn(node: ExpressionNode | null | undefined): number | undefined {
  const number = Number((node?.class === 'CAST' ? node.child : node)?.literal?.text)
  return Number.isSafeInteger(number) && number >= 0 ? number : undefined
}
