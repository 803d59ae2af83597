// A common table expression is computed once and kept, so all its readers see the same rows. One that only reads files
// is read again instead, which is cheaper than a copy.

import type { Expression, Relation } from '../../plan/relation.ts'
import type { Rule } from '../cutter.ts'

export const shared: Rule<'shared'> = async (relation, wanted, cutter) => {
  const { input, columns } = relation
  let read = cutter.shared.get(relation)
  if (read) return read()
  if (onlyReads(input)) {
    const flow = await cutter.cut(input, wanted)
    if (flow.isRereadable) return flow
  }
  read = await cutter.exchange.share(await cutter.cut(input, columns))
  cutter.shared.set(relation, read)
  return read()
}

/** Cutting such a relation runs no step, and what any of its columns holds is the same each time. */
function onlyReads(relation: Relation): boolean {
  const areSteady = (expressions: Expression[]): boolean => !expressions.some(({ isVolatile }) => isVolatile)
  if (relation.kind === 'scan') return areSteady(relation.conditions)
  if (relation.kind === 'shared') return onlyReads(relation.input)
  return (
    relation.kind === 'compute' &&
    areSteady(relation.values.map(([, value]) => value)) &&
    onlyReads(relation.input)
  )
}
