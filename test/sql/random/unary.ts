// The scan, and the operators that have one input.

import { aggregate, condition, expression, unorderedAggregate } from './expressions.ts'
import {
  anyNumber,
  anyType,
  type Computed,
  computed,
  derived,
  extended,
  keysOf,
  merged,
  names,
  narrowed,
  type Operator,
  outputs,
  selectList,
  sortKey,
  textOf,
  totalOrder,
  without,
} from './relation.ts'
import { BIGINT, COMPUTED, DECIMAL, INTEGER, listOf, TEXT } from './types.ts'

export const scan: Operator = (context, maxRows) => {
  const { dice, tables } = context
  const table = dice.pick([...tables, ...tables.filter(({ rows }) => rows > 0)])
  const [id, k, ...rest] = table.columns
  const partitions = rest.filter(({ name }) => name.startsWith('p') && dice.chance(0.6))
  const chosen = [id, k, ...partitions, ...dice.sample(without(rest, partitions), dice.between(1, 3))]
  const read = chosen.map(({ name, type }) => computed(context, name, type))
  const added = Array.from({ length: dice.pick([0, 1, 1, 2]) }, () =>
    derived(context, outputs([id, k]), anyType(context)),
  )
  const step = Math.ceil(table.rows / maxRows)
  const first = dice.below(Math.max(1, table.rows - maxRows))
  const share = dice.pick([`id % ${step} = 0`, `id >= ${first} AND id < ${first + Math.ceil(maxRows)}`])
  const filters = [
    step > 1 && share,
    dice.maybe(partitions.length > 0 ? 0.5 : 0.15, condition(context, outputs(chosen))),
  ].filter(Boolean)
  const columns = outputs([...read, ...added])
  return {
    sql: `SELECT ${selectList([...read, ...added])} FROM ${table.name}${filters.length > 0 ? ` WHERE ${filters.join(' AND ')}` : ''}`,
    columns,
    rows: Math.min(table.rows, maxRows),
    keys: [dice.pick([columns[1], columns[columns.length - 1]])],
    unique: columns[0],
  }
}

export const withCollatedKey: Operator = (context, maxRows) => {
  const input = context.input(maxRows)
  const type = context.dice.pick(COMPUTED.filter(({ isCollated, normal }) => isCollated && normal))
  const key = derived(context, input.columns, type)
  return { ...extended(input, [key]), keys: outputs([key]) }
}

export const filter: Operator = (context, maxRows) => {
  const input = context.input(maxRows)
  return { ...input, sql: `SELECT * FROM (${input.sql}) WHERE ${condition(context, input.columns)}` }
}

export const project: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(maxRows)
  const added = Array.from({ length: dice.between(1, 3) }, () => expression(context, input.columns))
  if (dice.chance(0.3)) return extended(input, added)
  if (input.keys.length > 0 && dice.chance(0.2)) {
    // The key keeps its name and changes its values, so rows that were together no longer are.
    const [{ name, type }] = input.keys
    const sql = `SELECT * REPLACE (${type.from(anyNumber(context, input.columns))} AS ${name}) FROM (${input.sql})`
    return { ...input, sql, unique: undefined }
  }
  const list = [...narrowed(context, input.columns, input.keys, 2), ...added]
  const keys = dice.chance(0.7) ? input.keys : outputs([added[0]])
  return {
    sql: `SELECT ${selectList(list)} FROM (${input.sql})`,
    columns: outputs(list),
    rows: input.rows,
    keys,
  }
}

export const groupBy: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(Math.max(maxRows, 300))
  const keys = (dice.chance(0.12) ? [expression(context, input.columns)] : keysOf(context, input)).map(merged)
  const list = [...keys, ...Array.from({ length: dice.between(1, 3) }, () => aggregate(context, input))]
  const having = dice.maybe(
    0.2,
    ` HAVING ${dice.pick(['count(*) > 1', 'count(*) < 20', `max(${anyNumber(context, input.columns)}) > 1`])}`,
  )
  const by = dice.pick([names(keys), names(keys), keys.map((_, index) => index + 1).join(', ')])
  return {
    sql: `SELECT ${selectList(list)} FROM (${input.sql}) GROUP BY ${dice.chance(0.15) && !('sql' in keys[0]) ? 'ALL' : by}${having}`,
    columns: outputs(list),
    rows: Math.min(input.rows, 100 ** keys.length),
    keys: outputs(keys),
    unique: keys.length === 1 ? outputs(keys)[0] : undefined,
  }
}

export const globalAggregate: Operator = (context) => {
  const input = context.input(6000)
  const list = Array.from({ length: context.dice.between(1, 4) }, () => aggregate(context, input))
  return { sql: `SELECT ${selectList(list)} FROM (${input.sql})`, columns: outputs(list), rows: 1, keys: [] }
}

