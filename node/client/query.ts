// From a `.sql` file or a program's text, and the options given with it, to the query that a job carries.

import { readFile } from 'node:fs/promises'
import { extname } from 'node:path'
import { fromArgument, type Query, toValue } from '../../jobs/index.ts'
import { ignoring } from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import type { JobOptions } from './types.ts'

const FORMATS = ['parquet', 'csv', 'jsonl']

/** Gives nothing for a job that is no query. */
export async function queryOf(
  job: string,
  options: JobOptions,
  localSlots?: number,
): Promise<Query | undefined> {
  const { tables = {}, params = {}, format = 'parquet', input = [], files = [] } = options
  const refuse = (message: string): never => {
    throw new MrpeerError('USAGE', message)
  }
  if (!options.query && (options.prebuilt || !isQueryFile(job))) {
    if (Object.keys(tables).length > 0 || options.format)
      refuse(`--table and --format are for SQL, and ${job} is no .sql file`)
    return undefined
  }
  if (input.length > 0)
    refuse(`A query names its own input: write the path in quotes, or pass --table NAME=${[input].flat()[0]}`)
  if (files.length > 0) refuse('A query has no side files; read the file as a table')
  if (options.skipBadRecords) refuse('A query skips no records; read a column as VARCHAR, and use TRY_CAST')
  if (!FORMATS.includes(format)) refuse(`A query's output is ${FORMATS.join(', ')}, and not ${format}`)
  const names = Object.keys(tables).map((name) => name.toLowerCase())
  const twice = names.find((name, at) => names.indexOf(name) < at)
  if (twice) refuse(`Two tables are called ${twice}, since SQL ignores case; rename one`)

  const {
    text,
    source,
    session = [],
    format: ownFormat,
  } = options.query ?? { text: await readText(job), source: job }
  return {
    text,
    source,
    session,
    tables: Object.entries(tables),
    params: Object.entries(params).map(([name, value]) => [
      name,
      options.areArguments ? fromArgument(String(value)) : toValue(value, `The parameter ${name}`),
    ]),
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC',
    format: ownFormat ?? format,
    isExplained: options.isExplained,
    // Its plan is that of a cluster.
    localSlots: options.isExplained ? undefined : localSlots,
  }
}

export function isQueryFile(job: string): boolean {
  return extname(job).toLowerCase() === '.sql'
}

export async function readText(path: string): Promise<string> {
  const bytes = await readFile(path).catch(ignoring('ENOENT', 'EISDIR'))
  if (!bytes) throw new MrpeerError('NOT_FOUND', `${path} is not a file on this machine`)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    throw new MrpeerError('USAGE', `${path} is not UTF-8; save it as that`)
  }
}
