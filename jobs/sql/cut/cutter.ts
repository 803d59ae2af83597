import type { Relation } from '../plan/relation.ts'
import type { Table } from '../tables/table.ts'
import type { Exchange } from './exchange.ts'
import type { Flow } from './flow.ts'

/** What a rule works with. */
export interface Cutter {
  exchange: Exchange
  tables: { name: string; table: Table }[]
  /** Whether the plan names a collation anywhere. */
  hasCollations: boolean
  /** The common table expressions that have been computed, each with the way to read it. */
  shared: Map<Relation, () => Flow>
  /** The relation as a flow of just those of its columns that are among `wanted`. It runs the steps that lead up to it. */
  cut(relation: Relation, wanted: string[]): Promise<Flow>
}

/** Makes a flow of a relation that has at least the wanted columns. */
export type Rule<Kind extends Relation['kind']> = (
  relation: Relation & { kind: Kind },
  wanted: string[],
  cutter: Cutter,
) => Promise<Flow>
