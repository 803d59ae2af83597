// DuckDB's syntax trees, as far as we look into them, and the way between a tree and its text.

import { type Session, SqlError } from './session.ts'

export interface ExpressionNode {
  class: string
  type: string
  alias: string
  column_names?: string[]
  literal?: { text: string }
  function_name?: string
  arguments?: { name?: string; expression: ExpressionNode }[]
  distinct?: boolean
  export_state?: boolean
  order_bys?: { orders: OrderNode[] }
  partitions?: ExpressionNode[]
  children?: ExpressionNode[]
  child?: ExpressionNode
  left?: ExpressionNode
  right?: ExpressionNode
  /** Of `BETWEEN`. */
  input?: ExpressionNode
  lower?: ExpressionNode
  upper?: ExpressionNode
  collation?: string
  /** A lambda's parameters. */
  lhs?: ExpressionNode
}

export interface OrderNode {
  type: string
  null_order: string
  expression: ExpressionNode
}

export interface TableNode {
  type: string
  alias: string
  column_name_alias?: string[]
  sample?: SampleNode | null
  table_name?: string
  qualified_name?: { path: string[] }
  function?: ExpressionNode
  with_ordinality?: string
  subquery?: { node: QueryNode }
  values?: unknown[][]
  left?: TableNode
  right?: TableNode
  condition?: ExpressionNode | null
  join_type?: string
  ref_type?: string
}

export interface SampleNode {
  sample_size: { value: number }
  is_percentage: boolean
  method: string
  seed: number
}

export interface ModifierNode {
  type: string
  distinct_on_targets?: ExpressionNode[]
  orders?: OrderNode[]
  limit?: ExpressionNode | null
  offset?: ExpressionNode | null
  limit_type?: string
}

export interface CommonTableNode {
  key: string
  value: { aliases: string[]; query_node: QueryNode }
}

export interface QueryNode {
  type: string
  modifiers: ModifierNode[]
  cte_map: { map: CommonTableNode[] }
  select_list: ExpressionNode[]
  from_table: TableNode
  sample?: SampleNode | null
  where_clause?: ExpressionNode | null
  group_expressions: ExpressionNode[]
  group_sets: number[][]
  having?: ExpressionNode | null
  qualify?: ExpressionNode | null
  setop_type?: string
  setop_all?: boolean
  children?: QueryNode[]
}

export async function parse(session: Session, sql: string): Promise<QueryNode> {
  const [[json]] = await session.rows<[string]>('SELECT json_serialize_sql($1::VARCHAR)', [sql])
  // A place that is unknown is a number too large for JavaScript to hand back.
  const parsed = JSON.parse(json, (key, value) => (key.startsWith('query_location') ? undefined : value))
  if (parsed.error) throw new SqlError(parsed.error_message, 'Parser')
  return parsed.statements[0].node
}

export async function printQueries(session: Session, nodes: QueryNode[]): Promise<string[]> {
  if (nodes.length === 0) return []
  const trees = JSON.stringify(nodes.map((node) => ({ statements: [{ node }] })))
  const rows = await session.rows<[string]>('SELECT json_deserialize_sql(unnest($1::JSON::JSON[]))', [trees])
  return rows.map(([sql]) => sql)
}

export async function printExpressions(session: Session, nodes: ExpressionNode[]): Promise<string[]> {
  const printed = await printQueries(
    session,
    nodes.map((node) => selectOf([{ ...node, alias: '' }])),
  )
  return printed.map((sql) => sql.slice('SELECT '.length))
}

export function selectOf(
  select_list: ExpressionNode[],
  from?: TableNode,
  map: CommonTableNode[] = [],
): QueryNode {
  return {
    type: 'SELECT_NODE',
    modifiers: [],
    cte_map: { map },
    select_list,
    from_table: from ?? { type: 'EMPTY', alias: '' },
    group_expressions: [],
    group_sets: [],
    ...{ aggregate_handling: 'STANDARD_HANDLING' },
  }
}

export function columnNode(...column_names: string[]): ExpressionNode {
  return { class: 'COLUMN_REF', type: 'COLUMN_REF', alias: '', column_names }
}

export function tableNode(name: string, alias: string, columns: string[]): TableNode {
  return {
    type: 'BASE_TABLE',
    alias,
    table_name: name,
    qualified_name: { path: [name] },
    column_name_alias: columns,
  }
}

/** Every object in a tree, itself included. */
export function* nodesIn<Node>(tree: unknown): Generator<Partial<Node>> {
  const waiting = [tree]
  for (const node of waiting) {
    if (typeof node !== 'object' || node === null) continue
    yield node
    for (const child of Object.values(node)) waiting.push(child)
  }
}

export function hasCollation(tree: unknown): boolean {
  return [...nodesIn<ExpressionNode>(tree)].some(
    ({ collation }) => collation && collation.toUpperCase() !== 'C',
  )
}

/** A copy of a tree, in which `replace` has given its own for some nodes. Those it has not looked into. */
export function replacing<Tree, Node>(tree: Tree, replace: (node: Node) => unknown): Tree {
  if (typeof tree !== 'object' || tree === null) return tree
  if (Array.isArray(tree)) return tree.map((item) => replacing(item, replace)) as Tree
  const copy = (): object =>
    Object.fromEntries(Object.entries(tree).map(([key, child]) => [key, replacing(child, replace)]))
  return (replace(tree as Node) ?? copy()) as Tree
}
