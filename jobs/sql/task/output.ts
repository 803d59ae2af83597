// Writes a task's rows as its part of the job's output, or as one in each partition's folder.

import { appendFileSync, statSync, writeFileSync } from 'node:fs'
import { DuckDBTypeId } from '@duckdb/node-api'
import { Refusal } from '../../engine/faults.ts'
import { serial } from '../../engine/output/names.ts'
import { MAX_PARTITIONS } from '../../engine/output/part.ts'
import { CsvWriter } from '../../formats/csv/write.ts'
import { oldTableAt } from '../../formats/table/adopt.ts'
import { checkPartitionable, folderName } from '../../formats/table/partitions.ts'
import type { ResultFormat } from '../query.ts'
import type { Session } from '../session.ts'
import type { Surroundings } from '../tables/table.ts'
import { distinctNames, folded, literal, quoted } from '../text.ts'
import { forParquet, forProgram } from '../types.ts'
import { checkJoinsTable } from './old-table.ts'

/** Writes a query's rows to a file, and gives their number. */
type Write = (sql: string, path: string, around: Surroundings) => Promise<number>

export async function writeParquet(
  sql: string,
  path: string,
  { session }: Surroundings,
  storedAs = forParquet,
): Promise<number> {
  const columns = await session.columnsOf(sql)
  const values = columns.map(([name, type]) => `${storedAs(name, type)} AS ${quoted(name)}`)
  return session.run(`COPY (SELECT ${values.join(', ')} FROM (${sql})) TO ${literal(path)} (FORMAT parquet)`)
}

const WRITERS: Record<ResultFormat, Write> = {
  parquet: writeParquet,
  objects: (sql, path, around) => writeParquet(sql, path, around, forProgram),
  jsonl: (sql, path, { session }) => session.run(`COPY (${sql}) TO ${literal(path)} (FORMAT json)`),

  /** As a job writes it, so that no cell is a formula and our reader takes no row for a title or for totals. */
  async csv(sql, path, { session, attempt }) {
    const columns = await session.columnsOf(sql)
    const floats = [...columns.keys()].filter((at) =>
      [DuckDBTypeId.FLOAT, DuckDBTypeId.DOUBLE].includes(columns[at][1].typeId),
    )
    let text = ''
    const sink = { write() {}, writeText: (line: string) => (text += line) }
    const writer = new CsvWriter(
      sink,
      columns.map(([name]) => name),
      {},
      attempt.tally.notice,
    )
    return writeTexts(sql, path, session, (rows) => {
      for (const row of rows) {
        // As text, this would be taken for a formula.
        for (const at of floats) if (row[at] === '-inf') row[at] = -Infinity
        writer.write(row)
      }
      const written = text
      text = ''
      return written
    })
  },

  async cells(sql, path, { session }) {
    const columns = await session.describe(sql)
    let header = `${JSON.stringify({ names: columns.map(([name]) => name), types: columns.map(([, type]) => type) })}\n`
    return writeTexts(sql, path, session, (rows) => {
      const text = header + rows.map((row) => `${JSON.stringify(row)}\n`).join('')
      header = ''
      return text
    })
  },
}

/** `textOf` is first given no rows, for the header. */
async function writeTexts(
  sql: string,
  path: string,
  session: Session,
  textOf: (rows: unknown[][]) => string,
): Promise<number> {
  let count = 0
  writeFileSync(path, textOf([]))
  for await (const rows of session.batches(`SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (${sql})`)) {
    appendFileSync(path, textOf(rows))
    count += rows.length
  }
  return count
}

export async function writeOutput(
  sql: string,
  format: ResultFormat,
  index: number,
  around: Surroundings,
): Promise<void> {
  const { attempt, session } = around
  const { output, tally, task } = attempt
  const { partitionBy = [] } = task.options
  let old = oldTableAt(task.options, '', partitionBy)
  const write = async (rows: string, folder = ''): Promise<void> => {
    if (folder) output.makeFolder(folder)
    const path = output.pathOf(`${folder}/part-${serial(index)}.${format === 'objects' ? 'parquet' : format}`)
    tally.outputRecords += await WRITERS[format](rows, path, around)
    tally.outputBytes += statSync(path).size
    // JSON Lines has no columns to agree on.
    if (old && format !== 'jsonl') await checkJoinsTable(path, old, attempt)
    old = undefined
  }
  if (partitionBy.length === 0) return write(sql)

  const names = (await session.columnsOf(sql)).map(([name]) => name)
  const keys = partitionBy.map((key) => names.find((name) => folded(name) === folded(key)) ?? key)
  checkPartitionable(names, keys)
  // An empty text and a null name the same folder.
  const texts = `[${keys.map((key) => `coalesce(CAST(${quoted(key)} AS VARCHAR), '') COLLATE C`).join(', ')}]`
  const others = names
    .filter((name) => !keys.includes(name))
    .map(quoted)
    .join(', ')
  const [folderOf, row, place] = distinctNames([...names, 'folder', 'row', 'place'])
    .slice(-3)
    .map(quoted)
  // Sorted by folder, so that each is read back as one stretch, with its rows in the order in which they came.
  await session.run(
    `CREATE TEMP TABLE mrpeer_rows AS SELECT *, row_number() OVER () AS ${place} FROM (
       SELECT ${texts} AS ${folderOf}, ${others} FROM (SELECT *, row_number() OVER () AS ${row} FROM (${sql}))
       ORDER BY ${folderOf}, ${row})`,
  )
  const folders = await session.rows<[string[], bigint, bigint]>(
    `SELECT ${folderOf}, min(${place}), max(${place}) FROM mrpeer_rows GROUP BY ALL LIMIT ${MAX_PARTITIONS + 1}`,
  )
  if (folders.length > MAX_PARTITIONS)
    throw new Refusal(
      `A task may write ${MAX_PARTITIONS} partitions, and this has more; partition by columns with fewer values`,
    )
  for (const [values, first, last] of folders) {
    const folder = keys.map((key, at) => folderName(key, values[at])).join('/')
    await write(`SELECT ${others} FROM mrpeer_rows WHERE ${place} BETWEEN ${first} AND ${last}`, folder)
  }
}
