// Reads the plan that DuckDB has optimised and written out as SQL. In that form joins are ordered, filters and columns
// are pushed down, casts and collations are spelt out, and subqueries have become joins.

import type { Session } from '../session.ts'
import {
  type CommonTableNode,
  columnNode,
  type ExpressionNode,
  nodesIn,
  printQueries,
  type QueryNode,
  replacing,
  selectOf,
  type TableNode,
  tableNode,
} from '../syntax.ts'
import { quoted } from '../text.ts'
import { conjunctsOf, Expressions, functionsOf, type Scope } from './expressions.ts'
import { readJoin } from './join.ts'
import { type Named, type Opaque, type Operand, type Relation, Uncuttable } from './relation.ts'
import { hasPlainLimit, readSelect } from './select.ts'
import { standInNumber } from './stand-in.ts'

const MARKER = '__mark_join_marker'

/** The common table expressions that can be named. */
type CommonTables = ReadonlyMap<string, Operand>

interface From {
  relation: Relation
  scope: Scope
}

export async function readPlan(root: QueryNode, session: Session): Promise<Operand> {
  const reader = new Reader(new Expressions(await functionsOf(session)))
  const plan = reader.query(root, new Map())
  await reader.print(session)
  return plan
}

class Reader {
  private readonly unprinted: [Opaque['query'], QueryNode][] = []
  private operandCount = 0

  constructor(private readonly expressions: Expressions) {}

  async print(session: Session): Promise<void> {
    await this.expressions.print(session)
    const texts = await printQueries(
      session,
      this.unprinted.map(([, node]) => node),
    )
    for (const [at, [query]] of this.unprinted.entries()) query.sql = texts[at]
  }

  query(node: QueryNode, outer: CommonTables): Operand {
    const tables = new Map(outer)
    for (const entry of node.cte_map.map) tables.set(entry.key, this.commonTable(entry, tables))
    const bare = { ...node, cte_map: { map: [] } }
    if (node.type === 'SET_OPERATION_NODE' && node.modifiers.length === 0) {
      const operands = (node.children ?? []).map((child) => this.query(child, tables))
      const columns = operands[0].outputs.map(() => this.expressions.newColumn())
      const operator = `${node.setop_type}${node.setop_all ? ' ALL' : ''}`
      return { relation: { kind: 'set', operator, operands, columns }, outputs: columns }
    }
    if (node.type !== 'SELECT_NODE') return this.opaque('a set operation', bare, tables)
    if (['EMPTY', 'EXPRESSION_LIST'].includes(node.from_table.type))
      return this.opaque('values', bare, tables)
    if (!hasPlainLimit(node)) return this.opaque('a limit that is no number', bare, tables)
    const { relation, scope } = this.from(node.from_table, tables)
    return readSelect(node, relation, scope, this.expressions)
  }

  private commonTable(entry: CommonTableNode, tables: CommonTables): Operand {
    const { aliases, query_node: node } = entry.value
    const all = aliases.map((name) => columnNode(name))
    const { relation: input, outputs } =
      node.type === 'RECURSIVE_CTE_NODE'
        ? this.opaque('recursion', selectOf(all, tableNode(entry.key, '', []), [entry]), tables)
        : this.query(node, tables)
    return { relation: { kind: 'shared', input, columns: [...new Set(outputs)] }, outputs }
  }

  private from(node: TableNode, tables: CommonTables): From {
    if (node.sample) throw new Uncuttable('its plan samples one side of a join')
    if (node.type === 'JOIN') return this.join(node, tables)
    const { relation, outputs } = this.table(node, tables)
    return { relation, scope: scopeOf(node, outputs) }
  }

