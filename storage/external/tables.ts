// Delta Lake, Iceberg and Hudi keep replaced and deleted rows in old files, beside the live ones. Only the
// table's log tells them apart, so the files are refused as input, wherever they lie.

import { StorageError } from '../errors.ts'
import { isHiddenFolder } from '../partitions.ts'

interface TableFormat {
  name: string
  /** The folder, directly in the table's, that holds the log. */
  log: string
  /** What one of the log's files is called, where the folder's own name proves nothing. */
  entry?: RegExp
}

const FORMATS: TableFormat[] = [
  { name: 'a Delta Lake table', log: '_delta_log/' },
  { name: 'a Hudi table', log: '.hoodie/' },
  {
    name: 'an Iceberg table',
    log: 'metadata/',
    entry: /^(v\d+|\d+-[\w-]+)(\.gz)?\.metadata\.json(\.gz)?$|^snap-\d+-.*\.avro$|^[\da-f-]{36}-m\d+\.avro$/,
  },
]

/** A folder above some input, which is a table if its `log` is one. Both paths end with a slash. */
export interface PossibleTable {
  format: TableFormat
  root: string
  log: string
  /** How many of the input's files would be the table's. */
  fileCount: number
}

/** The tables, at or below the folder `top`, that these files would belong to. */
export function possibleTables(files: string[], top = '/'): PossibleTable[] {
  const direct = new Map<string, number>()
  for (const file of files) add(direct, folderOf(file), 1)
  const roots = new Map<string, number>()
  for (const [folder, fileCount] of direct) {
    add(roots, folder, fileCount)
    for (let child = folder; child.length > top.length; ) {
      const parent = folderOf(child.slice(0, -1))
      // What a table keeps in a hidden folder, such as its log, is not its rows.
      if (!isHiddenFolder(child.slice(parent.length, -1))) add(roots, parent, fileCount)
      child = parent
    }
  }
  return [...roots].flatMap(([root, fileCount]) =>
    FORMATS.map((format) => ({ format, root, log: root + format.log, fileCount })),
  )
}

/** `names` are those in the folder `log`, or undefined if there is no such folder. */
export function isTable({ format: { entry } }: PossibleTable, names: string[] | undefined): boolean {
  return names !== undefined && (!entry || names.some((name) => entry.test(name)))
}

/** The folders that may be logs, going by one path of a listing. A folder's path ends with a slash. */
export function logsShownBy(path: string): string[] {
  return FORMATS.flatMap(({ log, entry }) => {
    const at = path.lastIndexOf(`/${log}`)
    if (at < 0) return []
    const below = path.slice(at + 1 + log.length)
    return below === '' || !entry || entry.test(below) ? [path.slice(0, at + 1) + log] : []
  })
}

export function tableRefusal({ format, root }: PossibleTable, scheme = ''): StorageError {
  return new StorageError(
    'USAGE',
    `${scheme}${root} is ${format.name}, whose files hold deleted and replaced rows beside the live ones; ` +
      'export it to plain Parquet with a tool that reads its log, such as Spark, and use that',
  )
}

function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/') + 1)
}

function add(counts: Map<string, number>, folder: string, count: number): void {
  counts.set(folder, (counts.get(folder) ?? 0) + count)
}
