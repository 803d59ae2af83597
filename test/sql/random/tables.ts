// Seeded tables, and the SQL with which DuckDB writes and reads them.

import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { Dice } from './dice.ts'
import { BIGINT, DATE, DOMAIN, INTEGER, SNIFFED, STORED, TEXT, type Type } from './types.ts'

export interface Table {
  name: string
  layout: 'parquet' | 'row groups' | 'hive' | 'csv' | 'jsonl'
  /** The first is `id`, which counts the rows from 0. The second is `k`, a skewed key. The third is `s`, which rises slowly. */
  columns: { name: string; type: Type; sql: string }[]
  fileRows: number[]
  rows: number
}

export function randomTables(group: number): Table[] {
  const dice = new Dice(`tables ${group}`)
  return ['t1', 't2', 't3', 't4'].map((name) => randomTable(dice, name))
}

function randomTable(dice: Dice, name: string): Table {
  // Only the last may be empty, or most queries of a group could be left with nothing to do.
  const isEmpty = name === 't4' && dice.chance(0.4)
  const layouts = [
    [11, 'parquet'],
    [2, 'row groups'],
    [3, 'hive'],
    [2, 'csv'],
    [2, 'jsonl'],
  ] as [number, Table['layout']][]
  const layout = isEmpty ? 'parquet' : dice.weighted(layouts)
  const isText = layout === 'csv' || layout === 'jsonl'
  const fileRows =
    layout === 'row groups' ? [dice.between(4500, 5500)] : randomFileRows(dice, isEmpty, layout === 'parquet')
  const column = (name: string, type: Type, hotShare: number, domain = DOMAIN) => {
    const percent = () => `hash(id, ${dice.below(1e6)}) % 100`
    // A text file's types are guessed from its values, so its first rows have them all.
    const isNull = `${percent()} < ${dice.pick([0, 5, 5, 20, 60])}${isText ? ' AND id - first > 2' : ''}`
    const isHot = `${percent()} < ${hotShare}`
    const n = `(CASE WHEN ${isNull} THEN NULL WHEN ${isHot} THEN ${dice.below(3)} ELSE ${percent()} % ${domain} END)::INTEGER`
    return { name, type, sql: type.from(n) }
  }
  const types = isText ? SNIFFED : [TEXT, ...dice.sample(STORED, 9)]
  const columns = [
    { name: 'id', type: BIGINT, sql: 'id' },
    column('k', isText ? SNIFFED[2] : dice.pick([INTEGER, BIGINT]), dice.pick([0, 40, 80])),
    {
      name: 's',
      type: BIGINT,
      sql: `if(id % ${dice.pick([16, 256])} = 7, NULL, id // ${dice.pick([2, 5])})`,
    },
    ...types.map((type, index) => column(`v${index}`, type, dice.pick([0, 0, 50]))),
  ]
  if (layout === 'hive') {
    const named = SNIFFED.filter(({ name }) => [BIGINT.name, TEXT.name, DATE.name].includes(name))
    for (const [index, type] of dice.sample(named, dice.between(1, 2)).entries())
      columns.push(column(`p${index}`, type, 30, 3 - index))
  }
  return { name, layout, columns, fileRows, rows: fileRows.reduce((sum, rows) => sum + rows) }
}

function randomFileRows(dice: Dice, isEmpty: boolean, mayHaveEmptyFile: boolean): number[] {
  const sizes = [dice.between(20, 300)]
  for (let more = dice.below(4); more > 0; more--)
    sizes.push(dice.pick([mayHaveEmptyFile ? 0 : 2, 1, dice.between(2, 40), dice.between(40, 300)]))
  return isEmpty ? sizes.map(() => 0) : dice.sample(sizes, sizes.length)
}

const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`
const extensionOf = ({ layout }: Table) => (layout === 'csv' || layout === 'jsonl' ? layout : 'parquet')

export async function writeTable(connection, table: Table, folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true })
  const list = table.columns.map(({ name, sql }) => `${sql} AS ${name}`).join(', ')
  const copy = (first: number, rows: number, path: string, options: string) =>
    connection.run(
      `COPY (SELECT ${list} FROM (SELECT range AS id, ${first} AS first FROM range(${first}, ${first + rows})))
       TO ${quoted(path)} (${options})`,
    )
  if (table.layout === 'hive') {
    const partitions = table.columns.map(({ name }) => name).filter((name) => name.startsWith('p'))
    return copy(0, table.rows, folder, `FORMAT parquet, PARTITION_BY (${partitions})`)
  }
  const extension = extensionOf(table)
  const options = { csv: 'FORMAT csv', jsonl: 'FORMAT json', parquet: 'FORMAT parquet, ROW_GROUP_SIZE 2048' }
  let first = 0
  for (const [index, rows] of table.fileRows.entries()) {
    await copy(first, rows, join(folder, `${index}.${extension}`), options[extension])
    first += rows
  }
}

/** SQL that reads what `writeTable` wrote. */
export function scanOf(table: Table, folder: string): string {
  return `FROM ${quoted(join(folder, '**', `*.${extensionOf(table)}`))}`
}
