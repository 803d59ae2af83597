// One DuckDB process, which writes the tables and says what each query should give.

import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api'
import { randomTables, scanOf, type Table, writeTable } from './tables.ts'

/** Seeds share their tables, which are slow to make. */
const SEEDS_PER_GROUP = 25

/** Each row as JSON, or why there are none. */
export type Answer = { rows: string[] } | { error: string }

export class Reference {
  tables: Table[] = []
  folders: Record<string, string> = {}
  private group?: number
  private database?: { instance: DuckDBInstance; connection: DuckDBConnection }

  constructor(private readonly root: string) {}

  /** Makes the seed's tables the current ones. */
  async prepare(seed: number): Promise<void> {
    const group = Math.floor(seed / SEEDS_PER_GROUP)
    if (group === this.group) return
    this.close()
    for (const folder of Object.values(this.folders)) rmSync(folder, { recursive: true })
    this.group = group
    this.tables = randomTables(group)
    this.folders = Object.fromEntries(
      this.tables.map(({ name }) => [name, join(this.root, `${group}-${name}`)]),
    )
    await this.connect(true)
  }

  answer(text: string): Promise<Answer> {
    return this.ask(text, 'USE memory.main; PRAGMA enable_optimizer')
  }

  /** The same question put in other ways. A different answer is a flaw of the query, or of DuckDB. */
  async secondOpinions(text: string): Promise<Record<string, Answer>> {
    return {
      'with shuffled rows': await this.ask(text, 'USE memory.shuffled; PRAGMA enable_optimizer'),
      'without its optimiser': await this.ask(text, 'USE memory.main; PRAGMA disable_optimizer'),
    }
  }

  close(): void {
    this.database?.connection.closeSync()
    this.database?.instance.closeSync()
    this.database = undefined
  }

  private async connect(writesTables = false): Promise<DuckDBConnection> {
    const instance = await DuckDBInstance.create(':memory:', {
      threads: '1',
      autoinstall_known_extensions: 'false',
      temp_directory: join(this.root, 'spill'),
    })
    const connection = await instance.connect()
    this.database = { instance, connection }
    await connection.run('CREATE SCHEMA shuffled')
    for (const table of this.tables) {
      const { name } = table
      if (writesTables) await writeTable(connection, table, this.folders[name])
      await connection.run(`CREATE VIEW ${name} AS ${scanOf(table, this.folders[name])}`)
      await connection.run(`CREATE TABLE shuffled.${name} AS FROM main.${name} ORDER BY hash(id)`)
    }
    return connection
  }

  private async ask(text: string, settings: string): Promise<Answer> {
    const connection = this.database?.connection ?? (await this.connect())
    await connection.run(settings)
    try {
      const result = await connection.runAndReadAll(text)
      return { rows: result.getRowObjects().map((row) => JSON.stringify(row)) }
    } catch (error) {
      // After an internal error DuckDB may refuse all further queries.
      this.close()
      return { error: (error as Error).message }
    }
  }
}
