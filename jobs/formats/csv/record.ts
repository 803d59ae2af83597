// Makes the objects that `map` sees.

import { inspect } from 'node:util'
import { InputError } from '../errors.ts'
import type { CsvRow } from '../spec.ts'
import { splitFields, withoutLineEnd } from './syntax.ts'
import type { Table } from './table.ts'

const MAX_NAMES_SHOWN = 100

/** What `await` and `JSON.stringify` look for on any object. */
const PROBES = new Set(['then', 'toJSON'])

function list(names: string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => JSON.stringify(name))
  return shown.join(', ') + (names.length > shown.length ? `, and ${names.length - shown.length} more` : '')
}

/**
 * The prototype of a file's rows. Columns are a row's own properties, so only a read that would
 * give `undefined` gets this far, and the others pay nothing.
 */
function missingColumnGuard(file: string, names: string[]): object {
  const byFoldedName = new Map<string, string | undefined>()
  for (const name of names) {
    const folded = name.toLowerCase()
    byFoldedName.set(folded, byFoldedName.has(folded) ? undefined : name)
  }
  const inherited = {
    [inspect.custom](): object {
      return { ...this }
    },
  }
  const columnFor = (name: string): string | undefined => byFoldedName.get(name.toLowerCase())
  return new Proxy(inherited, {
    has: (target, name) => name in target || (typeof name === 'string' && columnFor(name) !== undefined),
    get(target, name, row) {
      if (typeof name === 'symbol' || name in target || PROBES.has(name))
        return Reflect.get(target, name, row)
      const column = columnFor(name)
      if (column !== undefined) return Object.hasOwn(row, column) ? row[column] : undefined
      throw new InputError(`${file} has no column ${JSON.stringify(name)}; its columns are ${list(names)}`)
    },
  })
}

function checkWidth(fields: string[], { names, maxFields }: Table): void {
  const fits = fields.length > names.length && fields.length <= maxFields
  if (fits && fields.slice(names.length).every((field) => field.trim() === '')) return
  throw new Error(
    `the row has ${fields.length} field(s) for ${names.length} column(s): ${list(names)}; use csv({ ragged: true }) ` +
      'to take such rows, or csv({ skipLines, delimiter }) if those are not the columns',
  )
}

export function rowParser(file: string, table: Table, ragged: boolean): (text: string) => CsvRow {
  const { names, dialect } = table
  const guard = missingColumnGuard(file, names)
  // Copies of it already own every column, so that even `__proto__` is assigned like any other.
  const blank = Object.fromEntries(names.map((name) => [name, '']))
  return (text) => {
    const fields = splitFields(withoutLineEnd(text), dialect)
    if (fields.length !== names.length && !ragged) checkWidth(fields, table)
    const row = { ...blank }
    for (let index = 0; index < names.length; index++) row[names[index]] = fields[index] ?? ''
    return Object.setPrototypeOf(row, guard)
  }
}
