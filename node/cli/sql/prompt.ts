// What `mrpeer sql` does on a terminal when it is given no query.

import { createInterface, type Interface } from 'node:readline'
import { QUERY_SOURCE } from '../../client/sql.ts'
import { codeOf } from '../../errors.ts'
import { note, printError } from '../terminal.ts'
import { HISTORY_LINES, History } from './history.ts'
import type { Interpreter } from './interpreter.ts'
import { endedStatements } from './statements.ts'

const FIRST_PROMPT = 'sql> '
const LATER_PROMPT = '...> '
const QUIT = /^(\.quit|\.exit|quit|exit)\s*;?$/i
const HELP = `A statement ends with ; and may take several lines.

  SELECT city, count(*) FROM 'orders/*.parquet' GROUP BY ALL;
  DESCRIBE 'orders.csv';                      a table's columns and their types
  SUMMARIZE 'orders.csv';                     each column's range, distinct values and nulls
  CREATE VIEW orders AS FROM 'mr:/orders';    views, macros, types and settings last until you leave

  Ctrl-C                 cancels the query that is running, or clears what you have typed
  Up, Down               recall earlier lines
  Ctrl-D, .quit, exit    leave`

/** Returns when the user leaves. Aborting the signal cancels the running query and leaves too. */
export async function prompt(interpreter: Interpreter, signal: AbortSignal): Promise<void> {
  await interpreter.open()
  note('End each statement with ; and type .help for more.')
  await new Prompt(interpreter, signal).run()
  signal.throwIfAborted()
}

class Prompt {
  // With `mrpeer sql > rows.txt`, the file gets only rows.
  readonly #output = process.stdout.isTTY ? process.stdout : process.stderr
  readonly #readline: Interface
  /** Lines that were pasted, or typed while a query ran. */
  readonly #typedAhead: string[] = []
  /** The lines of a statement that has not ended yet. */
  #unended = ''
  #running?: AbortController
  #isClosed = false
  #wake = (): void => {}

  constructor(
    private readonly interpreter: Interpreter,
    private readonly signal: AbortSignal,
  ) {
    const history = new History()
    this.#readline = createInterface({
      input: process.stdin,
      output: this.#output,
      history: history.load(),
      historySize: HISTORY_LINES,
      signal,
    })
      .on('line', (line) => {
        history.add(line)
        this.#typedAhead.push(line)
        this.#wake()
      })
      .on('close', () => {
        this.#isClosed = true
        this.#wake()
      })
      .on('SIGINT', () => this.#interrupt())
      // Readline pauses at Ctrl-Z, and does not resume by itself.
      .on('SIGCONT', () => this.#readline.resume())
  }

  async run(): Promise<void> {
    try {
      for (let line = await this.#nextLine(); line !== undefined; line = await this.#nextLine()) {
        const command = this.#unended === '' ? line.trim() : ''
        if (QUIT.test(command)) return
        if (command === '.help') note(HELP)
        else if (command.startsWith('.')) note(`mrpeer: There is no command ${command}; see .help`)
        else await this.#take(line)
      }
      this.#output.write('\n')
    } finally {
      this.#readline.close()
    }
  }

  async #nextLine(): Promise<string | undefined> {
    while (this.#typedAhead.length === 0 && !this.#isClosed) {
      this.#readline.setPrompt(this.#unended === '' ? FIRST_PROMPT : LATER_PROMPT)
      this.#readline.prompt(true)
      await new Promise<void>((resolve) => {
        this.#wake = resolve
      })
    }
    return this.signal.aborted ? undefined : this.#typedAhead.shift()
  }

  /** Runs the statements that this line ends. */
  async #take(line: string): Promise<void> {
    const query = new AbortController()
    const signal = AbortSignal.any([query.signal, this.signal])
    const text = `${this.#unended}${line}\n`
    this.#unended = ''
    this.#running = query
    // Readline draws the prompt again at some keys, which would put it among the rows.
    this.#readline.setPrompt('')
    try {
      const { statements, rest } = await endedStatements(text)
      await this.interpreter.run(statements, QUERY_SOURCE, signal)
      signal.throwIfAborted()
      this.#unended = rest
    } catch (error) {
      if (this.signal.aborted || codeOf(error) === 'EPIPE') throw error
      if (error === query.signal.reason) note('Cancelled')
      else printError(error)
    } finally {
      this.#running = undefined
    }
  }

  /** Ctrl-C. Readline has the terminal in raw mode, so it comes as a key and not as a signal. */
  #interrupt(): void {
    this.#typedAhead.length = 0
    this.#unended = ''
    this.#readline.write(null, { ctrl: true, name: 'e' })
    this.#readline.write(null, { ctrl: true, name: 'u' })
    this.#running?.abort()
    this.#wake()
  }
}
