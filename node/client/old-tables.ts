// Finds the columns of the tables whose partitions a job is to replace, for its tasks to adopt.

import type { OldTable, TaskOptions } from '../../jobs/task.ts'
import { ignoring, isHiddenFile, messageOf, parseLocation, type StoreClient } from '../../storage/index.ts'
import type { Draft } from './draft.ts'
import type { Part } from './part-reader.ts'
import { placeOf } from './records.ts'
import type { JobOptions } from './types.ts'

/** A file in partitions such as `day=1/city=x`, perhaps below a pipeline's folder. */
const IN_PARTITION = /^(?:([^/=]+)\/)?(?:[^/=]+=[^/]*\/)+[^/]+$/

/** A failure is passed on rather than thrown, since only a job that infers its columns needs them. */
export async function findOldTables(
  { output, overwritePartitions, partitionBy = [] }: JobOptions,
  { isPipeline, options }: Pick<Draft['settings'], 'isPipeline' | 'options'>,
  store?: StoreClient,
): Promise<TaskOptions['oldTables']> {
  if (!overwritePartitions || output === undefined || (!isPipeline && partitionBy.length === 0))
    return undefined
  const { describePart } = await import('./part-reader.ts')
  const location = parseLocation(output)
  const tables = new Map<string, OldTable>()

  async function visit(files: AsyncIterable<[string, Part]>): Promise<void> {
    for await (const [path, part] of files) {
      const [isInTable, folder = ''] = IN_PARTITION.exec(path) ?? []
      if (!isInTable || part.size === 0 || isHiddenFile(path)) continue
      // A stray text file must not hide a table's Parquet parts.
      const known = tables.get(folder)
      const isText = known?.kind === 'text' || (known?.kind === 'heading' && !known.isParquet)
      if (known && !(isText && path.endsWith('.parquet'))) continue
      tables.set(folder, await describePart(`${location.path}/${path}`, part, options.isQuery))
    }
  }

  try {
    const visiting = visit(placeOf(location, output, store).files(location.path))
    await (location.kind === 'store' ? visiting.catch(ignoring('NOT_FOUND')) : visiting)
    return [...tables]
  } catch (error) {
    return { kind: 'unknown', reason: `${output} could not be listed (${messageOf(error)})` }
  }
}
