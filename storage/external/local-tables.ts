// Finds the Delta Lake, Iceberg and Hudi tables that files on this machine belong to.

import { readdir, realpath } from 'node:fs/promises'
import { dirname } from 'node:path'
import { mapConcurrently } from '../concurrency.ts'
import { parseLocation } from './location.ts'
import { isTable, type PossibleTable, possibleTables, tableRefusal } from './tables.ts'

const LOOKS_AT_ONCE = 64

/** For the files, by absolute path, that a folder or a glob stands for. */
export async function refuseTables(files: string[]): Promise<void> {
  const folders = [...new Set(files.map((file) => dirname(file)))]
  // A link may lead into a table from outside it.
  const real = await mapConcurrently(folders, LOOKS_AT_ONCE, (folder) => realpath(folder))
  await refuseAny(possibleTables([...folders, ...real].map(withSlash)))
}

/** A shell turns `table/*.parquet` into the files' names. One file of a table may be read, and no more. */
export async function refuseExpandedTables(patterns: string[]): Promise<void> {
  const paths = patterns
    .map(parseLocation)
    .flatMap(({ kind, path }) => (kind === 'local' || kind === 'shared' ? [path] : []))
  await refuseAny(possibleTables([...new Set(paths)]).filter(({ fileCount }) => fileCount > 1))
}

/** A copy of a folder within a table would leave the log behind, and then pass for plain files. */
export async function refusePartOfTable(folder: string): Promise<void> {
  const real = withSlash(await realpath(folder))
  await refuseAny(possibleTables([real]).filter(({ root }) => root !== real))
}

async function refuseAny(tables: PossibleTable[]): Promise<void> {
  const found = await mapConcurrently(tables, LOOKS_AT_ONCE, async (table) =>
    // The folders above the input need not be readable.
    isTable(table, await readdir(table.log).catch(() => undefined)),
  )
  if (found.includes(true)) throw tableRefusal(tables[found.indexOf(true)])
}

function withSlash(folder: string): string {
  return folder.endsWith('/') ? folder : `${folder}/`
}
