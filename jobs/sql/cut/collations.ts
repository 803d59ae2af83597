// A plan compares keys byte by byte. Where a collation applies, DuckDB has already put a call such as `lower` around the
// key, and in a few places, such as GROUP BY ALL, it applies none. Bound again as SQL, every key would be compared by its
// collation, which a hash ignores. So the rules take the collation off their keys.

import { DuckDBTypeId } from '@duckdb/node-api'
import { Uncuttable } from '../plan/relation.ts'
import type { ExchangedColumn } from '../types.ts'
import type { Cutter } from './cutter.ts'
import type { Flow } from './flow.ts'

/** Those of the keys that have a collation. */
export async function collatedKeys(flow: Flow, keys: string[], cutter: Cutter): Promise<ExchangedColumn[]> {
  if (!cutter.hasCollations) return []
  const collated = (await cutter.exchange.describe(flow, keys)).filter(({ isCollated }) => isCollated)
  if (collated.every(({ type }) => type.typeId === DuckDBTypeId.VARCHAR)) return collated
  throw new Uncuttable('a list or a struct of collated text is a key')
}

export function asBytes(key: string): string {
  return `(${key}) COLLATE C`
}
