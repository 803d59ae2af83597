// Turns the expressions of DuckDB's plan into ours: with our names for columns, and as text.

import type { Session } from '../session.ts'
import { columnNode, type ExpressionNode, nodesIn, printExpressions, replacing } from '../syntax.ts'
import { quoted } from '../text.ts'
import { type Bound, type Condition, type Expression, Uncuttable } from './relation.ts'

/** Our name for each column that DuckDB's plan calls `alias.column`. */
export type Scope = Map<string, string>

export interface Functions {
  aggregates: Set<string>
  volatile: Set<string>
  /** Such as `now`, which would give each task another answer. DuckDB's plan has nearly always put a value in its place. */
  perQuery: Set<string>
}

/** For each comparison of a column with a constant: whether the constant is a lower bound, and whether an upper one. */
const BOUNDING: Record<string, boolean[]> = {
  COMPARE_EQUAL: [true, false],
  COMPARE_GREATERTHAN: [true],
  COMPARE_GREATERTHANOREQUALTO: [true],
  COMPARE_LESSTHAN: [false],
  COMPARE_LESSTHANOREQUALTO: [false],
}

let known: Functions | undefined

export async function functionsOf(session: Session): Promise<Functions> {
  if (known) return known
  const rows = await session.rows<[string, string, string]>(
    `SELECT DISTINCT function_name, function_type, stability FROM duckdb_functions() WHERE internal`,
  )
  const having = (column: number, value: string): Set<string> =>
    new Set(rows.filter((row) => row[column] === value).map(([name]) => name))
  const volatile = having(2, 'VOLATILE')
  // It is called volatile only so that it is not raised too early.
  volatile.delete('error')
  known = { aggregates: having(1, 'aggregate'), volatile, perQuery: having(2, 'CONSISTENT_WITHIN_QUERY') }
  return known
}

export class Expressions {
  /** Printed all at once, since each call of DuckDB takes a millisecond. */
  private readonly unprinted: [Expression, ExpressionNode][] = []
  private readonly ownNames = new Map<string, string>()

  constructor(readonly functions: Functions) {}

  newColumn(): string {
    const name = `#${this.ownNames.size + 1}`
    this.ownNames.set(quoted(name), name)
    return quoted(name)
  }

  nodeOf(column: string): ExpressionNode {
    return columnNode(this.ownNames.get(column) as string)
  }

  /** The column that a resolved node is, if it is nothing more. */
  columnOf({ column_names: names }: Partial<ExpressionNode>): string | undefined {
    return names?.length === 1 && this.ownNames.has(quoted(names[0])) ? quoted(names[0]) : undefined
  }

  /** The same expression over our columns. */
  resolve(node: ExpressionNode, scope: Scope): ExpressionNode {
    const parameters = new Set(
      [...nodesIn<ExpressionNode>(node)].flatMap(({ lhs }) =>
        [...nodesIn<ExpressionNode>(lhs)].flatMap(({ column_names = [] }) => column_names),
      ),
    )
    const resolved = replacing(node, ({ class: kind, column_names: names }: ExpressionNode) => {
      if (kind === 'SUBQUERY' || kind === 'STAR')
        throw new Uncuttable('its plan has a subquery that is no join')
      if (kind !== 'COLUMN_REF' || !names || (names.length === 1 && parameters.has(names[0])))
        return undefined
      const column = scope.get(names.join('.'))
      if (!column) throw new Uncuttable(`its plan reads ${names.join('.')} from another part of the query`)
      return this.nodeOf(column)
    })
    return { ...resolved, alias: '' }
  }

  columnsIn(node: ExpressionNode): string[] {
    return [...nodesIn<ExpressionNode>(node)].flatMap((each) => this.columnOf(each) ?? [])
  }

  /** Its `sql` is there once `print` has been called. */
  of(node: ExpressionNode): Expression {
    const calls = [...nodesIn<ExpressionNode>(node)].flatMap(({ function_name }) => function_name ?? [])
    const unfixed = calls.find((name) => this.functions.perQuery.has(name))
    if (unfixed) throw new Uncuttable(`${unfixed}() would differ between tasks`)
    const expression = {
      sql: this.columnOf(node) ?? '',
      columns: this.columnsIn(node),
      isVolatile: calls.some((name) => this.functions.volatile.has(name)),
    }
    if (!expression.sql) this.unprinted.push([expression, node])
    return expression
  }

  conditionOf(node: ExpressionNode): Condition {
    return Object.assign(this.of(node), { bounds: this.boundsOf(node) })
  }

  async print(session: Session): Promise<void> {
    const texts = await printExpressions(
      session,
      this.unprinted.map(([, node]) => node),
    )
    for (const [at, [expression]] of this.unprinted.entries()) expression.sql = texts[at]
  }

  private boundsOf({ type, left, right, input, lower, upper }: ExpressionNode): Bound[] {
    const boundOf = (subject: ExpressionNode, constant: ExpressionNode, isLower: boolean): Bound[] => {
      const column = this.columnOf(subject)
      const value = column && this.columnsIn(constant).length === 0 ? this.of(constant) : undefined
      return column && value && !value.isVolatile ? [{ column, isLower, value }] : []
    }
    if (input && lower && upper) return [...boundOf(input, lower, true), ...boundOf(input, upper, false)]
    if (!left || !right) return []
    return (BOUNDING[type] ?? []).flatMap((isLower) => [
      ...boundOf(left, right, isLower),
      ...boundOf(right, left, !isLower),
    ])
  }
}

export function conjunctsOf(node: ExpressionNode | null | undefined): ExpressionNode[] {
  if (!node) return []
  return node.type === 'CONJUNCTION_AND' ? (node.children ?? []).flatMap(conjunctsOf) : [node]
}
