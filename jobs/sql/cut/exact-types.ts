// Asks DuckDB for the types of a query's columns, with what its API leaves out of a type: a collation, or the aggregate
// that a value is a state of.

import type { Session } from '../session.ts'
import { hasCollation, parse, printExpressions } from '../syntax.ts'
import type { ExchangedColumn } from '../types.ts'

type ExactType = Omit<ExchangedColumn, 'name'>

export class ExactTypes {
  /** By the query, and by its plan. Each call of DuckDB takes a few milliseconds, and rules ask again and again. */
  private readonly known = new Map<string, ExactType[]>()

  constructor(private readonly session: Session) {}

  of(query: string): Promise<ExactType[]> {
    return this.remembered(query, async () => {
      // DuckDB plans a query with no rows as a null of each column's exact type.
      const [[, plan]] = await this.session.rows<[string, string]>(
        `EXPLAIN (SQL) SELECT * FROM (${query}) WHERE false`,
      )
      return this.remembered(plan, () => this.ofNulls(plan))
    })
  }

  private async remembered(sql: string, find: () => Promise<ExactType[]>): Promise<ExactType[]> {
    const types = this.known.get(sql) ?? (await find())
    this.known.set(sql, types)
    return types
  }

  private async ofNulls(plan: string): Promise<ExactType[]> {
    const { session } = this
    const nodes = (await parse(session, plan)).select_list
    const states = nodes.map((node) => (node.function_name === 'to_aggregate_state' && node.arguments) || [])
    const texts = await printExpressions(session, [
      ...nodes,
      ...states.flat().map(({ expression }) => expression),
    ])
    const witnesses = texts.splice(0, nodes.length)
    const columns = await session.columnsOf(`SELECT ${witnesses.join(', ')}`)
    return nodes.map((node, at) => ({
      type: columns[at][1],
      witness: witnesses[at],
      isCollated: hasCollation(node),
      stateOf: states[at].length > 0 ? texts.splice(0, states[at].length) : undefined,
    }))
  }
}