  private table(node: TableNode, tables: CommonTables): Operand {
    const { expressions } = this
    const names = node.column_name_alias ?? []
    if (node.subquery) return this.query(node.subquery.node, tables)
    const table = standInNumber(node)
    if (table !== undefined) {
      const columns = names.map(() => expressions.newColumn())
      // A stand-in's first column only carries its number.
      return {
        relation: { kind: 'scan', table, conditions: [], columns: columns.slice(1) },
        outputs: columns,
      }
    }
    const shared = tables.get(node.table_name ?? '')
    if (!shared) {
      if (!node.function) throw new Uncuttable('it reads the catalog')
      const all = names.map((name) => columnNode(node.alias, name))
      return this.opaque(`${node.function.function_name}()`, selectOf(all, node), tables)
    }
    // Each reader has its own names for the columns, or a join of two could not tell them apart.
    const values = shared.outputs.map(
      (name): Named => [expressions.newColumn(), expressions.of(expressions.nodeOf(name))],
    )
    const columns = values.map(([name]) => name)
    return {
      relation: { kind: 'compute', input: shared.relation, values, unnested: [], columns },
      outputs: columns,
    }
  }

  private join(node: TableNode, tables: CommonTables): From {
    const { expressions } = this
    const left = this.from(node.left as TableNode, tables)
    const rightNode = node.right as TableNode
    if (isLateral(rightNode)) {
      if (node.ref_type !== 'CROSS') throw new Uncuttable('its plan has an outer lateral join')
      const added = (rightNode.column_name_alias ?? []).map(() => expressions.newColumn())
      const relation: Relation = {
        kind: 'lateral',
        input: left.relation,
        call: expressions.of(expressions.resolve(rightNode.function as ExpressionNode, left.scope)),
        hasOrdinality: rightNode.with_ordinality === 'WITH_ORDINALITY',
        added,
        columns: [...left.relation.columns, ...added],
      }
      return { relation, scope: new Map([...left.scope, ...scopeOf(rightNode, added)]) }
    }
    const right = this.from(rightNode, tables)
    const scope = new Map([...left.scope, ...right.scope])
    const conditions = conjunctsOf(node.condition).map((condition) => expressions.resolve(condition, scope))
    const relation = readJoin(node, [left.relation, right.relation], conditions, expressions)
    if (relation.marker) scope.set(MARKER, relation.marker)
    return { relation, scope }
  }

  /** Whatever it reads that can stand alone becomes an operand, and so is still cut. */
  private opaque(what: string, node: QueryNode, tables: CommonTables): Operand {
    const own = new Set(
      [...nodesIn<CommonTableNode>(node)].flatMap(({ key, value }) => (value?.query_node && key) || []),
    )
    const standsAlone = (table: TableNode): boolean => {
      const within = [...nodesIn<TableNode & CommonTableNode>(table)]
      const isFromOutside = (name: string): boolean =>
        !own.has(name) || within.some(({ key }) => key === name)
      return within.every(({ table_name }) => table_name === undefined || isFromOutside(table_name))
    }
    const readsTables = (table: TableNode): boolean =>
      [...nodesIn<TableNode>(table)].some((each) => each.table_name || standInNumber(each) !== undefined)
    const [names, operands]: [string[], Operand[]] = [[], []]
    const rest = replacing(node, (table: TableNode) => {
      if (!table.column_name_alias || !readsTables(table) || !standsAlone(table)) return undefined
      const name = `#operand ${++this.operandCount}`
      names.push(quoted(name))
      const { relation, outputs } = this.table(table, tables)
      const first = standInNumber(table) === undefined ? 0 : 1
      operands.push({ relation, outputs: outputs.slice(first) })
      return tableNode(name, table.alias, table.column_name_alias.slice(first))
    })
    const query = { sql: '' }
    this.unprinted.push([query, rest])
    const columns = Array.from({ length: widthOf(node) }, () => this.expressions.newColumn())
    return { relation: { kind: 'opaque', what, query, names, operands, columns }, outputs: columns }
  }
}

function scopeOf({ alias, column_name_alias: names = [] }: TableNode, columns: string[]): Scope {
  return new Map(names.map((name, at) => [`${alias}.${name}`, columns[at]]))
}

function isLateral({ function: call }: TableNode): boolean {
  return [...nodesIn<ExpressionNode>(call)].some(({ column_names = [] }) => column_names.length > 1)
}

function widthOf({ children, from_table, select_list }: QueryNode): number {
  return children ? widthOf(children[0]) : (from_table.values?.[0] ?? select_list).length
}
