// Conditions, scalar expressions and aggregate calls over given columns.

import {
  anyNumber,
  anyType,
  type Column,
  type Computed,
  type Context,
  computed,
  derived,
  merged,
  numberOf,
  type Relation,
  sortKey,
  textOf,
  totalOrder,
} from './relation.ts'
import {
  areComparable,
  BIGINT,
  BOOLEAN,
  DECIMAL,
  DOMAIN,
  DOUBLE,
  HUGEINT,
  INTEGER,
  listOf,
  TEXT,
  type Type,
} from './types.ts'

export function condition(context: Context, columns: Column[]): string {
  const { dice } = context
  const column = dice.pick(columns)
  const { name, type } = column
  const constant = () => type.from(`${dice.below(dice.pick([3, 8, DOMAIN]))}`)
  const other = dice.pick(columns.filter((each) => areComparable(type, each.type)))
  const two = (operator) => `(${condition(context, columns)} ${operator} ${condition(context, columns)})`
  return dice.weighted<() => string>([
    [2, () => `${name} IS NOT NULL`],
    [5, () => `${name} ${dice.pick(['<>', '>=', '>=', '>', '<=', 'IS DISTINCT FROM'])} ${constant()}`],
    [1, () => `(${name} IS NULL OR ${name} = ${constant()})`],
    [2, () => `${name} ${dice.maybe(0.5, 'NOT ')}IN (${type.from('0')}, ${type.from('1')}, ${constant()})`],
    [3, () => `${numberOf(column)} % ${dice.between(2, 5)} <> 1`],
    [1, () => `${numberOf(column)} BETWEEN ${dice.below(3)} AND ${dice.between(5, DOMAIN)}`],
    [1, () => `${name} ${dice.pick(['<=', '>='])} ${other.name}`],
    [1, () => `encode(${textOf(column)})::VARCHAR NOT LIKE '%${dice.pick(['a', '1', '2'])}'`],
    [2, () => two('OR')],
    [1, () => two('AND')],
  ])()
}

export function expression(context: Context, columns: Column[]): Computed {
  const { dice } = context
  const column = dice.pick(columns)
  const { name, type, isAmbiguous } = column
  const number = () => anyNumber(context, columns)
  const like = (sql) => computed(context, sql, type, isAmbiguous)
  return dice.weighted<() => Computed>([
    [6, () => derived(context, columns, anyType(context))],
    [2, () => computed(context, `${number()} ${dice.pick(['+', '-', '*'])} ${number()}`, INTEGER)],
    [1, () => computed(context, `${number()} / 4`, DOUBLE)],
    [1, () => computed(context, `(${condition(context, columns)})`, BOOLEAN)],
    [1, () => computed(context, `concat(${number()}, '-', md5(${textOf(column)})[1:2])`, TEXT)],
    [1, () => computed(context, type.from(`${dice.below(DOMAIN)}`), type)],
    [1, () => like(name)],
    [1, () => like(`coalesce(${name}, ${type.from('1')})`)],
    [1, () => like(`CASE WHEN ${condition(context, columns)} THEN ${name} END`)],
  ])()
}

/** A statistic's last bits depend on the order of its rows. The odd offset keeps it off rounding's edges. */
const rounded = (sql: string) => `TRY_CAST(${sql} + 0.000123456789 AS DECIMAL(18,3))`

const STATISTICS = [
  'avg',
  'avg',
  'stddev_samp',
  'stddev_pop',
  'var_samp',
  'var_pop',
  'median',
  'mad',
  'entropy',
]
const PAIR_STATISTICS = ['covar_pop', 'covar_samp', 'regr_avgx', 'regr_sxy', 'regr_count']

/** A call whose result does not depend on the order of its rows. `over` makes it a window function. */
export function unorderedAggregate(context: Context, columns: Column[], over = ''): Computed {
  const { dice } = context
  const column = dice.pick(columns)
  const number = () => anyNumber(context, columns)
  const tail = dice.maybe(0.2, ` FILTER (WHERE ${condition(context, columns)})`) + over
  const distinct = dice.maybe(0.25, 'DISTINCT ')
  const call = (sql: string, type: Type) => computed(context, sql + tail, type)
  const statistic = (sql: string) => computed(context, rounded(sql + tail), DECIMAL)
  const sum = () => {
    const term = dice.pick(columns.filter(({ type }) => type.isSummable))
    if (!term) return call(`sum(${distinct}${number()})`, HUGEINT)
    const { name, type } = term
    if (type.isInteger) return call(`sum(${distinct}${name})`, HUGEINT)
    return call(
      `sum(${distinct}${name})`,
      type.name.startsWith('DECIMAL') ? { ...type, name: `sum of ${type.name}` } : DOUBLE,
    )
  }
  return dice.weighted<() => Computed>([
    [3, () => call('count(*)', BIGINT)],
    [1, () => call(`count(${column.name})`, BIGINT)],
    [3, () => call(`count(DISTINCT ${column.name})`, BIGINT)],
    [4, sum],
    [4, () => merged(call(`${dice.pick(['min', 'max'])}(${column.name})`, column.type))],
    [3, () => statistic(`${dice.pick(STATISTICS)}(${distinct}${number()})`)],
    [1, () => statistic(`${dice.pick(PAIR_STATISTICS)}(${number()}, ${number()})`)],
    [1, () => statistic(`${dice.pick(['quantile_cont', 'quantile_disc'])}(${number()}, 0.25)`)],
    [1, () => call(`${dice.pick(['bool_and', 'bool_or'])}(${condition(context, columns)})`, BOOLEAN)],
    [1, () => call(`count_if(${condition(context, columns)})`, HUGEINT)],
    [1, () => call(`${dice.pick(['bit_and', 'bit_or', 'bit_xor'])}(${distinct}${number()})`, INTEGER)],
    [1, () => computed(context, `(histogram(${number()} % 4)${tail})::VARCHAR`, TEXT)],
  ])()
}

export function aggregate(context: Context, input: Relation): Computed {
  const { dice } = context
  if (dice.chance(0.75)) return unorderedAggregate(context, input.columns)
  const column = dice.pick(input.columns)
  const { name, type, isAmbiguous } = column
  const order = `ORDER BY ${totalOrder(context, input, dice.sample(input.columns, 1))}`
  const number = anyNumber(context, input.columns)
  const chosen = (sql) => computed(context, sql, type, isAmbiguous)
  const element = type.isCollated ? { sql: number, type: INTEGER } : { sql: name, type }
  return dice.pick<() => Computed>([
    () => chosen(`${dice.pick(['first', 'last', 'any_value'])}(${name} ${order})`),
    () =>
      chosen(
        `${dice.pick(['arg_min', 'arg_max'])}(${name}, ${input.unique?.type.isInteger ? input.unique.name : `${number} ${order}`})`,
      ),
    () => computed(context, `list(${element.sql} ${order})[1:5]`, listOf(element.type), isAmbiguous),
    () => computed(context, `list(DISTINCT ${number} ORDER BY ${sortKey(context, number)})`, listOf(INTEGER)),
    () => computed(context, `md5(string_agg(${textOf(column)}, '|' ${order}))`, TEXT),
    () => computed(context, `${dice.pick(['min', 'max'])}(${number}, 3)`, listOf(INTEGER)),
  ])()
}
