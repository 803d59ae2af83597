// A table's files, and the columns that their paths give their rows: Hive's folders, and `filename`.

import { folderColumnsOf, NULL_VALUE } from '../../formats/hive.ts'
import type { FolderColumns, Piece } from '../../plan.ts'
import type { InputFile } from '../../task.ts'
import type { Condition } from '../plan/relation.ts'
import type { TableSpec } from '../script/readers.ts'
import type { Session } from '../session.ts'
import type { ScanColumn } from '../step.ts'
import { folded, literal } from '../text.ts'
import type { ScanRequest, TableColumn, TableFile } from './table.ts'
import { TypeGuess } from './text-types.ts'

/** As in DuckDB, any other value in a folder's name is text. */
const FOLDER_TYPES = ['BIGINT', 'DATE', 'TIMESTAMP']

export function tableFiles(indexes: number[], all: Record<number, InputFile>, spec: TableSpec): TableFile[] {
  const filled = indexes.filter((index) => all[index].size > 0 || spec.format === 'file')
  const columns = folderColumnsOf(
    filled.map((index) => withHiveNulls(all[index].name)),
    spec.paths.map(withHiveNulls),
  )
  return filled.map((index, at) => ({
    ...all[index],
    index,
    folderColumns: spec.ignoresFolders ? [] : columns[at],
  }))
}

/** DuckDB and others write a null as `day=NULL`. Our own writer escapes that text. */
function withHiveNulls(path: string): string {
  return path.replace(/=null(?=\/|$)/gi, `=${NULL_VALUE}`)
}

/** The files' own columns, and then those of their paths. As in DuckDB, a folder's value overrides a file's. */
export function withPathColumns(own: TableColumn[], files: TableFile[], spec: TableSpec): TableColumn[] {
  const guesses = new Map<string, TypeGuess>()
  for (const [name, value] of files.flatMap(({ folderColumns }) => folderColumns)) {
    const guess = guesses.get(name) ?? new TypeGuess(FOLDER_TYPES)
    if (value !== null) guess.see(String(value))
    guesses.set(name, guess)
  }
  const added = [...guesses]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, { type }]): TableColumn => ({ name, type, origin: 'folder' }))
  if (spec.hasFilename) added.unshift({ name: 'filename', type: 'VARCHAR', origin: 'filename' })
  const isNamed =
    (column: TableColumn) =>
    (other: TableColumn): boolean =>
      folded(other.name) === folded(column.name)
  const overrides = ({ name }: TableColumn): boolean =>
    files.every(({ folderColumns }) => folderColumns.some(([other]) => other === name))
  const overriding = added.filter(overrides)
  return [
    ...own.map((column) => overriding.find(isNamed(column)) ?? column),
    ...added.filter((column) => !own.some(isNamed(column))),
  ]
}

/** Leaves out the files whose paths show that none of their rows is wanted. */
export async function pruneFiles(
  files: TableFile[],
  request: ScanRequest,
  session: Session,
): Promise<TableFile[]> {
  const columns = request.columns.filter(({ origin }) => origin !== 'file')
  const isOfPaths = ({ columns: used, isVolatile }: Condition): boolean =>
    !isVolatile && used.length > 0 && used.every((name) => columns.some(({ as }) => as === name))
  const conditions = request.conditions.filter(isOfPaths)
  if (conditions.length === 0) return files
  return passing(files, session, {
    textsOf: (file) => columns.map((column) => pathValue(column, file.name, file.folderColumns)),
    values: columns.map(({ as, type }, at) => `CAST(texts[${at + 1}] AS ${type}) AS ${as}`),
    conditions: conditions.map(({ sql }) => sql),
  })
}

interface Test<Item> {
  textsOf(item: Item): (string | null)[]
  /** A select list over the list `texts`. */
  values: string[]
  conditions: string[]
}

export async function passing<Item>(items: Item[], session: Session, test: Test<Item>): Promise<Item[]> {
  const rows = await session.rows<[bigint]>(
    `SELECT place FROM (SELECT ${['place', ...test.values].join(', ')}
     FROM unnest($1::JSON::VARCHAR[][]) WITH ORDINALITY AS item(texts, place))
     WHERE ${test.conditions.map((sql) => `(${sql})`).join(' AND ')} ORDER BY place`,
    [JSON.stringify(items.map(test.textsOf))],
  )
  return rows.map(([place]) => items[Number(place) - 1])
}

/** For a task: a column that comes from paths. `place` is SQL for the number of a row's piece, from 0. */
export function pathColumn(
  column: ScanColumn,
  pieces: Piece[],
  files: Record<number, InputFile>,
  place: string,
): string {
  const values = pieces.map(({ file, folderColumns }) =>
    literal(pathValue(column, files[file].name, folderColumns)),
  )
  if (new Set(values).size === 1) return `CAST(${values[0]} AS ${column.type})`
  return `CAST([${values.join(', ')}] AS ${column.type}[])[CAST(${place} AS BIGINT) + 1]`
}

function pathValue(
  { name, origin }: ScanColumn,
  path: string,
  folderColumns: FolderColumns = [],
): string | null {
  const value = origin === 'filename' ? path : folderColumns.find(([other]) => other === name)?.[1]
  return value === undefined || value === null ? null : String(value)
}
