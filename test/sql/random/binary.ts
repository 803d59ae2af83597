// The operators that bring two relations together: joins, subqueries, set operations and CTEs.

import { aggregate, condition, unorderedAggregate } from './expressions.ts'
import {
  anyNumber,
  type Column,
  type Computed,
  type Context,
  computed,
  extended,
  keyedLike,
  keysOf,
  merged,
  names,
  narrowed,
  type Operator,
  outputs,
  type Relation,
  selectList,
  totalOrder,
} from './relation.ts'
import { ARRAY, BIGINT, BOOLEAN, INTEGER } from './types.ts'

/** Two inputs with matching keys. */
function pair(context: Context, leftRows: number, rightRows: (left: Relation) => number, mayMixTypes = true) {
  const input = context.input(leftRows)
  const left = { ...input, keys: keysOf(context, input) }
  return [left, keyedLike(context, context.input(rightRows(left)), left.keys, mayMixTypes)]
}

function equalKeys({ dice }: Context, left: Relation, right: Relation): string {
  const equal = ({ name }: Column, index: number) =>
    dice.sample([name, right.keys[index].name], 2).join(dice.chance(0.2) ? ' IS NOT DISTINCT FROM ' : ' = ')
  return left.keys.map(equal).join(' AND ')
}

function across(context: Context, left: Relation, right: Relation): string {
  const operator = context.dice.pick(['<=', '>=', '<>'])
  return `${anyNumber(context, left.columns)} ${operator} ${anyNumber(context, right.columns)}`
}

function joinCondition(context: Context, left: Relation, right: Relation): string {
  const { dice } = context
  const extra = dice.pick([
    across(context, left, right),
    condition(context, dice.pick([left, right]).columns),
  ])
  return equalKeys(context, left, right) + dice.maybe(0.35, ` AND ${extra}`)
}

function joined(context: Context, left: Relation, right: Relation, from: string, rows: number): Relation {
  const columns = narrowed(context, [...left.columns, ...right.columns], [...left.keys, ...right.keys])
  return {
    sql: `SELECT ${names(columns)} FROM ${from}`,
    columns,
    rows,
    keys: context.dice.pick([left, right]).keys,
  }
}

/** DuckDB 2.0 fills an ARRAY from the optional side of a join with stray memory, so there is no answer to match. */
const hasArray = ({ columns }: Relation) => columns.some(({ type }) => type === ARRAY)

function joinKind({ dice }: Context, left: Relation, right: Relation, isFull = false): string {
  const kind = isFull ? 'FULL' : dice.pick(['INNER', 'INNER', 'LEFT', 'LEFT', 'RIGHT', 'FULL'])
  return hasArray(left) || hasArray(right) ? 'INNER' : kind
}

/** With skewed keys, about one pair of rows in four matches. */
export const join: Operator = (context, maxRows) => {
  const leftRows = Math.max(20, (maxRows * 4) ** context.dice.pick([0.35, 0.5, 0.65]))
  const [left, right] = pair(context, leftRows, ({ rows }) => Math.max(20, (maxRows * 4) / Math.max(rows, 4)))
  const from = `(${left.sql}) ${joinKind(context, left, right)} JOIN (${right.sql}) ON ${joinCondition(context, left, right)}`
  return joined(context, left, right, from, Math.max(left.rows + right.rows, (left.rows * right.rows) / 4))
}

/** One row for each value of the keys. */
function grouped(context: Context, input: Relation): Relation {
  const keys = input.keys.map(merged)
  const list = [...keys, aggregate(context, input)]
  const sql = `SELECT ${selectList(list)} FROM (${input.sql}) GROUP BY ${names(keys)}`
  return { sql, columns: outputs(list), rows: input.rows, keys }
}

/** One side has each key once, so both can be large. */
export const lookupJoin: Operator = (context, maxRows) => withLookup(context, maxRows, false)

export const fullLookupJoin: Operator = (context, maxRows) => withLookup(context, maxRows, true)

function withLookup(context: Context, maxRows: number, isFull: boolean): Relation {
  const { dice } = context
  const [many, other] = pair(context, maxRows, () => maxRows)
  const isById =
    many.keys.length === 1 && many.keys[0].type.family === 'number' && other.unique?.type.isInteger
  const one = isById ? { ...other, keys: [other.unique as Column] } : grouped(context, other)
  const [left, right] = dice.sample([many, one], 2)
  const from = `(${left.sql}) ${joinKind(context, left, right, isFull)} JOIN (${right.sql}) ON ${joinCondition(context, left, right)}`
  return joined(context, left, right, from, many.rows + one.rows)
}

