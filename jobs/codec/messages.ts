// Describes keys and values in error messages.

import { inspect } from 'node:util'

/** How many arrays, objects, Maps and Sets may lie one inside another. */
export const MAX_NESTING = 100

/** A key or value on one short line, for a message. */
export function show(value: unknown): string {
  const text = inspect(value, {
    breakLength: Infinity,
    compact: true,
    maxArrayLength: 20,
    maxStringLength: 200,
  })
  const [line] = text.split('\n', 1)
  return shortened(line, 300)
}

/** Never cuts between the halves of a surrogate pair, since half of one cannot be written as UTF-8. */
export function shortened(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength).replace(/[\ud800-\udbff]$/, '')}...` : text
}

/** Names what a thing is: 'undefined', 'a function', 'an instance of URL'. */
export function kindOf(value: unknown): string {
  if (value === undefined || value === null) return String(value)
  if (typeof value !== 'object') return `a ${typeof value}`
  const name = Object.getPrototypeOf(value)?.constructor?.name ?? 'Object'
  return name === 'Object' ? 'an object' : `an instance of ${name || 'an unnamed class'}`
}

export function tooDeep(what: 'key' | 'value'): Error {
  return new RangeError(`A ${what} contains itself, or is nested more than ${MAX_NESTING} deep`)
}
