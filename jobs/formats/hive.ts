// Hive's partitioning: the folders in `sales/day=1/city=Oslo/part-0` are columns of that file's rows.

import { isUtf8 } from 'node:buffer'
import type { Entries, FolderColumns, Split } from '../plan.ts'
import { admitColumns } from './columns.ts'
import type { Records } from './format.ts'

export const NULL_VALUE = '__HIVE_DEFAULT_PARTITION__'

/** Whether a format's values are all text, or have types. */
export type CellKind = 'text' | 'typed'

/**
 * The columns that each file's folders give it. `inputs` are the paths and globs that the files were found by.
 * A column has one type in all the files: number or boolean if every value is written as one, and otherwise string.
 */
export function folderColumnsOf(paths: string[], inputs: string[] = []): FolderColumns[] {
  const named = new Set(inputs.map((input) => namesIn(input).join('/')))
  const globbed = new Set(inputs.flatMap(baseOfGlob))
  const texts = paths.map((path) => {
    if (!path.includes('=')) return []
    const folders = namesIn(path).slice(0, -1)
    let depth = depthOf(folders, named) ?? depthOf(folders, globbed) ?? folders.length
    // An input may be a partition itself. Any folder further up is only where the table is kept.
    while (depth > 0 && isPartition(folders[depth - 1])) depth--
    return columnsNamedBy(folders.slice(depth))
  })

  const notNumbers = new Set<string>()
  const notBooleans = new Set<string>()
  for (const [name, text] of texts.flat()) {
    if (text === null) continue
    if (!isNumber(text)) notNumbers.add(name)
    if (text !== 'true' && text !== 'false') notBooleans.add(name)
  }
  const isText = (name: string): boolean => notNumbers.has(name) && notBooleans.has(name)
  return texts.map((columns) =>
    columns.map(([name, text]) => [name, text === null || isText(name) ? text : JSON.parse(text)]),
  )
}

/** Of two folders that name one column, the deeper counts. */
export function columnsNamedBy(folders: string[]): Entries<string | null> {
  const columns = folders.filter(isPartition).map((folder): [string, string | null] => {
    const at = folder.indexOf('=')
    const value = folder.slice(at + 1)
    return [decode(folder.slice(0, at)), value === NULL_VALUE ? null : decode(value)]
  })
  return [...new Map(columns)]
}

/** Gives each piece its file's columns. `cellKindOf` gives nothing for a file whose records have no columns. */
export function planFolderColumns(
  splits: Split[],
  paths: string[],
  inputs: string[],
  cellKindOf: (path: string) => CellKind | undefined,
): void {
  if (!paths.some((path) => path.includes('='))) return
  const byFile = folderColumnsOf(paths, inputs)
  for (const piece of splits.flatMap((split) => ('pieces' in split ? split.pieces : []))) {
    const columns = byFile[piece.file]
    const kind = columns.length > 0 ? cellKindOf(paths[piece.file]) : undefined
    if (kind) piece.folderColumns = kind === 'text' ? asText(columns) : columns
  }
}

/** Adds the columns to the records that are objects. A record's own column of the same name stays. */
export function withFolderColumns(records: Records, columns: FolderColumns): Records {
  const names = columns.map(([name]) => name)
  let admitted: object | undefined
  return {
    ...records,
    record(index) {
      const row = records.record(index)
      if (typeof row !== 'object' || row === null || Array.isArray(row)) return row
      const guard = Object.getPrototypeOf(row)
      if (guard !== admitted) admitColumns(guard, names)
      admitted = guard
      for (const [name, value] of columns) {
        if (Object.hasOwn(row, name)) continue
        // Not assigned, since a column may be named `__proto__`.
        Object.defineProperty(row, name, { value, enumerable: true, writable: true, configurable: true })
      }
      return row
    },
  }
}

function asText(columns: FolderColumns): FolderColumns {
  return columns.map(([name, value]) => [name, value === null ? null : String(value)])
}

/** The first is empty in an absolute path. */
function namesIn(path: string): string[] {
  const names = path.replace(/^mr:\/?/, '/').split('/')
  return names.filter((name, at) => name !== '.' && (name !== '' || at === 0))
}

function baseOfGlob(input: string): string[] {
  const names = namesIn(input)
  const first = names.findIndex((name) => /[*?[{]/.test(name))
  return first < 0 ? [] : [names.slice(0, first).join('/')]
}

/** How many of the folders make up the outermost of `bases` that holds them. */
function depthOf(folders: string[], bases: Set<string>): number | undefined {
  for (let depth = folders[0] === '' ? 1 : 0; depth <= folders.length; depth++)
    if (bases.has(folders.slice(0, depth).join('/'))) return depth
  return undefined
}

function isPartition(folder: string): boolean {
  return folder.indexOf('=') > 0
}

/** Only if nothing is lost: `007` and `1.50` are not numbers, and nor is an id that would be rounded. */
function isNumber(text: string): boolean {
  const number = Number(text)
  return String(number) === text && Math.abs(number) <= Number.MAX_SAFE_INTEGER
}

/** A `%` that is no escape, as in a folder that was named by hand, stays. */
function decode(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => {
    const bytes = Buffer.from(escapes.replaceAll('%', ''), 'hex')
    return isUtf8(bytes) ? bytes.toString() : escapes
  })
}
