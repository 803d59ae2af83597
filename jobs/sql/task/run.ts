// A map or reduce task of a query: makes a view of each thing that its SQL reads, runs the SQL, and hands on the rows.

import { rmSync } from 'node:fs'
import { getHeapStatistics } from 'node:v8'
import type { AttemptContext } from '../../engine/attempt.ts'
import { accessTo } from '../../engine/map.ts'
import { NoteWriter } from '../../engine/notes.ts'
import { SourceFile } from '../../formats/source.ts'
import type { Entries, Piece } from '../../plan.ts'
import { REPORT_INTERVAL_MS } from '../../process/messages.ts'
import type { MapOutputFile, MapTask, ReduceTask, Results, Segment } from '../../task.ts'
import { explainFailure } from '../failures.ts'
import { Session } from '../session.ts'
import { emptyView, FEEDS, ROUTE, type Routing, type Stage, unpackOperators, type View } from '../step.ts'
import { readParquet } from '../tables/parquet-files.ts'
import { type Surroundings, sum } from '../tables/table.ts'
import { literal, withViews } from '../text.ts'
import { type RowsFile, readRegion, writeRegions } from './frames.ts'
import { writeOutput, writeParquet } from './output.ts'
import { pairsView } from './pairs.ts'
import { parquetView } from './parquet.ts'
import { recordsView } from './records.ts'

const MIB = 2 ** 20
/** With less, DuckDB cannot even hold the buffers through which it would spill. */
const THREAD_BYTES = 100 * MIB
/** The pool gives a smaller heap than this only to a process whose share of a container is small. */
const USUAL_HEAP_BYTES = 2048 * MIB
/** These rows are read only once, so large dictionaries and Bloom filters would not repay their making. */
const FOR_EXCHANGE =
  'FORMAT parquet, PARQUET_VERSION v2, COMPRESSION lz4_raw, DICTIONARY_SIZE_LIMIT 256, WRITE_BLOOM_FILTER false'
/** The rows that a map gathers before it deals them out. Left alone, DuckDB gathers a million for each reduce, and spills them. */
const GATHERED_ROWS = 2 ** 20
/** A row group for one reduce has about twice this many rows. Smaller ones are slow to write and read, and larger ones miss the CPU's cache. */
const [LEAST_FLUSHED_ROWS, MOST_FLUSHED_ROWS] = [2 ** 12, 2 ** 14]
const MOST_OPEN_FILES = 512

type QueryTask = MapTask | ReduceTask

export async function runQueryTask(task: QueryTask, attempt: AttemptContext): Promise<Results['map']> {
  const { maps, reduce, timeZone } = unpackOperators(task.step.operators)
  let [stage, index] = [reduce as Stage, task.index]
  if (task.kind === 'map') {
    let at = 0
    while (index >= maps[at].tasks) index -= maps[at++].tasks
    stage = maps[at]
  }
  const access = accessTo(task.kind === 'map' ? task.files : {}, attempt)
  const files = [...new Set(piecesOf(task).map(({ file }) => file))]
  try {
    return await Session.use('working', async (session) => {
      await session.setTimeZone(timeZone)
      return new StageRun(task, stage, index, { attempt, access, session }).run()
    })
  } catch (error) {
    attempt.throwIfAborted()
    throw explainFailure(
      error,
      files.map((file) => access.files[file].name),
      task.options.params,
    )
  } finally {
    // DuckDB read these itself. Reading a byte refuses one that has changed meanwhile, which also explains any failure.
    for (const file of files) if (access.files[file].local) await new SourceFile(file, access).read(0, 1)
  }
}

function piecesOf(task: QueryTask): Piece[] {
  return task.kind === 'map' && 'pieces' in task.split ? task.split.pieces : []
}

class StageRun {
  private readonly note = new NoteWriter()
  /** A reduce's segments that earlier views have taken. */
  private segmentsTaken = 0

  /** `index` is the task's place within its stage. */
  constructor(
    private readonly task: QueryTask,
    private readonly stage: Stage,
    private readonly index: number,
    private readonly around: Surroundings,
  ) {}

  async run(): Promise<Results['map']> {
    const { attempt, session } = this.around
    const { setup } = this.stage
    const heapBytes = getHeapStatistics().heap_size_limit
    const shareBytes = heapBytes < USUAL_HEAP_BYTES ? Math.floor(heapBytes * 0.75) : Infinity
    const memoryBytes = Math.max(Math.min(this.task.options.memoryBytes, shareBytes), THREAD_BYTES)
    const threads = Math.min(setup?.threads ?? 1, Math.floor(memoryBytes / THREAD_BYTES))
    await session.limit({ threads, memoryBytes, spillDir: attempt.scratchPath() })
    attempt.fraction = () => session.fraction
    const reports = setInterval(() => this.report(), REPORT_INTERVAL_MS)
    try {
      const output = await this.drain(await this.prepare())
      return {
        counters: attempt.tally.entries(),
        files: attempt.output.files(),
        output,
        note: this.note.finish(),
      }
    } finally {
      clearInterval(reports)
    }
  }