export const groupingSets: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(Math.max(maxRows / 3, 60))
  const keys = narrowed(context, input.columns, keysOf(context, input).slice(0, 2), 1).map(merged)
  const subset = () => `(${names(dice.sample(keys, dice.below(keys.length + 1)))})`
  const sets = dice.pick([
    `ROLLUP (${names(keys)})`,
    `CUBE (${names(keys)})`,
    `GROUPING SETS ((${names(keys)}), ${subset()}, ${subset()})`,
    `GROUPING SETS (${keys.map(({ name }) => `(${name})`).join(', ')})`,
    `${keys[0].name}, ROLLUP (${names(keys.slice(-1))})${keys.length > 2 ? `, ${keys[1].name}` : ''}`,
  ])
  const list = [...keys, aggregate(context, input), aggregate(context, input)]
  if (dice.chance(0.6)) list.push(computed(context, `grouping(${names(dice.sample(keys, 2))})`, BIGINT))
  return {
    sql: `SELECT ${selectList(list)} FROM (${input.sql}) GROUP BY ${sets}`,
    columns: outputs(list),
    rows: input.rows * 3,
    keys: keys.slice(0, dice.between(1, 3)),
  }
}

export const distinct: Operator = (context, maxRows) => {
  const input = context.input(maxRows)
  const keys = keysOf(context, input).map(merged)
  const unique = keys.length === 1 ? keys[0] : undefined
  return {
    sql: `SELECT DISTINCT ${names(keys)} FROM (${input.sql})`,
    columns: keys,
    rows: input.rows,
    keys,
    unique,
  }
}

export const distinctOn: Operator = (context, maxRows) => {
  const input = context.input(maxRows)
  const keys = keysOf(context, input)
  const order = totalOrder(
    context,
    input,
    context.dice.chance(0.5) ? keys : context.dice.sample(input.columns, 1),
  )
  const columns = [...keys.map(merged), ...without(input.columns, keys)]
  const sql = `SELECT DISTINCT ON (${names(keys)}) ${names(columns)} FROM (${input.sql}) ORDER BY ${order}`
  return { sql, columns, rows: input.rows, keys: keys.map(merged) }
}

