// A task's view of a pipeline's dataset. Its items become rows as they would in Parquet output.

import { appendFileSync, writeFileSync } from 'node:fs'
import { RunReader } from '../../engine/shuffle/run-reader.ts'
import { type FormatContext, writersFor } from '../../formats/index.ts'
import type { Segment } from '../../task.ts'
import type { PairsInput } from '../step.ts'
import { readParquet } from '../tables/parquet-files.ts'
import type { Surroundings } from '../tables/table.ts'
import { quoted, selectList } from '../text.ts'

/** A Parquet file of the pairs in these parts. */
export async function pairsAsParquet(
  layout: PairsInput['layout'],
  parts: Segment[],
  { attempt }: Surroundings,
): Promise<string> {
  const path = attempt.scratchPath()
  writeFileSync(path, '')
  const context = { ctx: {} as FormatContext, notice: attempt.tally.notice, memoryBytes: attempt.memoryBytes }
  const open = await writersFor('parquet', { partitionBy: [], table: layout }, context)
  const append = (data: Uint8Array | string): void => appendFileSync(path, data)
  const writer = open({ write: append, writeText: append })
  for (const part of parts) {
    const pairs = new RunReader(part, attempt)
    for (let pair = pairs.next(); pair; pair = pairs.next()) {
      writer.write(pair.key(), pair.value())
      attempt.tally.mapRecordsIn++
    }
  }
  writer.end?.()
  return path
}

export async function pairsView(
  { layout, columns }: PairsInput,
  parts: Segment[],
  around: Surroundings,
): Promise<string> {
  const values = columns.map(({ name, as }) => `${quoted(name)} AS ${as}`)
  return `SELECT ${selectList(values)} FROM ${readParquet([await pairsAsParquet(layout, parts, around)])}`
}