  /** Gives the stage's SQL, with all that it reads in place. */
  private async prepare(): Promise<string> {
    const { session } = this.around
    const { views, setup, sql } = this.stage
    const opened: Entries<string> = []
    for (const view of views) opened.push([view.name, await this.open(view)])
    if (!setup) return withViews(opened, sql)
    await session.prepareForScript(setup.params)
    const creations = opened.map(([name, query]) => `CREATE VIEW ${FEEDS}.${name} AS ${query}`)
    await session.run([`CREATE SCHEMA ${FEEDS}`, ...creations].join(';'))
    if (setup.isUnchecked) await session.confineTo([this.task.scratchDir, this.task.outputDir])
    for (const statement of setup.statements) await session.run(statement)
    return sql
  }

  private report(): void {
    try {
      this.around.attempt.tick()
    } catch {
      this.around.session.interrupt()
    }
  }

  private async open(view: View): Promise<string> {
    const { around } = this
    const { tally } = around.attempt
    const { input } = view
    if (input.kind === 'parquet' || input.kind === 'records') {
      const pieces = piecesOf(this.task).filter((piece) => piece.view === view.name)
      if (pieces.length === 0) return emptyView(input)
      return input.kind === 'parquet'
        ? parquetView(input, pieces, around)
        : recordsView(input, pieces, around)
    }
    const segments = this.segmentsOf(view)
    if (input.kind === 'pairs') return pairsView(input, segments, around)
    const files = segments.flatMap((segment) => readRegion(segment, segment.index, around.attempt))
    const [rows, bytes] = [sum(files.map((file) => file.rows)), sum(segments.map(({ length }) => length))]
    if (this.task.kind === 'map') tally.mapRecordsIn += rows
    else tally.reduceRecordsIn += rows
    tally.shuffleBytes += bytes
    if (files.length === 0) return emptyView(input)
    return `SELECT ${input.decoded} FROM ${readParquet(files.map(({ path }) => path))}`
  }

  private segmentsOf({ parts, maps = 0 }: View): (Segment & { index: number })[] {
    const { task } = this
    if (task.kind === 'reduce') {
      const first = this.segmentsTaken
      this.segmentsTaken += maps
      return task.segments
        .slice(first, first + maps)
        .map((segment, at) => ({ ...segment, index: first + at }))
    }
    const places = new Map(
      task.parts.flatMap(([ref], index) => (ref.step === parts?.step ? [[ref.part, index]] : [])),
    )
    return (parts?.byTask[this.index] ?? parts?.byTask[0] ?? []).map((part) => {
      const index = places.get(part) as number
      return { ...task.parts[index][1], index }
    })
  }

  private async drain(sql: string): Promise<MapOutputFile | undefined> {
    const { around, note } = this
    const { attempt, session } = around
    const { sink } = this.stage
    if (sink.kind === 'output') {
      await writeOutput(sql, sink.format, this.task.index, around)
    } else if (sink.kind === 'note') {
      for (const row of await session.rows(sql)) note.add('items', row)
    } else if (sink.kind === 'send') {
      const regions = await this.send(sql, sink.routing)
      attempt.tally.mapRecordsOut += sum(regions.flat().map(({ rows }) => rows))
      return this.seal(regions)
    } else {
      const path = attempt.scratchPath()
      const rows = sink.kind === 'keep' ? await this.copyTo(sql, path) : await writeParquet(sql, path, around)
      attempt.tally.keptRecords += rows
      note.add('rows', rows)
      if (sink.kind === 'dataset' && this.task.index === 0)
        note.add('columns', await session.describe(`FROM ${readParquet([path])}`))
      return this.seal([[{ path, rows }]])
    }
    return undefined
  }

  private copyTo(sql: string, path: string): Promise<number> {
    return this.around.session.run(`COPY (${sql}) TO ${literal(path)} (${FOR_EXCHANGE})`)
  }

  private async send(sql: string, routing: Routing): Promise<RowsFile[][]> {
    const { attempt, session } = this.around
    const regions = Array.from({ length: this.task.reducers }, (): RowsFile[] => [])
    const path = attempt.scratchPath()
    if (routing !== 'routed') {
      const file = { path, rows: await this.copyTo(sql, path) }
      return regions.map((_, region) => (routing === 'all' || region === this.index ? [file] : []))
    }
    const flushedRows = Math.max(
      Math.min(GATHERED_ROWS / 2 / regions.length, MOST_FLUSHED_ROWS),
      LEAST_FLUSHED_ROWS,
    )
    await session.run(
      `SET partitioned_write_flush_threshold = ${Math.floor(flushedRows)}; SET partitioned_write_max_open_files = ${MOST_OPEN_FILES}`,
    )
    const written = await session.rows<[string, bigint, unknown, unknown, unknown, { value: string }[]]>(
      `COPY (${sql}) TO ${literal(path)} (${FOR_EXCHANGE}, PARTITION_BY ${ROUTE}, RETURN_STATS)`,
    )
    // A partition may have several files, which are numbered in the order of their rows.
    written.sort(([a], [b]) => a.length - b.length || (a < b ? -1 : 1))
    for (const [file, rows, , , , [{ value }]] of written)
      regions[Number(value)].push({ path: file, rows: Number(rows) })
    return regions
  }

  /** The scratch folder stays for as long as the output does, so all else in it is removed. */
  private seal(regions: RowsFile[][]): MapOutputFile {
    const { attempt } = this.around
    const output = writeRegions(regions, attempt)
    for (const path of attempt.scratch.contents()) if (path !== output.path) rmSync(path, { recursive: true })
    return output
  }
}
