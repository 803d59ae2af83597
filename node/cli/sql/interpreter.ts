import { NOTICES } from '../../../jobs/formats/notices.ts'
import { QUERY_SOURCE, type QueryResult, runQuery } from '../../client/sql.ts'
import { type SqlFlags, toJobOptions } from '../commands/flags.ts'
import { note, printAll } from '../terminal.ts'
import { withProgress } from '../view/progress.ts'
import { type PrintedFormat, renderResult } from '../view/rows.ts'
import { Clients } from './clients.ts'
import type { StatementText } from './statements.ts'

/** A job must end in a query, so a definition is checked with this after it. */
const NO_ROWS = ';\nSELECT 1 LIMIT 0'

/** Statements that run one after another, each with the definitions that came before it. */
export class Interpreter {
  readonly #clients: Clients
  readonly #format: PrintedFormat
  readonly #definitions: string[] = []

  constructor(private readonly flags: SqlFlags) {
    const { format = flags.json ? 'jsonl' : 'table' } = flags
    this.#format = format as PrintedFormat
    this.#clients = new Clients(flags)
  }

  /** Opens the client that most queries will use, so that it starts while the first is typed. */
  async open(): Promise<void> {
    await this.#clients.for({ text: '', source: QUERY_SOURCE })
  }

  /** Prints each query's rows, and stops at the first error. */
  async run(statements: StatementText[], source: string, signal: AbortSignal): Promise<void> {
    for (const { text, isQuery } of statements) {
      signal.throwIfAborted()
      const { folder, counters, remove } = await this.#runJob(isQuery ? text : text + NO_ROWS, source, signal)
      try {
        if (isQuery) await printAll(renderResult(folder, this.#format, process.stdout, signal), signal)
        else this.#definitions.push(text.trimStart())
        noteWhatFormatsDid(counters)
      } finally {
        await remove()
      }
    }
  }

  close(): Promise<void> {
    return this.#clients.close()
  }

  async #runJob(text: string, source: string, signal: AbortSignal): Promise<QueryResult> {
    const format = this.#format === 'table' ? undefined : this.#format
    const query = {
      text,
      source,
      session: [...this.#definitions],
      format: format ? undefined : ('cells' as const),
    }
    const options = { ...toJobOptions([], { ...this.flags, format }), query, signal }
    const client = await this.#clients.for(query)
    return withProgress(({ watchers }) => runQuery(client, { ...options, ...watchers }))
  }
}

/** Without the advice after each, which is in a job's terms. */
function noteWhatFormatsDid(counters: QueryResult['counters']): void {
  for (const [kind, text] of Object.entries(NOTICES)) {
    const count = counters[`mrpeer.${kind}`]
    if (count) note(`${count} ${text.split(';')[0]}`)
  }
}