export const window: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(Math.min(maxRows, 2500))
  const { columns } = input
  const keys = dice.chance(0.8) ? keysOf(context, input) : []
  const partition = (by = keys) => (by.length > 0 ? `PARTITION BY ${names(by)} ` : '')
  const { name, type, isAmbiguous } = dice.pick(columns)
  const total = `${partition()}ORDER BY ${totalOrder(context, input, dice.sample(columns, 1))}`
  const tied = () =>
    `${partition(dice.chance(0.75) ? keys : keysOf(context, input))}ORDER BY ${sortKey(context, dice.pick(columns).name)}`
  const frame = `BETWEEN ${dice.pick(['UNBOUNDED', 0, 2])} PRECEDING AND ${dice.pick(['CURRENT ROW', '1 FOLLOWING', 'UNBOUNDED FOLLOWING'])}`
  const exclude = dice.maybe(0.15, ` EXCLUDE ${dice.pick(['CURRENT ROW', 'GROUP', 'TIES'])}`)
  const value = (sql) => computed(context, sql, type, isAmbiguous)
  const over = (clause) => unorderedAggregate(context, columns, ` OVER (${clause})`)
  const byPosition = dice.pick<() => Computed>([
    () =>
      computed(context, `${dice.pick(['row_number()', 'row_number()', 'ntile(3)'])} OVER (${total})`, BIGINT),
    () => value(`${dice.pick(['lag', 'lead'])}(${name}, ${dice.between(1, 3)}) OVER (${total})`),
    () =>
      value(
        `${dice.pick([`first_value(${name}`, `last_value(${name}`, `nth_value(${name}, 2`])}${dice.maybe(0.3, ' IGNORE NULLS')}) OVER (${total} ROWS ${frame})`,
      ),
    () => over(`${total} ROWS ${frame}${exclude}`),
  ])
  const byValue = () =>
    dice.pick<() => Computed>([
      () => over(partition().trim()),
      () => over(partition(keysOf(context, input)).trim()),
      () => over(`${tied()}${dice.maybe(0.4, ` GROUPS ${frame}${exclude}`)}`),
      () => over(`${partition()}ORDER BY ${anyNumber(context, columns)} RANGE ${frame}`),
      () => computed(context, `${dice.pick(['rank', 'dense_rank'])}() OVER (${tied()})`, BIGINT),
      () =>
        computed(
          context,
          `(${dice.pick(['percent_rank', 'cume_dist'])}() OVER (${tied()}))::DECIMAL(18,3)`,
          DECIMAL,
        ),
    ])()
  // At most one window goes by position: two could number a pair of identical rows in different orders.
  const qualifies = dice.chance(0.25)
  const added = [
    !qualifies && dice.chance(0.6) ? byPosition() : byValue(),
    ...(dice.chance(0.4) ? [byValue()] : []),
  ]
  const rank = dice.pick([`row_number() OVER (${total})`, `rank() OVER (${tied()})`])
  const qualify = qualifies ? ` QUALIFY ${rank} ${dice.pick(['= 1', '<= 3', '> 1'])}` : ''
  const result = extended(input, qualifies && dice.chance(0.5) ? [] : added)
  const sql = result === input ? `SELECT * FROM (${input.sql})` : result.sql
  return { ...result, sql: sql + qualify, keys: keys.length > 0 ? keys : input.keys }
}

export const topN: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(6000)
  const count = Math.ceil(Math.min(maxRows, dice.pick([1, 5, 20, 20, 100, 1000])))
  const offset = dice.maybe(0.3, ` OFFSET ${dice.pick([1, 3, 10])}`)
  const sql = `SELECT * FROM (${input.sql}) ORDER BY ${totalOrder(context, input)} LIMIT ${count}${offset}`
  return { ...input, sql, rows: Math.min(count, input.rows) }
}

/** Which rows an unordered LIMIT keeps is open, but not how many. */
export const countedLimit: Operator = (context) => {
  const { dice } = context
  const limit = `LIMIT ${dice.pick([0, 1, 10, 150, 3000])}${dice.maybe(0.4, ` OFFSET ${dice.below(100)}`)}`
  const count = computed(context, 'count(*)', BIGINT)
  const sql = `SELECT ${selectList([count])} FROM (SELECT * FROM (${context.input(6000).sql}) ${limit})`
  return { sql, columns: outputs([count]), rows: 1, keys: [] }
}

export const unnest: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(maxRows / 2)
  const number = anyNumber(context, input.columns)
  const type = dice.pick([anyType(context)].filter(({ isCollated }) => !isCollated).concat(INTEGER))
  const list = listOf(type).from(number)
  const [name, alias] = [context.newName(), context.newName('u')]
  const from = `FROM (${input.sql})`
  const [sql, element] = dice.pick([
    [`SELECT *, unnest(${list}) AS ${name} ${from}`, type],
    [`SELECT * ${from}, unnest(${list}) AS ${alias}(${name})`, type],
    [`SELECT * ${from} LEFT JOIN LATERAL (SELECT unnest(${list}) AS ${name}) ON true`, type],
    [`SELECT * ${from}, LATERAL range(${number} % 4) AS ${alias}(${name})`, BIGINT],
  ] as const)
  const column = { name, type: element }
  return {
    sql,
    columns: [...input.columns, column],
    rows: input.rows * 2,
    keys: dice.pick([input.keys, [column]]),
  }
}

export const pivot: Operator = (context, maxRows) => {
  const input = context.input(maxRows)
  const keys = keysOf(context, input).map(merged)
  const [on, value] = [0, 1].map(() => computed(context, `${anyNumber(context, input.columns)} % 4`, INTEGER))
  const cells = [0, 1, 2].map(() => ({ name: context.newName(), type: BIGINT }))
  const source = `SELECT ${selectList([...keys, on, value])} FROM (${input.sql})`
  const headings = cells.map(({ name }, index) => `${index} AS ${name}`).join(', ')
  const using = `${context.dice.pick(['sum', 'count', 'max'])}(${value.name})`
  const sql = `SELECT * FROM (PIVOT (${source}) ON ${on.name} IN (${headings}) USING ${using} GROUP BY ${names(keys)})`
  return { sql, columns: [...keys, ...cells], rows: input.rows, keys }
}

export const unpivot: Operator = (context, maxRows) => {
  const { dice } = context
  const input = context.input(maxRows / 2)
  const cells = [0, 1].map(() =>
    computed(context, `decode(encode(${textOf(dice.pick(input.columns))}))`, TEXT),
  )
  const [heading, value] = [0, 1].map(() => ({ name: context.newName(), type: TEXT }))
  const sql = `SELECT * FROM (${extended(input, cells).sql}) UNPIVOT ${dice.maybe(0.4, 'INCLUDE NULLS ')}(${value.name} FOR ${heading.name} IN (${names(cells)}))`
  return {
    sql,
    columns: [...input.columns, heading, value],
    rows: input.rows * 2,
    keys: dice.pick([input.keys, [value]]),
  }
}
