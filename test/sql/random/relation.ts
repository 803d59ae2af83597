// What the query generator knows of a SELECT that it has written, and so what it may build upon it.

import type { Dice } from './dice.ts'
import type { Table } from './tables.ts'
import { areComparable, COMPUTED, DOMAIN, STORED, type Type } from './types.ts'

export interface Column {
  /** No two in a query are the same, so a subquery can name an outer column without a prefix. */
  name: string
  type: Type
  /** It stands for several equal values, such as 'a' and 'A' without case, and may be spelled as any. */
  isAmbiguous?: boolean
}

export interface Computed extends Column {
  sql: string
}

export interface Relation {
  sql: string
  columns: Column[]
  /** An estimate, on the high side. */
  rows: number
  /** What it was last joined, grouped or partitioned by. The next operator is likely to use them again. */
  keys: Column[]
  /** No two rows have equal values here. */
  unique?: Column
}

export interface Context {
  dice: Dice
  tables: Table[]
  newName(prefix?: string): string
  /** Any relation, one level less deep, of about `maxRows` at most. */
  input(maxRows: number): Relation
}

export type Operator = (context: Context, maxRows: number) => Relation

export const names = (columns: Column[]) => columns.map(({ name }) => name).join(', ')

export const selectList = (columns: (Column | Computed)[]) =>
  columns.map((column) => ('sql' in column ? `${column.sql} AS ${column.name}` : column.name)).join(', ')

/** The columns as the next SELECT sees them. */
export const outputs = (columns: Column[]): Column[] =>
  columns.map(({ name, type, isAmbiguous }) => ({ name, type, isAmbiguous }))

export const merged = <C extends Column>(column: C): C => ({ ...column, isAmbiguous: !!column.type.normal })

export const without = (columns: Column[], others: Column[]) =>
  columns.filter(({ name }) => !others.some((other) => other.name === name))

export function computed(context: Context, sql: string, type: Type, isAmbiguous = false): Computed {
  return { name: context.newName(), sql, type, isAmbiguous }
}

/** The value as text that has one right spelling. */
export function textOf({ name, type, isAmbiguous }: Column): string {
  return `${isAmbiguous && type.normal ? type.normal(name) : name}::VARCHAR`
}

/** An INTEGER below `DOMAIN`, or null, from a column of any type. */
export function numberOf(column: Column): string {
  if (column.type.isInteger) return `abs(${column.name} % ${DOMAIN})::INTEGER`
  return `(md5_number_lower(${textOf(column)}) % ${DOMAIN})::INTEGER`
}

export function anyNumber({ dice }: Context, columns: Column[]): string {
  const integers = columns.filter(({ type }) => type.isInteger)
  return numberOf(dice.pick(integers.length > 0 && dice.chance(0.85) ? integers : columns))
}

export function anyType({ dice }: Context): Type {
  return dice.pick(dice.chance(0.75) ? COMPUTED : STORED)
}

export function derived(context: Context, columns: Column[], type: Type): Computed {
  return computed(context, type.from(anyNumber(context, columns)), type)
}

export function keysOf({ dice }: Context, { keys, columns }: Relation): Column[] {
  if (keys.length === 0 || dice.chance(0.25)) return dice.sample(columns, dice.pick([1, 1, 1, 2, 2, 3]))
  // Part of the old key, or more than it, is where a reused partitioning can go wrong.
  return dice.weighted([
    [5, keys],
    [2, dice.sample(keys, dice.between(1, keys.length))],
    [1, [...keys, ...dice.sample(without(columns, keys), 1)]],
  ])
}

export function extended(input: Relation, added: Computed[]): Relation {
  if (added.length === 0) return input
  const sql = `SELECT *, ${selectList(added)} FROM (${input.sql})`
  return { ...input, sql, columns: [...input.columns, ...outputs(added)] }
}

/** The input, whose `keys` now match `wanted` one by one. Those that it lacked are computed. */
export function keyedLike(
  context: Context,
  input: Relation,
  wanted: Column[],
  mayMixTypes: boolean,
): Relation {
  const { dice } = context
  const keys: Column[] = []
  const added: Computed[] = []
  for (const { type } of wanted) {
    const isMixed = mayMixTypes && dice.chance(0.5)
    const fits = (other: Type) => (isMixed ? areComparable(type, other) : type.name === other.name)
    const candidates = [...input.keys, ...dice.sample(input.columns, input.columns.length)]
    const found = without(candidates, keys).find((column) => fits(column.type))
    const others = isMixed ? [...STORED, ...COMPUTED].filter(fits) : []
    if (!found) added.push(derived(context, input.columns, dice.pick([type, ...others])))
    keys.push(found ?? outputs(added)[added.length - 1])
  }
  return { ...extended(input, added), keys }
}

/** The keys and a few other columns, so that joins do not make rows ever wider. */
export function narrowed({ dice }: Context, columns: Column[], keys: Column[], most = 4): Column[] {
  return [...keys, ...dice.sample(without(columns, keys), dice.between(1, most))]
}

export function sortKey({ dice }: Context, sql: string): string {
  return sql + dice.pick(['', '', ' DESC']) + dice.pick(['', '', ' NULLS FIRST', ' NULLS LAST'])
}

/** An order in which only rows that cannot be told apart are tied. */
export function totalOrder(context: Context, input: Relation, first?: Column[]): string {
  const leading = first ?? keysOf(context, input)
  const rest = without(input.unique ? [input.unique] : input.columns, leading)
  const spelled = input.unique
    ? []
    : input.columns.filter(({ type, isAmbiguous }) => type.normal && !isAmbiguous)
  return [
    ...leading.map(({ name }) => sortKey(context, name)),
    ...rest.map(({ name }) => name),
    ...spelled.map((column) => `encode(${textOf(column)})`),
  ].join(', ')
}
