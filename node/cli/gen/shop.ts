import { mkdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { MrpeerError } from '../../errors.ts'
import { BYTES_PER_ORDER, shopOf } from './shop-tables.ts'

/** Below this, the files' footers would be much of the size. */
const MIN_BYTES = 32 * 2 ** 10
const PARTS = 4
const MIN_IDS_FOR_PARTS = 20_000

/** With one thread, row groups end at the same rows on every machine. */
const SETTINGS = { threads: '1', autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' }

/** Fills `folder` with a folder of Parquet files for each table. Resolves to the bytes written. */
export async function generateShop(
  folder: string,
  { bytes, seed }: { bytes: number; seed: number },
  signal?: AbortSignal,
): Promise<number> {
  if (bytes < MIN_BYTES)
    throw new MrpeerError('USAGE', `A shop does not fit in ${bytes} bytes: give a size of 32k or more`)
  const { macros, tables } = shopOf(Math.round(bytes / BYTES_PER_ORDER), seed)
  const { DuckDBInstance } = await import('@duckdb/node-api')
  const database = await DuckDBInstance.create(':memory:', SETTINGS)
  const connection = await database.connect()
  const interrupt = (): void => connection.interrupt()
  signal?.addEventListener('abort', interrupt)
  let writtenBytes = 0
  try {
    await connection.run(macros)
    for (const { name, ids, select } of tables) {
      await mkdir(join(folder, name))
      const parts = ids < MIN_IDS_FOR_PARTS ? 1 : PARTS
      const firstId = (part: number): number => 1 + Math.floor((ids * part) / parts)
      for (let part = 0; part < parts; part++) {
        signal?.throwIfAborted()
        const path = join(folder, name, `part-${part}.parquet`)
        await connection.run(
          `COPY (WITH ids(id) AS (FROM range($first::BIGINT, $end::BIGINT)) ${select}) TO $path (FORMAT parquet)`,
          { first: firstId(part), end: firstId(part + 1), path },
        )
        writtenBytes += (await stat(path)).size
      }
    }
    return writtenBytes
  } finally {
    signal?.removeEventListener('abort', interrupt)
    connection.closeSync()
    database.closeSync()
  }
}
