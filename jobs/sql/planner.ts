// Plans a query: binds the user's statements against stand-ins for the tables, has DuckDB optimise the last, and cuts that.

import { StatementType } from '@duckdb/node-api'
import type { AttemptContext } from '../engine/attempt.ts'
import { accessTo } from '../engine/map.ts'
import type { ExplainTask, PlanTask } from '../task.ts'
import { cutterOf } from './cut/cut.ts'
import type { Cutter } from './cut/cutter.ts'
import { Exchange } from './cut/exchange.ts'
import { apply, type Flow, oneTask, type ReadFeed } from './cut/flow.ts'
import { recipesOf } from './cut/recipes.ts'
import { Sizes } from './cut/sizes.ts'
import { type QueryStep, type RunStep, stepOf } from './cut/steps.ts'
import { explainFailure } from './failures.ts'
import { readPlan } from './plan/read.ts'
import { Uncuttable } from './plan/relation.ts'
import { standIn } from './plan/stand-in.ts'
import { type Script, spellsOut } from './query.ts'
import { type ReadScript, type Rewritten, readScript, type TableUse, viewName } from './script/read.ts'
import type { TableSpec } from './script/readers.ts'
import { Session, SqlError } from './session.ts'
import { FEEDS, type Sink } from './step.ts'
import { hasCollation, parse, type QueryNode } from './syntax.ts'
import type { Surroundings, Table } from './tables/table.ts'
import { distinctNames, literal, quoted } from './text.ts'

const QUERY_STARTS = ['SELECT', 'FROM', 'WITH', 'PIVOT', 'PIVOT_WIDER', 'UNPIVOT', '(']
const NO_QUERY = 'Only a query can give the rows; to write them, use -o and --format'
/** For reading footers and samples. */
const PLANNING_BYTES = 2 ** 30

export interface Planning {
  script: Script
  task: PlanTask | ExplainTask
  attempt: AttemptContext
  /** Where the rows go. */
  sink: Sink
  /** If given, a query that one DuckDB can read by itself runs whole, on this many threads. */
  threads?: number
  /** Its rows are to be the lines of its plan. */
  isExplained?: boolean
  openTable(spec: TableSpec, around: Surroundings): Promise<Table>
  runStep: RunStep
}

/** Runs the steps that lead up to the last, and gives that one. */
export function planQuery(planning: Planning): Promise<QueryStep> {
  const { script, task, attempt } = planning
  return Session.use('sealed', (sealed) =>
    Session.use('working', async (session) => {
      await session.limit({ threads: 1, memoryBytes: PLANNING_BYTES, spillDir: attempt.scratchPath() })
      await sealed.setTimeZone(script.timeZone)
      await sealed.prepareForScript(script.params)
      const read = await readScript(script, sealed)
      const around = { attempt, access: accessTo(task.files, attempt), session }
      const tables: Cutter['tables'] = []
      for (const { spec, schema, name } of read.tables) {
        const paths = spellsOut(script, spec.paths) ? spec.paths.join(', ') : 'a computed path'
        tables.push({ name: schema ? paths : name, table: await planning.openTable(spec, around) })
      }
      if (!read.isExplained && !planning.isExplained) {
        const withRecipes = async (step: QueryStep): Promise<QueryStep> => {
          if (!attempt.choices) return step
          const recipes = await recipesOf(step, sealed)
          return { ...step, reuse: { ...recipes, folder: '', choices: attempt.choices.take() } }
        }
        const runStep: RunStep = async (step) => planning.runStep(await withRecipes(step))
        return withRecipes(await new Planner({ ...planning, runStep }, read, tables, sealed).plan(session))
      }
      const lines = await explained((runStep) =>
        new Planner({ ...planning, runStep }, read, tables, sealed).plan(session),
      )
      return stepOf(
        oneTask(`SELECT unnest([${lines.map(literal).join(', ')}]) AS plan`, 'explain'),
        planning.sink,
        script.timeZone,
      )
    }),
  ).catch((error) => {
    throw explainFailure(error, [], script.params)
  })
}

/** The steps that `plan` would make, as lines of text. It runs none of them. */
export async function explained(plan: (runStep: RunStep) => Promise<QueryStep>): Promise<string[]> {
  const steps: QueryStep[] = []
  const last = await plan(async (step) => {
    const number = steps.push(step)
    return { id: String(number), number, partBytes: [], notes: [] }
  })
  const lines = [...steps, last].flatMap((step, at) => [`Step ${at + 1}`, ...step.lines])
  if (steps.length === 0) return lines
  return [
    ...lines,
    'Sizes are estimates here. A run goes by the true size of each finished step, and may choose otherwise.',
  ]
}

class Planner {
  constructor(
    private readonly planning: Planning,
    private readonly read: ReadScript,
    private readonly tables: Cutter['tables'],
    private readonly sealed: Session,
  ) {}

  async plan(working: Session): Promise<QueryStep> {
    const { sealed, planning } = this
    const names = await this.bind()
    const [[timeZone]] = await sealed.rows<[string]>(`SELECT current_setting('TimeZone')`)
    await working.setTimeZone(timeZone)
    const flow = await this.cut(names, timeZone).catch((error) => {
      if (!(error instanceof Uncuttable)) throw error
      return this.whole(error.message)
    })
    return stepOf(
      apply(flow, { words: planning.sink.kind === 'output' ? 'write' : '', sql: (rows) => `FROM ${rows}` }),
      planning.sink,
      timeZone,
    )
  }

