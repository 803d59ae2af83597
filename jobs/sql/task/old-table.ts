// With `--overwrite-partitions`, a query's parts lie beside old ones, and a reader takes the table's columns from any.

import { statSync } from 'node:fs'
import type { AttemptContext } from '../../engine/attempt.ts'
import { Refusal } from '../../engine/faults.ts'
import { accessTo } from '../../engine/map.ts'
import { SourceFile } from '../../formats/source.ts'
import { headingOf } from '../../formats/table/heading.ts'
import type { OldTable } from '../../task.ts'

/** Refuses a part, written at `path`, whose columns are not the old table's. */
export async function checkJoinsTable(path: string, old: OldTable, attempt: AttemptContext): Promise<void> {
  if (old.kind === 'unknown')
    throw new Refusal(
      `The columns of the table that is there are unknown, since ${old.reason}; replace all of it with --overwrite`,
    )
  if (old.kind !== 'heading') return
  const { size, mtimeMs } = statSync(path)
  const own = await headingOf(
    new SourceFile(0, accessTo([{ name: path, size, local: { path, modifiedMs: mtimeMs } }], attempt)),
  )
  // Parts of another format are refused when the output is published.
  if (own.isParquet !== old.isParquet || own.columns === old.columns) return
  throw new Refusal(
    `The query gives ${own.columns}, and the table that is there has ${old.columns}; select and cast the same columns and partition by the same, or write it all again with --overwrite`,
  )
}
