import { InputError } from '../../formats/errors.ts'
import type { TableFormat, TableSpec } from '../script/readers.ts'
import { tableFiles } from './files.ts'
import { formatNamedBy, formatShownBy } from './format.ts'
import { ParquetTable } from './parquet.ts'
import { atTopOf, RecordsTable } from './records.ts'
import type { Surroundings, Table, TableFile } from './table.ts'

const SHOWN_BYTES = 256

/** `indexes` are those of the table's files among the job's. */
export async function openTable(spec: TableSpec, indexes: number[], around: Surroundings): Promise<Table> {
  const files = tableFiles(indexes, around.access.files, spec)
  if (files.length === 0)
    throw new InputError(
      `${spec.paths.join(', ')} has no file with anything in it, so its columns are unknown`,
    )
  const format = spec.format ?? (await formatOf(files, around))
  return format === 'parquet'
    ? ParquetTable.open(files, spec, around)
    : RecordsTable.open(format, files, spec, around)
}

async function formatOf(files: TableFile[], around: Surroundings): Promise<TableFormat> {
  const named = new Map(files.map(({ name }) => [formatNamedBy(name), name]))
  named.delete(undefined)
  if (named.size > 1) {
    const [one, other] = named.values()
    throw new InputError(
      `${one} and ${other} are in one table, and of two formats; pick one with a glob, as in '*.csv'`,
    )
  }
  const [format] = named.keys()
  return (
    format ??
    atTopOf(files[0], around, async ({ cursor }) =>
      formatShownBy(new TextDecoder().decode(await cursor.take(SHOWN_BYTES))),
    )
  )
}
