// Turns a program's value into a query's parameter.

import { types } from 'node:util'
import { Decimal, show } from '../codec/index.ts'
import { SpecError } from '../formats/errors.ts'
import type { Value } from './query.ts'

type Scalar = string | number | bigint | boolean | null | Date | Uint8Array | Decimal
export type SqlValue = Scalar | readonly Scalar[]

type Typed = Exclude<Value, string>

/** Each of these holds every value of those before it that JavaScript can tell from it. */
const NUMBERS = ['INTEGER', 'BIGINT', 'HUGEINT', 'DOUBLE']
const MAX_DECIMAL_DIGITS = 38

/** `name` is for errors. */
export function toValue(given: unknown, name: string): Value {
  if (typeof given === 'string') return given
  if (!Array.isArray(given)) return typed(given, name)
  const items = given.map((item) => typed(item, name))
  const kinds = [...new Set(items.filter(({ text }) => text !== null).map(({ type }) => type))]
  if (kinds.length > 1 && !kinds.every((type) => NUMBERS.includes(type)))
    throw new SpecError(`${name} mixes ${kinds.join(' and ')}; give its items one type`)
  const type = NUMBERS.findLast((number) => kinds.includes(number)) ?? kinds[0] ?? '"NULL"'
  return { type: `${type}[]`, text: JSON.stringify(items.map(({ text }) => text)) }
}

/**
 * A value from a command line. As text, `88.6` would be rounded wherever it meets an integer, and `9` would be greater
 * than `10`. So what is written as a number is one, unless it would lose a leading zero.
 */
export function fromArgument(text: string): Value {
  const [, whole, fraction] = /^-?(0|[1-9]\d*)(?:\.(\d+))?$/.exec(text) ?? []
  if (!whole) return text
  if (!fraction) return whole.length <= MAX_DECIMAL_DIGITS ? { type: integerType(BigInt(text)), text } : text
  const width = whole.length + fraction.length
  return { type: width <= MAX_DECIMAL_DIGITS ? `DECIMAL(${width}, ${fraction.length})` : 'DOUBLE', text }
}

function typed(given: unknown, name: string): Typed {
  if (given === null) return { type: '"NULL"', text: null }
  const text = typeof given === 'object' && !(given instanceof Decimal) ? '' : String(given)
  if (typeof given === 'string') return { type: 'VARCHAR', text }
  if (typeof given === 'boolean') return { type: 'BOOLEAN', text }
  if (typeof given === 'bigint' || Number.isSafeInteger(given))
    return { type: integerType(BigInt(given as number)), text }
  if (typeof given === 'number') return { type: 'DOUBLE', text }
  if (given instanceof Decimal) return { type: `DECIMAL(38, ${text.split('.')[1]?.length ?? 0})`, text }
  if (types.isDate(given) && !Number.isNaN(given.getTime()))
    return { type: 'TIMESTAMPTZ', text: given.toISOString() }
  if (types.isUint8Array(given))
    return { type: 'BLOB', text: Buffer.from(given).toString('hex').replace(/../g, '\\x$&') }
  throw new SpecError(
    `${name} is ${show(given)}; give text, a number, a bigint, a boolean, null, a Date, bytes, or an array of those`,
  )
}

function integerType(whole: bigint): string {
  if (BigInt.asIntN(32, whole) === whole) return 'INTEGER'
  return BigInt.asIntN(64, whole) === whole ? 'BIGINT' : 'HUGEINT'
}
