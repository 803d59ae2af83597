// A connection to DuckDB. A process starts each of its two databases once, and a session leaves nothing in them.

import {
  type DuckDBConnection,
  DuckDBInstance,
  type DuckDBType,
  type DuckDBValue,
  type StatementType,
} from '@duckdb/node-api'
import type { Entries } from '../plan.ts'
import type { Value } from './query.ts'
import { literal, quoted } from './text.ts'

const COMMON = {
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
  allow_community_extensions: 'false',
  enable_external_file_cache: 'false',
  errors_as_json: 'true',
  threads: '1',
  temp_directory: '',
}

/**
 * These would build a stand-in table's statistics into the plan, rely on a file's row numbers, or turn what one task
 * does cheaply into a join. Each task's own DuckDB still applies them to its share.
 */
const UNWANTED_IN_PLANS = [
  'statistics_propagation',
  'compressed_materialization',
  'late_materialization',
  'in_clause',
  'window_self_join',
]

const SETTINGS = {
  /** The user's text is bound here first. It can open no file, so a query reads only the job's tables. */
  sealed: { ...COMMON, enable_external_access: 'false', disabled_optimizers: UNWANTED_IN_PLANS.join() },
  /** Late materialisation fails with an internal error on a scan that filters by row number, as a split's does. */
  working: { ...COMMON, disabled_optimizers: 'late_materialization' },
}

type Database = keyof typeof SETTINGS

const instances = new Map<Database, Promise<DuckDBInstance>>()
/** What each database was last limited to. Saying it again would have DuckDB give up its memory, and fault it in anew. */
const limits = new WeakMap<Promise<DuckDBInstance>, string>()
/** The catalogs of open sessions. Names are used again, since a query can see its own in `current_database()`. */
const catalogs = new Set<string>()

/** What DuckDB has refused or failed at. */
export class SqlError extends Error {
  override readonly name = 'SqlError'

  constructor(
    message: string,
    /** Such as `Binder` or `Out of Memory`. */
    readonly kind: string,
    /** In bytes, within the statement. */
    readonly position?: number,
    readonly errno?: number,
  ) {
    super(message)
  }
}

export interface Resources {
  threads: number
  memoryBytes: number
  spillDir: string
}

export class Session {
  /** What errors call the files that DuckDB opens. */
  private readonly fileNames = new Map<string, string>()
  private catalog?: string
  private isConfined = false

  private constructor(
    private readonly database: Database,
    private readonly starting: Promise<DuckDBInstance>,
    private readonly connection: DuckDBConnection,
  ) {}

  static async use<Result>(database: Database, work: (session: Session) => Promise<Result>): Promise<Result> {
    const starting = instances.get(database) ?? DuckDBInstance.create(':memory:', SETTINGS[database])
    instances.set(database, starting)
    const instance = await starting
    const session = new Session(database, starting, await instance.connect())
    try {
      return await work(session)
    } finally {
      await session.close()
    }
  }

  /** From 0 to 1, for the statement that is running. */
  get fraction(): number {
    return Math.max(this.connection.progress.percentage, 0) / 100
  }

  async limit({ threads, memoryBytes, spillDir }: Resources): Promise<void> {
    const limit = `SET threads = ${threads}; SET memory_limit = '${memoryBytes}B';`
    const isNew = limits.get(this.starting) !== limit
    limits.delete(this.starting)
    await this.run(
      `${isNew ? limit : ''} SET temp_directory = ${literal(spillDir)};
       SET enable_progress_bar = true; SET enable_progress_bar_print = false`,
    )
    limits.set(this.starting, limit)
  }

  /** Gives the session a catalog of its own, for the user's views and macros, and binds each `$name`. */
  async prepareForScript(params: Entries<Value>): Promise<void> {
    let number = 1
    while (catalogs.has(`${this.database}_${number}`)) number++
    this.catalog = `${this.database}_${number}`
    catalogs.add(this.catalog)
    await this.run(`ATTACH ':memory:' AS ${this.catalog}; USE ${this.catalog}`)
    for (const [name, value] of params) {
      const { type, text } = typeof value === 'string' ? { type: 'VARCHAR', text: value } : value
      const given = type.endsWith('[]') ? '$1::JSON::VARCHAR[]' : '$1'
      await this.run(`SET VARIABLE ${quoted(name)} = CAST(${given} AS ${type})`, [text])
    }
  }

