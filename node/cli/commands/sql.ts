import { text as textOf } from 'node:stream/consumers'
import { QUERY_JOB, QUERY_SOURCE } from '../../client/sql.ts'
import { codeOf, MrpeerError, usage } from '../../errors.ts'
import { interruptible } from '../exit.ts'
import { needsCluster } from '../sql/clients.ts'
import { Interpreter } from '../sql/interpreter.ts'
import { statementsOf } from '../sql/statements.ts'
import { type SqlFlags, toJobOptions } from './flags.ts'
import { runHere } from './run.ts'

export async function sql(query: string | undefined, flags: SqlFlags): Promise<void> {
  checkFlags(flags)
  if (query && /^\S+\.sql$/i.test(query))
    throw usage(`${query} names a file; pass it on stdin, or to run or submit`)
  if (query === undefined && process.stdin.isTTY) {
    if (flags.output !== undefined)
      throw usage('-o takes the rows of one query; give it after mrpeer sql, or on stdin')
    const { prompt } = await import('../sql/prompt.ts')
    return withInterpreter(flags, prompt)
  }
  const text = query ?? (await textOf(process.stdin))
  const source = query === undefined ? 'stdin' : QUERY_SOURCE
  if (flags.output !== undefined) return write(text, source, flags)

  const statements = await statementsOf(text)
  const isScript = query === undefined || statements.length > 1
  await withInterpreter(flags, async (interpreter, signal) => {
    try {
      await interpreter.run(statements, source, signal)
    } catch (cause) {
      // A script has run in part, so it has failed whatever was wrong with the statement.
      const isFailure = isScript && cause instanceof MrpeerError && codeOf(cause) !== 'NO_CLUSTER'
      throw isFailure ? new MrpeerError('FAILED', cause.message, { cause }) : cause
    }
  })
}

function withInterpreter(
  flags: SqlFlags,
  work: (interpreter: Interpreter, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  return interruptible(async (signal) => {
    const interpreter = new Interpreter(flags)
    try {
      await work(interpreter, signal)
    } catch (error) {
      // The reader of the rows, such as `head`, has all that it wants.
      if (codeOf(error) !== 'EPIPE') throw error
    } finally {
      await interpreter.close()
    }
  })
}

/** As `run` or `submit` would, were the text in a file. */
async function write(text: string, source: string, flags: SqlFlags): Promise<void> {
  const { format } = flags
  if (format === 'table') throw usage('--format table is for printed rows; -o writes parquet, csv or jsonl')
  const query = { text, source }
  const options = { ...toJobOptions([], { ...flags, format }), query }
  if (flags.schedule === undefined && !(await needsCluster(query, flags)))
    return runHere(QUERY_JOB, options, flags)
  const { runOnCluster } = await import('./submit.ts')
  return runOnCluster(QUERY_JOB, options, flags)
}

function checkFlags(flags: SqlFlags): void {
  const { output, format, json } = flags
  if (output !== undefined) return
  if (format === 'parquet')
    throw usage('Parquet cannot be printed; name a folder with -o, or use --format table, csv or jsonl')
  if (json && format && format !== 'jsonl')
    throw usage(`--json prints the rows as jsonl; leave out either it or --format ${format}`)
  const forOutput = {
    '--partition-by': flags.partitionBy,
    '--watch': flags.watch,
    '--schedule': flags.schedule,
    '--overwrite': flags.overwrite,
    '--overwrite-partitions': flags.overwritePartitions,
  }
  for (const [flag, value] of Object.entries(forOutput))
    if (value) throw usage(`${flag} is for rows that are written; name a folder with -o`)
}