  /** Finds the user's mistakes. Gives the names of the result's columns, unless they depend on the data. */
  private async bind(): Promise<string[] | undefined> {
    const { sealed, tables } = this
    const { definitions, query } = this.read
    const views = this.views(tables.map(({ table }, at) => standIn(table, at)))
    if (views.length > 0) await sealed.run(views.join(';'))
    for (const definition of definitions) await sealed.run(definition.sql).catch(blaming(definition))
    const type = await sealed.kindOf(query.sql).catch(blaming(query))
    if (type === StatementType.SELECT) {
      // Only now are the parameters' values bound, which may show another mistake.
      const columns = await sealed.describe(query.sql).catch(blaming(query, 'DESCRIBE ('.length))
      return distinctNames(columns.map(([name]) => name))
    }
    // A PIVOT that does not list its values is several statements, of which the first looks for them.
    if (type === StatementType.MULTI && QUERY_STARTS.includes(query.firstWord)) return undefined
    throw query.blame({ message: NO_QUERY })
  }

  private async cut(names: string[] | undefined, timeZone: string): Promise<Flow> {
    const { sealed, planning, tables } = this
    if (!names) return this.whole('its PIVOT takes its columns from the data; list them with IN (…)', true)
    if (await this.isBetterWhole()) return this.whole('it runs on one machine, where DuckDB uses all cores')
    const plan = await this.optimised()
    const { relation, outputs } = await readPlan(plan, sealed)
    const exchange = new Exchange(
      sealed,
      new Sizes(planning.task, planning.attempt.choices),
      planning.runStep,
      timeZone,
    )
    const values = outputs.map((column, at) => `${column} AS ${quoted(names[at])}`)
    const flow = await cutterOf(exchange, tables, hasCollation(plan)).cut(relation, outputs)
    return apply(flow, { sql: (rows) => `SELECT ${values.join(', ')} FROM ${rows}` })
  }

  /** DuckDB declines to write out a few plans, and writes a few that it cannot read back. */
  private async optimised(): Promise<QueryNode> {
    const { sealed } = this
    try {
      const [[, plan]] = await sealed.rows<[string, string]>(`EXPLAIN (SQL) ${this.read.query.sql}`)
      await sealed.kindOf(plan)
      return await parse(sealed, plan)
    } catch (error) {
      throw error instanceof SqlError
        ? new Uncuttable(`DuckDB cannot write out its plan (${error.message.split('\n')[0]})`)
        : error
    }
  }

  private async isBetterWhole(): Promise<boolean> {
    // A description reads no rows, which only its plan shows.
    if (this.planning.threads === undefined || ['DESCRIBE', 'SHOW'].includes(this.read.query.firstWord))
      return false
    for (const { table } of this.tables) if (!(await table.isNative())) return false
    return true
  }

  /** One task runs the user's own statements, on views of the whole tables. */
  private async whole(reason: string, isSeveral = false): Promise<Flow> {
    const { script, threads = 1 } = this.planning
    const { definitions, query } = this.read
    const feeds: ReadFeed[] = []
    for (const { table } of this.tables) {
      const columns = table.columns.map((column, at) => ({ ...column, as: `c${at}` }))
      const { input, step, shares } = await table.scan({
        columns,
        conditions: [],
        splitBytes: () => Infinity,
      })
      const share = {
        pieces: shares.flatMap(({ pieces }) => pieces),
        parts: shares.flatMap(({ parts }) => parts),
      }
      feeds.push({ name: `table_${feeds.length}`, input, step, shares: [share] })
    }
    const statements = [
      ...this.views(feeds.map(({ name }) => `FROM ${FEEDS}.${name}`)),
      ...definitions.map(({ sql }) => sql),
      ...(isSeveral ? [`CREATE TEMP TABLE mrpeer_result AS ${query.sql}`] : []),
    ]
    const setup = { params: script.params, statements, threads, isUnchecked: isSeveral }
    return oneTask(
      isSeveral ? 'FROM mrpeer_result' : query.sql,
      `the whole query in one task, since ${reason}`,
      { feeds, setup },
    )
  }

  /** The statements that give the user's text its tables, from a query of each one's columns. */
  private views(queries: string[]): string[] {
    return this.read.tables.flatMap((use: TableUse, at) => {
      const names = distinctNames(this.tables[at].table.columns.map(({ name }) => name)).map(quoted)
      const view = `CREATE VIEW ${viewName(use)}(${names.join(', ')}) AS ${queries[at]}`
      return use.schema ? [`CREATE SCHEMA ${quoted(use.schema)}`, view] : [view]
    })
  }
}

function blaming(statement: Rewritten, prefixBytes = 0): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof SqlError)) throw error
    throw statement.blame({
      message: reworded(error, statement),
      position: (error.position ?? prefixBytes) - prefixBytes,
    })
  }
}

function reworded({ kind, message }: SqlError, { firstWord }: Rewritten): string {
  if (kind === 'Permission')
    return firstWord === 'COPY'
      ? NO_QUERY
      : 'A query reads files only as tables: by a path in quotes, or with read_parquet, read_csv, read_json, read_lines or read_text'
  if (kind === 'Binder' && message.startsWith('Referenced column "filename"'))
    return `${message}\nFor each row's file, call a reader with filename = true`
  if (kind !== 'Catalog' || !message.startsWith('Table with name')) return message
  // DuckDB always has a suggestion, if only one of its own tables.
  return `${message.replace(/\nDid you mean "(pg_|pragma_|sqlite_|duckdb_|information_schema|system\.).*/s, '')}\nWrite a path in quotes, or name one with --table NAME=PATH`
}
