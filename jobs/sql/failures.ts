// What an error of DuckDB's means for the attempt that met it.

import { constants } from 'node:os'
import { Explained, Refusal } from '../engine/faults.ts'
import { InputError } from '../formats/errors.ts'
import type { Script } from './query.ts'
import { SqlError } from './session.ts'

const FILES_NAMED = 3
const NO_SPACE = [constants.errno.ENOSPC, constants.errno.EDQUOT]

/** `files` are those that the attempt was reading. */
export function explainFailure(error: unknown, files: string[], params: Script['params']): unknown {
  if (error instanceof InputError) return new InputError(inSqlTerms(error.message))
  if (!(error instanceof SqlError)) return error
  const { kind, errno } = error
  // The scheduler knows a full disk by the shape of Node's own error.
  if (errno !== undefined && NO_SPACE.includes(errno))
    return Object.assign(new Error(error.message), { code: 'ENOSPC', syscall: 'write' })
  const more = files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : ''
  const place = files.length > 0 ? `\n  while reading ${files.slice(0, FILES_NAMED).join(', ')}${more}` : ''
  if (kind === 'Out of Memory')
    return new Refusal(
      `${error.message.split('\n')[0]}; this part of the query cannot spill, so raise --memory${place}`,
    )
  const message = `${kind} error: ${namingParameters(error.message, params)}${place}`
  return kind === 'IO' ? new Explained(message) : new Refusal(message)
}

/** DuckDB quotes a parameter's value. Its name helps the user more, and may be shown where the value may not. */
function namingParameters(message: string, params: Script['params']): string {
  let named = message
  for (const [name, value] of params) {
    if (typeof value !== 'string' || value === '') continue
    for (const quote of `"'`) named = named.split(quote + value + quote).join(`the value of $${name}`)
  }
  return named
}

/** The readers' messages name a job's options, as in `csv({ header: true })`. */
function inSqlTerms(message: string): string {
  return message
    .replace(
      /\bcsv\(\{ (.*?) \}\)/g,
      (_, options: string) => `read_csv(…, ${options.replaceAll(': ', ' = ').replaceAll('"', "'")})`,
    )
    .replace(/read it as 'json'$/, "use read_json(…, format = 'array')")
}