/** Two tables as they are stored, by keys that rise from file to file. */
export const joinInOrder: Operator = (context, maxRows) => {
  const { dice } = context
  const inPieces = context.tables.filter(
    ({ layout, fileRows }) => layout === 'parquet' && fileRows.length > 1,
  )
  const usual = dice.pick(inPieces.length > 0 ? inPieces : context.tables)
  const stored = (): Relation => {
    const { name, columns, rows } = dice.chance(0.7) ? usual : dice.pick(context.tables)
    const read = columns.slice(0, 3).map((column) => computed(context, column.name, column.type))
    const where = dice.maybe(0.3, ` AND ${condition(context, outputs(columns.slice(0, 3)))}`)
    const sql = `SELECT ${selectList(read)} FROM ${name} WHERE id < ${Math.ceil(maxRows / 2)}${where}`
    return { sql, columns: outputs(read), rows, keys: outputs([dice.pick([read[0], read[2], read[2]])]) }
  }
  const [left, right] = [stored(), stored()]
  const isIn = computed(
    context,
    `${names(left.keys)} IN (SELECT ${names(right.keys)} FROM (${right.sql}))`,
    BOOLEAN,
  )
  const on = dice.chance(0.25)
    ? `${names(left.keys)} IS NOT DISTINCT FROM ${names(right.keys)}`
    : joinCondition(context, left, right)
  const from = (kind: string) => `(${left.sql}) ${kind} JOIN (${right.sql}) ON ${on}`
  return dice.weighted<Relation>([
    [4, joined(context, left, right, from(joinKind(context, left, right)), maxRows)],
    [1, { ...left, sql: `SELECT * FROM ${from(dice.pick(['SEMI', 'ANTI']))}` }],
    [3, extended(left, [isIn])],
  ])
}

export const joinUsing: Operator = (context, maxRows) => {
  const side = Math.max(20, Math.sqrt(maxRows * 4))
  const [left, right] = pair(context, side, () => side, false)
  const renames = right.keys.map(({ name }, index) => `${name} AS ${left.keys[index].name}`).join(', ')
  const keys = left.keys.map(merged)
  const rest = right.columns.filter(({ name }) => !right.keys.some((key) => key.name === name))
  const columns = narrowed(context, [...left.columns, ...rest], keys)
  const from = `(${left.sql}) ${joinKind(context, left, right)} JOIN (SELECT * RENAME (${renames}) FROM (${right.sql}))`
  return { sql: `SELECT ${names(columns)} FROM ${from} USING (${names(keys)})`, columns, rows: maxRows, keys }
}

export const semiJoin: Operator = (context, maxRows) => {
  const kind = context.dice.pick(['SEMI', 'ANTI'])
  const [left, right] = pair(context, maxRows, () => (kind === 'SEMI' ? 1000 : 30))
  return {
    ...left,
    sql: `SELECT * FROM (${left.sql}) ${kind} JOIN (${right.sql}) ON ${joinCondition(context, left, right)}`,
  }
}

export const joinWithoutKeys: Operator = (context, maxRows) => {
  const left = context.input(Math.max(10, maxRows ** 0.6))
  const right = context.input(Math.max(4, maxRows ** 0.4))
  const from = context.dice.pick([
    `(${left.sql}) CROSS JOIN (${right.sql})`,
    `(${left.sql}) ${joinKind(context, left, right)} JOIN (${right.sql}) ON ${across(context, left, right)}`,
  ])
  return joined(context, left, right, from, left.rows * right.rows + left.rows + right.rows)
}

export const asofJoin: Operator = (context, maxRows) => {
  const { dice } = context
  const sides = pair(context, maxRows, () => 1000, false)
  const times = sides.map(({ columns }) => computed(context, anyNumber(context, columns), INTEGER))
  const [left, timed] = sides.map((side, index) => extended(side, [times[index]]))
  // Two rows with the same key and time would both be the nearest.
  const keys = dice.chance(0.85) ? timed.keys.map(merged) : []
  const right = { ...grouped(context, { ...timed, keys: [...keys, ...outputs([times[1]])] }), keys }
  const nearest = `${times[0].name} ${dice.pick(['>=', '>', '<=', '<'])} ${times[1].name}`
  const on = keys.length > 0 ? `${equalKeys(context, left, right)} AND ${nearest}` : nearest
  const from = `(${left.sql}) ASOF ${dice.maybe(0.5, 'LEFT ')}JOIN (${right.sql}) ON ${on}`
  return joined(context, left, right, from, left.rows)
}