  async setTimeZone(timeZone: string): Promise<void> {
    await this.run(`SET TimeZone = ${literal(timeZone)}`)
  }

  /** From now on only these folders and the files that have been named can be opened. That cannot be undone. */
  async confineTo(folders: string[]): Promise<void> {
    this.isConfined = true
    const list = (paths: Iterable<string>): string => `[${[...paths].map(literal).join(', ')}]`
    await this.run(
      `SET allowed_directories = ${list(folders)}; SET allowed_paths = ${list(this.fileNames.keys())}; SET enable_external_access = false`,
    )
  }

  nameFile(path: string, name: string): void {
    this.fileNames.set(path, name)
  }

  async run(sql: string, values?: DuckDBValue[]): Promise<number> {
    return (await this.explaining(this.connection.run(sql, values))).rowsChanged
  }

  async rows<Row extends unknown[]>(sql: string, values?: DuckDBValue[]): Promise<Row[]> {
    return (await this.explaining(this.connection.runAndReadAll(sql, values))).getRowsJS() as Row[]
  }

  async *batches<Row extends unknown[]>(sql: string): AsyncGenerator<Row[]> {
    const result = await this.explaining(this.connection.stream(sql))
    try {
      for (;;) {
        const chunk = await this.explaining(result.fetchChunk())
        if (!chunk?.rowCount) return
        yield chunk.getRows() as Row[]
      }
    } finally {
      result.closeSync()
    }
  }

  /** Binds a statement without running it. */
  async kindOf(sql: string): Promise<StatementType> {
    const statement = await this.explaining(this.connection.prepare(sql))
    const { statementType } = statement
    statement.destroySync()
    return statementType
  }

  async columnsOf(sql: string): Promise<Entries<DuckDBType>> {
    const result = await this.explaining(this.connection.run(`FROM (${sql}) LIMIT 0`))
    return result.columnNames().map((name, at) => [name, result.columnType(at)])
  }

  /** The names and types of a query's columns, as SQL writes them. */
  async describe(sql: string): Promise<Entries<string>> {
    return (await this.rows<[string, string]>(`DESCRIBE (${sql})`)).map(([name, type]) => [name, type])
  }

  interrupt(): void {
    this.connection.interrupt()
  }

  private async close(): Promise<void> {
    // A database that refuses this is of no use to the next session: it has met a fatal error, a query has
    // turned on its log, or it has spilled, after which it keeps to its folder.
    const cleanUp = [
      ...(this.catalog ? ['USE memory', `DETACH ${this.catalog}`] : []),
      ...(this.database === 'working' ? ["SET temp_directory = ''"] : []),
      "SELECT error('') WHERE current_setting('enable_logging')::BOOLEAN",
    ]
    const isReusable =
      !this.isConfined && (await this.connection.run(cleanUp.join(';')).then(Boolean, () => false))
    this.connection.closeSync()
    if (this.catalog) catalogs.delete(this.catalog)
    if (isReusable) return
    if (instances.get(this.database) === this.starting) instances.delete(this.database)
    const instance = await this.starting
    instance.closeSync()
  }

  private async explaining<Result>(call: Promise<Result>): Promise<Result> {
    try {
      return await call
    } catch (error) {
      const details = detailsOf((error as Error).message)
      if (!details) throw error
      let message = details.exception_message
      for (const [path, name] of this.fileNames) message = message.replaceAll(path, () => name)
      const numberIn = (text?: string): number | undefined => (text === undefined ? undefined : Number(text))
      throw new SqlError(message, details.exception_type, numberIn(details.position), numberIn(details.errno))
    }
  }
}

interface Details {
  exception_type: string
  exception_message: string
  position?: string
  errno?: string
}

/** An error is JSON after a few words, and so may its message be, if it only passes another on. */
function detailsOf(text: string): Details | undefined {
  const start = text.indexOf('{"exception_type"')
  if (start < 0) return undefined
  try {
    const details: Details = JSON.parse(text.slice(start))
    return detailsOf(details.exception_message) ?? details
  } catch {
    return undefined
  }
}
