// What the rows of CSV and Parquet have in common: a misspelt column is an error.

import { inspect } from 'node:util'
import { InputError } from './errors.ts'

const MAX_NAMES_SHOWN = 100

/** What `await` and `JSON.stringify` look for on any object. */
const PROBES = new Set(['then', 'toJSON'])

/** For each guard, what tells it of more columns. */
const admitters = new WeakMap<object, (names: string[]) => void>()

export function listNames(names: string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => JSON.stringify(name))
  return shown.join(', ') + (names.length > shown.length ? `, and ${names.length - shown.length} more` : '')
}

export function missingColumn(file: string, name: string, names: string[], among = ''): InputError {
  return new InputError(
    `${file} has no column ${JSON.stringify(name)}${among}; its columns are ${listNames(names)}`,
  )
}

/**
 * The prototype of a file's rows. Columns are a row's own properties, so this proxy is reached only
 * by a read that would otherwise give `undefined`. Reading a real column costs nothing extra.
 */
export function missingColumnGuard(file: string, names: string[], among = ''): object {
  const known = new Set<string>()
  const byFoldedName = new Map<string, string | undefined>()
  const admit = (more: string[]): void => {
    for (const name of more) {
      if (known.has(name)) continue
      known.add(name)
      const folded = name.toLowerCase()
      byFoldedName.set(folded, byFoldedName.has(folded) ? undefined : name)
    }
  }
  admit(names)
  const inherited = {
    [inspect.custom](): object {
      return { ...this }
    },
  }
  const columnFor = (name: string): string | undefined => byFoldedName.get(name.toLowerCase())
  const guard = new Proxy(inherited, {
    has: (target, name) => name in target || (typeof name === 'string' && columnFor(name) !== undefined),
    get(target, name, row) {
      if (typeof name === 'symbol' || name in target || PROBES.has(name))
        return Reflect.get(target, name, row)
      const column = columnFor(name)
      if (column !== undefined) return Object.hasOwn(row, column) ? row[column] : undefined
      throw missingColumn(file, name, [...known], among)
    },
  })
  admitters.set(guard, admit)
  return guard
}

/** Tells a row's prototype, if that is a guard, of columns that were added after the file was read. */
export function admitColumns(prototype: object, names: string[]): void {
  admitters.get(prototype)?.(names)
}