export const lateralJoin: Operator = (context, maxRows) => {
  const [left, right] = pair(context, Math.min(maxRows / 2, 500), () => 300)
  const nearest = `SELECT * FROM (${right.sql}) WHERE ${joinCondition(context, left, right)} ORDER BY ${totalOrder(context, right)} LIMIT 2`
  const from = `(${left.sql}) ${context.dice.pick(['INNER', hasArray(right) ? 'INNER' : 'LEFT'])} JOIN LATERAL (${nearest}) ON true`
  return joined(context, left, right, from, left.rows * 2)
}

/** A condition on the outer row that asks the inner relation. */
function subqueryTest(context: Context, outer: Relation, inner: Relation): string {
  const { dice } = context
  const not = dice.maybe(0.35, 'NOT ')
  const [mine, theirs] = [outer.keys[0].name, inner.keys[0].name]
  const from = `FROM (${inner.sql})`
  const where = dice.pick(['', ` WHERE ${theirs} IS NOT NULL`, ` WHERE ${across(context, outer, inner)}`])
  const correlated = `${from} WHERE ${joinCondition(context, outer, inner)}`
  const [myNumber, theirNumber] = [outer, inner].map(({ columns }) => anyNumber(context, columns))
  return dice.weighted([
    [4, `${mine} ${not}IN (SELECT ${theirs} ${from}${where})`],
    [1, `(${names(outer.keys)}) ${not}IN (SELECT ${names(inner.keys)} ${from})`],
    [1, `${myNumber} ${not}IN (SELECT ${theirNumber} ${correlated})`],
    [4, `${not}EXISTS (SELECT 1 ${correlated})`],
    [1, `EXISTS (SELECT 1 ${from}${where})`],
    [
      2,
      `${mine} ${dice.pick(['= ANY', '< ANY', '>= ANY', '<> ANY', '<> ALL', '>= ALL'])} (SELECT ${theirs} ${from}${where})`,
    ],
    [
      2,
      `${myNumber} ${dice.pick(['<=', '>='])} (SELECT avg(${theirNumber}) ${dice.pick([from, correlated])})`,
    ],
    [1, `(SELECT count(*) ${correlated}) ${dice.pick(['= 0', '< 3', '> 0'])}`],
  ])
}

export const subqueryInWhere: Operator = (context, maxRows) => {
  const { dice } = context
  const [outer, inner] = pair(context, Math.min(maxRows, 1500), () => dice.pick([20, 500]))
  const or = dice.maybe(0.25, ` OR ${condition(context, outer.columns)}`)
  return { ...outer, sql: `SELECT * FROM (${outer.sql}) WHERE ${subqueryTest(context, outer, inner)}${or}` }
}

export const subqueryInSelect: Operator = (context, maxRows) => {
  const { dice } = context
  const [outer, inner] = pair(context, Math.min(maxRows, 1500), () => dice.pick([20, 500]))
  const from = `FROM (${inner.sql})${dice.maybe(hasArray(inner) ? 0 : 0.7, ` WHERE ${joinCondition(context, outer, inner)}`)}`
  const call = unorderedAggregate(context, inner.columns)
  const { name, type, isAmbiguous } = dice.pick(inner.columns)
  const added = dice.weighted<Computed>([
    [3, computed(context, `(${subqueryTest(context, outer, inner)})`, BOOLEAN)],
    [2, { ...call, sql: `(SELECT ${call.sql} ${from})` }],
    [
      1,
      computed(
        context,
        `(SELECT ${name} ${from} ORDER BY ${totalOrder(context, inner)} LIMIT 1)`,
        type,
        isAmbiguous,
      ),
    ],
  ])
  return extended(outer, [added])
}

export const setOperation: Operator = (context, maxRows) => {
  const { dice } = context
  const operator = dice.pick([
    'UNION ALL',
    'UNION ALL',
    'UNION',
    'EXCEPT',
    'EXCEPT ALL',
    'INTERSECT',
    'INTERSECT ALL',
  ])
  const left = context.input(maxRows / 2)
  const keys = keysOf(context, left)
  const list = operator.startsWith('UNION') ? narrowed(context, left.columns, keys, 2) : keys
  const right = keyedLike(context, context.input(operator === 'EXCEPT' ? 20 : maxRows / 2), list, false)
  const keepsSpelling = (index) => operator === 'UNION ALL' && !right.keys[index].isAmbiguous
  const columns = list.map((column, index) => (keepsSpelling(index) ? column : merged(column)))
  const sql = `SELECT ${names(list)} FROM (${left.sql}) ${operator} SELECT ${names(right.keys)} FROM (${right.sql})`
  return { sql, columns, rows: left.rows + right.rows, keys: columns.slice(0, keys.length) }
}

