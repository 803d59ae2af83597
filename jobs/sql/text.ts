// Writes names and values into SQL, so that they stay names and values.

import type { Entries } from '../plan.ts'

export function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`
}

export function literal(text: string | null): string {
  return text === null ? 'NULL' : `'${text.replaceAll("'", "''")}'`
}

/** DuckDB takes every path for a glob, in which a wildcard stands for itself only within brackets. */
export function pathList(paths: string[]): string {
  return `[${paths.map((path) => literal(path.replace(/[*?[]/g, '[$&]'))).join(', ')}]`
}

/** A row needs a column even if only its being there matters, as for `count(*)`. */
export function selectList(values: string[]): string {
  return values.length > 0 ? values.join(', ') : 'TRUE AS "#"'
}

export function withViews(views: Entries<string>, sql: string): string {
  if (views.length === 0) return sql
  return `WITH ${views.map(([name, query]) => `${name} AS NOT MATERIALIZED (${query})`).join(', ')} FROM (${sql})`
}

export function structOf(types: Entries<string>): string {
  return `{${types.map(([name, type]) => `${literal(name)}: ${literal(type)}`).join(', ')}}`
}

/** DuckDB takes names for one if they differ only in the case of ASCII letters. */
export function folded(name: string): string {
  return name.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase())
}

/** A repeat gets a number, as DuckDB gives it. */
export function distinctNames(names: string[]): string[] {
  const taken = new Set<string>()
  return names.map((given) => {
    const name = given || 'column'
    let free = name
    for (let number = 1; taken.has(folded(free)); number++) free = `${name}_${number}`
    taken.add(folded(free))
    return free
  })
}
