// A query as a tree of relations. Every column has one name in the whole tree, so an operator passes on its input's
// columns as they are, and only adds its own.

/** The query has no sound cut, and runs whole in one task. The message completes "since". */
export class Uncuttable extends Error {}

export interface Expression {
  sql: string
  /** Those that it reads, quoted. */
  columns: string[]
  /** It may give another value each time, as `random()` does. */
  isVolatile: boolean
}

export type Named = [column: string, value: Expression]

/** A row passes only if its column is at least, or at most, a constant. */
export interface Bound {
  column: string
  isLower: boolean
  value: Expression
}

export interface Condition extends Expression {
  bounds: Bound[]
}

export interface Order {
  column: string
  /** Such as `DESC NULLS LAST`. */
  direction: string
}

export interface Scan {
  kind: 'scan'
  /** Its place among the query's tables. Its columns are the table's, in order. */
  table: number
  conditions: Condition[]
  limit?: number
}

export interface Compute {
  kind: 'compute'
  input: Relation
  values: Named[]
  /** Those that give a row for each element of a list, and so matter even if nothing reads them. */
  unnested: string[]
}

export interface Filter {
  kind: 'filter'
  input: Relation
  conditions: Expression[]
}

/** A table function that is called for each row. */
export interface Lateral {
  kind: 'lateral'
  input: Relation
  call: Expression
  hasOrdinality: boolean
  added: string[]
}

export interface Sample {
  kind: 'sample'
  input: Relation
  clause: string
  /** Each row's chance is its own. */
  isPerRow: boolean
}

export interface AggregateCall {
  column: string
  call: Expression
  /** What it gives: a value or a state. With DISTINCT or ORDER BY it is `whole`, and must see all of a group's rows. */
  form: 'value' | 'state' | 'whole'
}

export interface Aggregate {
  kind: 'aggregate'
  input: Relation
  groups: string[]
  calls: AggregateCall[]
}

export interface Window {
  kind: 'window'
  input: Relation
  /** A call reads its keys from columns of their own, which the input does not have. Calls share those of equal keys. */
  calls: { column: string; call: Expression; partitionBy: Named[] }[]
}

/** The first row in `order` for each value of the keys. */
export interface Distinct {
  kind: 'distinct'
  input: Relation
  keys: string[]
  order: Order[]
}

export interface Sort {
  kind: 'sort'
  input: Relation
  order: Order[]
}

export interface Limit {
  kind: 'limit'
  input: Relation
  count?: number
  offset: number
}

export type Side = 0 | 1

export interface Join {
  kind: 'join'
  sides: [Relation, Relation]
  /** As SQL writes it, such as `LEFT JOIN`. */
  operator: string
  /** The sides whose rows matter only where they match, so that every task may be given all of them. */
  lookups: Side[]
  /** The sides whose columns are never filled in with nulls. */
  intact: Side[]
  /** The conditions that equate one side with the other, and the rest. */
  keys: { of: [Expression, Expression]; matchesNull: boolean }[]
  conditions: Expression[]
  /** For a mark join, the column that says whether a row had a match. */
  marker?: string
}

/** Its own columns are these, by position, of each input. */
export interface Operand {
  relation: Relation
  outputs: string[]
}

export interface SetOperation {
  kind: 'set'
  /** Such as `EXCEPT ALL`. */
  operator: string
  operands: Operand[]
}

/** A common table expression, which several relations may read. */
export interface Shared {
  kind: 'shared'
  input: Relation
}

/** SQL that no rule looks into. It knows each operand by the name at its place in `names`. */
export interface Opaque {
  kind: 'opaque'
  what: string
  query: { sql: string }
  names: string[]
  operands: Operand[]
}

export type Relation = { columns: string[] } & (
  | Scan
  | Compute
  | Filter
  | Lateral
  | Sample
  | Aggregate
  | Window
  | Distinct
  | Sort
  | Limit
  | Join
  | SetOperation
  | Shared
  | Opaque
)

export function columnsIn(expressions: Expression[]): string[] {
  return expressions.flatMap(({ columns }) => columns)
}

export function orderBy(order: Order[]): string {
  return order.length > 0
    ? ` ORDER BY ${order.map(({ column, direction }) => `${column} ${direction}`).join(', ')}`
    : ''
}

export function allOf(conditions: { sql: string }[]): string {
  return conditions.map(({ sql }) => `(${sql})`).join(' AND ')
}