export const cteUsedTwice: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(maxRows)
  const cte = context.newName('w')
  const first = { ...input, sql: `SELECT * FROM ${cte}`, keys: keysOf(context, input) }
  const copies = input.columns.map(({ name, type, isAmbiguous }) =>
    computed(context, name, type, isAmbiguous),
  )
  const second: Relation = {
    sql: `SELECT ${selectList(copies)} FROM ${cte}${dice.maybe(0.5, ` WHERE ${condition(context, input.columns)}`)}`,
    columns: outputs(copies),
    rows: input.rows,
    keys: outputs(first.keys.map(({ name }) => copies.find(({ sql }) => sql === name) as Column)),
  }
  const totals = grouped(context, second)
  const body = dice.pick<Relation>([
    joined(
      context,
      first,
      totals,
      `${cte} ${joinKind(context, first, totals)} JOIN (${totals.sql}) ON ${joinCondition(context, first, totals)}`,
      input.rows,
    ),
    { ...first, sql: `${first.sql} UNION ALL ${second.sql}`, rows: input.rows * 2, unique: undefined },
    {
      ...first,
      sql: `${first.sql} WHERE EXISTS (SELECT 1 FROM (${totals.sql}) WHERE ${joinCondition(context, first, totals)})`,
    },
  ])
  const hint = dice.pick(['', '', 'MATERIALIZED ', 'NOT MATERIALIZED '])
  return { ...body, sql: `WITH ${cte} AS ${hint}(${input.sql}) ${body.sql}` }
}

/** Two inputs that are partitioned already, though perhaps not by what joins them. */
export const joinOfGroups: Operator = (context, maxRows) => {
  const { dice } = context
  const [one, other] = [0, 1].map(() => {
    const input = context.input(Math.max(20, Math.sqrt(maxRows * 4)))
    return grouped(context, { ...input, keys: dice.sample(input.columns, dice.between(1, 2)) })
  })
  const left = { ...one, keys: one.keys.slice(0, dice.between(1, 2)) }
  const right = keyedLike(context, { ...other, keys: [] }, left.keys, false)
  const from = `(${left.sql}) ${joinKind(context, left, right)} JOIN (${right.sql}) ON ${equalKeys(context, left, right)}`
  return joined(context, left, right, from, maxRows)
}

/** Groups that are kept as they were partitioned, and that a smaller input must then meet there. */
export const keptThenJoined: Operator = (context, maxRows) => {
  const [input, other] = pair(context, Math.min(maxRows, 150), () => 100)
  const groups = grouped(context, input)
  const cte = context.newName('w')
  const few = `SELECT * FROM (${other.sql}) ORDER BY ${totalOrder(context, other)} LIMIT 3`
  const from = `${cte} ${joinKind(context, groups, other, true)} JOIN (${few}) ON ${equalKeys(context, groups, other)}`
  // DuckDB would inline what has one reader.
  const body = joined(
    context,
    groups,
    other,
    `${from} WHERE (SELECT count(*) FROM ${cte}) > 0`,
    groups.rows + 3,
  )
  return { ...body, sql: `WITH ${cte} AS MATERIALIZED (${groups.sql}) ${body.sql}` }
}

/** Walks a few steps along edges between small numbers. */
export const recursiveCte: Operator = (context, maxRows) => {
  const { dice } = context
  const [starts, edges] = [context.input(Math.min(maxRows, 200)), context.input(300)]
  const cte = context.newName('w')
  const [node, depth] = [INTEGER, BIGINT].map((type) => ({ name: context.newName(), type }))
  const [from, to] = [0, 1].map(() => anyNumber(context, edges.columns))
  const step = dice.pick([
    `UNION SELECT (${to} + 1) % 20, ${depth.name} + 1 FROM ${cte} JOIN (${edges.sql}) ON ${node.name} = ${from}`,
    `UNION ALL SELECT ${node.name} // 2, ${depth.name} + 1 FROM ${cte}`,
  ])
  const start = `SELECT ${anyNumber(context, starts.columns)}, 0::BIGINT FROM (${starts.sql})`
  const sql = `WITH RECURSIVE ${cte}(${names([node, depth])}) AS (${start} ${step} WHERE ${depth.name} < 3) SELECT * FROM ${cte}`
  return { sql, columns: [node, depth], rows: starts.rows * 4, keys: [node] }
}
