// A query as a client submits it. Its bundle is a header line and this, as JSON.

import type { Entries } from '../plan.ts'

const HEADER = '// mrpeer query 1\n'

/**
 * `cells` is for printing. Each part has a line of JSON with the columns' `names` and `types`, and then a line for each
 * row: an array of its values as text, or null. `objects` is Parquet that only the client reads, in which an interval is
 * the object that it will be.
 */
export type ResultFormat = 'parquet' | 'csv' | 'jsonl' | 'cells' | 'objects'

/** A parameter's value. Text stands for itself, and takes the type that its place in the query calls for. */
export type Value = string | { type: string; text: string | null }

export interface Script {
  /** Statements, of which the last gives the rows. */
  text: string
  /** What errors call the text: its file, or `the query`. */
  source: string
  /** Definitions that were made earlier at a prompt, a statement each. */
  session: string[]
  /** The paths that have been given names. */
  tables: Entries<string>
  params: Entries<Value>
  /** Those that stand for a template's values, and so cannot be meant as a part of a string or a comment. */
  required?: string[]
  /** The client's, since the peers' may differ. */
  timeZone: string
}

export interface Query extends Script {
  format: ResultFormat
  /** Its rows are the lines of its plan, as if it began with EXPLAIN. */
  isExplained?: boolean
  /** Set if the job has one machine to itself, with this many slots. */
  localSlots?: number
}

/** A path that a script does not spell out may come from a parameter, so the status page must not show it. */
export function spellsOut({ text, session, tables }: Script, paths: string[]): boolean {
  const written = [text, ...session, ...tables.flat()]
  return paths.every((path) => written.some((each) => each.includes(path)))
}

export function toQueryBundle(query: Query): string {
  return HEADER + JSON.stringify(query)
}

export function fromQueryBundle(bundle: string): Query | undefined {
  return bundle.startsWith(HEADER) ? JSON.parse(bundle.slice(HEADER.length)) : undefined
}
