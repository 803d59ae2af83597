// A query whose rows come back to the caller. It is an ordinary job, with a temporary folder for its output.

import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { makeOwnFolder, messageOf } from '../../storage/index.ts'
import { codeOf, ERROR_CODES, MrpeerError } from '../errors.ts'
import type { Client, JobOptions, JobReport, SqlOptions, Watchers } from './types.ts'

/** What a query that is in no file is called in the list of jobs. */
export const QUERY_JOB = 'query'
/** What errors call a text that is in no file. */
export const QUERY_SOURCE = 'the query'

/** The output of a query that has succeeded. */
export interface QueryResult {
  folder: string
  counters: JobReport['counters']
  remove(): Promise<void>
}

/** A client's `sql`. */
export function rowReader(client: Pick<Client, 'run' | 'read'>): Client['sql'] {
  return async function* <Row>(text: string, options: SqlOptions = {}) {
    if (typeof text !== 'string')
      throw new MrpeerError('USAGE', 'sql() takes the text of a query, as a string')
    const query = { text, source: QUERY_SOURCE, format: 'objects' as const }
    // Only a job of code is limited to parameters that can be made strings.
    const result = await runQuery(client, { ...(options as JobOptions), query })
    try {
      for await (const row of client.read(result.folder, 'parquet')) {
        options.signal?.throwIfAborted()
        yield row as Row
      }
    } finally {
      await result.remove()
    }
  }
}

/** Rejects with the signal's reason if that cancelled the query, and otherwise with an `MrpeerError`. */
export async function runQuery(
  client: Pick<Client, 'run'>,
  options: JobOptions & Watchers,
): Promise<QueryResult> {
  const parent = await makeOwnFolder(tmpdir())
  const folder = join(parent, 'rows')
  const remove = (): Promise<void> => rm(parent, { recursive: true, force: true })
  try {
    const { id, state, error, counters } = await client.run(QUERY_JOB, { ...options, output: folder })
    if (state !== 'succeeded')
      throw new MrpeerError('FAILED', error ?? `The query's job, ${id}, was cancelled`)
    options.signal?.throwIfAborted()
    return { folder, counters, remove }
  } catch (cause) {
    await remove()
    // Without a cluster the query could not be cancelled, which the caller should know.
    if (codeOf(cause) !== 'NO_CLUSTER') options.signal?.throwIfAborted()
    if (cause instanceof MrpeerError) throw cause
    const code = ERROR_CODES.find((known) => known === codeOf(cause)) ?? 'FAILED'
    throw new MrpeerError(code, messageOf(cause), { cause })
  }
}
