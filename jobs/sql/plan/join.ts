// Reads a join of DuckDB's plan: what kind it is, and which of its conditions are keys.

import type { ExpressionNode, TableNode } from '../syntax.ts'
import type { Expressions } from './expressions.ts'
import { type Join, type Relation, type Side, Uncuttable } from './relation.ts'

type Kind = Pick<Join, 'operator' | 'lookups' | 'intact'>

const FULL: Kind = { operator: 'FULL JOIN', lookups: [], intact: [] }
const KINDS: Record<string, Kind> = {
  INNER: { operator: 'JOIN', lookups: [0, 1], intact: [0, 1] },
  LEFT: { operator: 'LEFT JOIN', lookups: [1], intact: [0] },
  RIGHT: { operator: 'RIGHT JOIN', lookups: [0], intact: [1] },
  FULL,
  OUTER: FULL,
  SEMI: { operator: 'SEMI JOIN', lookups: [1], intact: [0] },
  ANTI: { operator: 'ANTI JOIN', lookups: [1], intact: [0] },
  MARK: { operator: 'JOIN BY (TYPE MARK)', lookups: [1], intact: [0] },
  SINGLE: { operator: 'JOIN BY (TYPE SINGLE)', lookups: [1], intact: [0] },
}

/** `conditions` have been resolved. */
export function readJoin(
  node: TableNode,
  given: [Relation, Relation],
  conditions: ExpressionNode[],
  expressions: Expressions,
): Relation & Join {
  const type = node.join_type ?? ''
  const isFlipped = type.startsWith('RIGHT_')
  const sides: Join['sides'] = isFlipped ? [given[1], given[0]] : given
  const sideOf = (operand?: ExpressionNode): Side | undefined => {
    const columns = operand ? expressions.columnsIn(operand) : []
    return ([0, 1] as const).find(
      (side) => columns.length > 0 && columns.every((name) => sides[side].columns.includes(name)),
    )
  }
  const asKey = ({ type: comparison, left, right }: ExpressionNode): Join['keys'] => {
    const matchesNull = comparison === 'COMPARE_NOT_DISTINCT_FROM'
    const [leftSide, rightSide] = [sideOf(left), sideOf(right)]
    if (!matchesNull && comparison !== 'COMPARE_EQUAL') return []
    if (leftSide === undefined || rightSide === undefined || leftSide === rightSide) return []
    const [one, other] = [left, right].map((operand) => expressions.of(operand as ExpressionNode))
    return one.isVolatile || other.isVolatile
      ? []
      : [{ of: leftSide === 0 ? [one, other] : [other, one], matchesNull }]
  }
  const keys = conditions.map(asKey)
  const marker = type === 'MARK' ? expressions.newColumn() : undefined
  return {
    kind: 'join',
    ...kindOf(isFlipped ? type.slice('RIGHT_'.length) : type, node.ref_type),
    sides,
    keys: keys.flat(),
    conditions: conditions.flatMap((condition, at) => (keys[at].length > 0 ? [] : expressions.of(condition))),
    marker,
    columns: [...sides[0].columns, ...(marker ? [marker] : sides[1].columns)],
  }
}

function kindOf(type: string, manner?: string): Kind {
  const kind = KINDS[type]
  if (kind && manner === 'REGULAR') return kind
  if (kind && manner === 'CROSS') return { ...kind, operator: 'CROSS JOIN' }
  if (manner === 'POSITIONAL') return { operator: 'POSITIONAL JOIN', lookups: [], intact: [] }
  // A row's match is the nearest of all on the right, so no task may see only some of them.
  if (kind && manner === 'ASOF')
    return { ...kind, operator: `ASOF ${kind.operator}`, lookups: kind.lookups.filter((side) => side === 1) }
  throw new Uncuttable(`its plan has a join of the kind ${manner} ${type}`)
}
