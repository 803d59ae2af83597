// While DuckDB plans, each table is a stand-in: a call that has the table's types and about its number of rows, and no
// statistics. The first argument says which table it is.

import { type ExpressionNode, nodesIn, type TableNode } from '../syntax.ts'
import type { Table } from '../tables/table.ts'
import { literal } from '../text.ts'

const MARK = 'mrpeer table '

/** A query of the table's columns, in order. */
export function standIn({ columns, rows }: Table, number: number): string {
  const nulls = columns.map(({ type }) => `NULL::${type}`)
  const outputs = columns.map((_, at) => `column${at + 1}`)
  return `SELECT ${outputs.join(', ')} FROM repeat_row(${literal(MARK + number)}, ${nulls.join(', ')}, num_rows := ${rows})`
}

export function standInNumber({ function: call }: Partial<TableNode>): number | undefined {
  if (call?.function_name !== 'repeat_row') return undefined
  const text = [...nodesIn<ExpressionNode>(call.arguments?.[0])].find((node) => node.literal)?.literal?.text
  return text?.startsWith(MARK) ? Number(text.slice(MARK.length)) : undefined
}
