// From a job's value to the one that is stored: the reverse of values.ts. Only a float is ever rounded.

import { Decimal, isWellFormed } from '../../codec/index.ts'
import { toJson } from '../json.ts'
import { isRecord } from '../table/columns.ts'
import { digitsOf, fitsInt64 } from './digits.ts'
import { isList, type Scalar } from './schema.ts'

export type Stored = boolean | number | bigint | string | Uint8Array

/** Says why a value does not fit its type. */
export class Misfit extends TypeError {}

type Numeric = number | bigint | string | Decimal

const MICROS_PER_DAY = 86_400_000_000n
const INT64_DIGITS = 19
const NOT_FINITE = /^(NaN|[+-]?Infinity)$/
const ISO_8601 =
  /^((?:\d{4}|[+-]\d{6})-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)\.(\d+))?(?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/

function refuse(reason: string): never {
  throw new Misfit(reason)
}

/** `value` is not null. An empty field of a CSV file is, unless the type can hold text. */
export function toStored(value: unknown, type: Scalar): Stored | null {
  if (type.kind === 'string') return wellFormed(toText(value))
  if (type.kind === 'json') return json(value)
  // A copy, since the job may fill its buffer again before the row group ends.
  if (type.kind === 'bytes')
    return value instanceof Uint8Array ? new Uint8Array(value) : refuse('is not a Uint8Array')
  if (value === '') return null
  switch (type.kind) {
    case 'boolean':
      return toBoolean(value)
    case 'int32':
      return toInt32(numeric(value))
    case 'int64':
      return toInt64(numeric(value))
    case 'float':
      return toFloat(numeric(value))
    case 'double':
      return toDouble(numeric(value))
    case 'decimal':
      return toUnscaled(numeric(value), type.precision, type.scale)
    case 'date':
      return toDays(value)
    case 'timestamp':
      return toMicros(value)
  }
}

function toText(value: unknown): string {
  if (typeof value === 'string') return value
  if (value instanceof Date) return validDate(value).toISOString()
  if (value instanceof Uint8Array) refuse("is bytes; decode it, or use the type 'bytes'")
  if (value instanceof Decimal || ['number', 'bigint', 'boolean'].includes(typeof value)) return String(value)
  return isList(value) || isRecord(value) || value instanceof Map ? json(value) : refuse('is not plain data')
}

function wellFormed(text: string): string {
  return isWellFormed(text)
    ? text
    : refuse('has half of a surrogate pair, which UTF-8 cannot hold; mend it with toWellFormed()')
}

function json(value: unknown): string {
  try {
    return toJson(value)
  } catch (error) {
    if (error instanceof TypeError) refuse(`is refused: ${error.message}`)
    throw error
  }
}

function toBoolean(value: unknown): boolean {
  if (typeof value === 'boolean') return value
  const word = typeof value === 'string' && value.toLowerCase()
  return word === 'true' || word === 'false' ? word === 'true' : refuse('is neither true nor false')
}

function numeric(value: unknown): Numeric {
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'string') return value
  return value instanceof Decimal ? value : refuse('is not a number')
}

function toInt32(value: Numeric): number {
  if (typeof value === 'number' && (value | 0) === value) return value | 0
  const whole = Number(toInt64(value))
  return (whole | 0) === whole ? whole : refuse('is out of range')
}

function toInt64(value: Numeric): bigint {
  const whole = Number.isSafeInteger(value) ? BigInt(value as number) : toUnscaled(value, INT64_DIGITS, 0)
  return fitsInt64(whole) ? whole : refuse('is out of range')
}

/** `value` × 10^`scale`. */
function toUnscaled(value: Numeric, precision: number, scale: number): bigint {
  const { isNegative, digits, exponent } = digitsOf(value) ?? refuse('is not a finite number')
  if (digits === '') return 0n
  const zeros = exponent + scale
  if (zeros < 0) refuse(scale === 0 ? 'is not a whole number' : `has over ${scale} decimal places`)
  if (digits.length + zeros > precision) refuse('is out of range')
  return BigInt(`${isNegative ? '-' : ''}${digits}${'0'.repeat(zeros)}`)
}

function toFloat(value: Numeric): number {
  if (typeof value === 'string' && NOT_FINITE.test(value)) return Number(value)
  if (typeof value === 'number' && !Number.isFinite(value)) return value
  if (typeof value === 'string' && !digitsOf(value)) refuse('is not a number')
  const float = Math.fround(Number(value))
  return Number.isFinite(float) ? float : refuse('is out of range')
}

function toDouble(value: Numeric): number {
  const double = Number(value)
  if (typeof value === 'number' || NOT_FINITE.test(String(value))) return double
  const { digits } = digitsOf(value) ?? refuse('is not a number')
  if (!Number.isFinite(double)) refuse('is out of range')
  // Programs print a double either with as few digits as will do or with a fixed number of them.
  const prints = [String(double), double.toPrecision(Math.min(digits.length || 1, 100))]
  const isExact =
    typeof value === 'bigint'
      ? BigInt(double) === value
      : prints.some((text) => digitsOf(text)?.digits === digits)
  return isExact ? double : refuse('has more digits than a double holds')
}

function toDays(value: unknown): number {
  const micros = toMicros(value)
  return micros % MICROS_PER_DAY === 0n ? Number(micros / MICROS_PER_DAY) : refuse('is not at midnight UTC')
}

function validDate(date: Date): Date {
  return Number.isNaN(date.getTime()) ? refuse('is not a valid date') : date
}

/** Since 1970. Text without a zone is in UTC, so that the result is the same on every machine. */
function toMicros(value: unknown): bigint {
  if (value instanceof Date) return BigInt(validDate(value).getTime()) * 1000n
  const match = typeof value === 'string' && ISO_8601.exec(value)
  if (!match) refuse("is neither a Date nor text such as '2026-05-01' or '2026-05-01T12:30:00Z'")
  const [, date, day, time = '00:00', fraction = '', sign, hours = 0, minutes = 0] = match
  // Date takes 30 February for a day in March.
  if (new Date(`${date}T00:00Z`).getUTCDate() !== Number(day)) refuse('is not a valid date')
  if (/[1-9]/.test(fraction.slice(6))) refuse('is finer than a microsecond')
  const offsetMs = (Number(hours) * 60 + Number(minutes)) * (sign === '-' ? -60_000 : 60_000)
  const wholeMs = validDate(new Date(`${date}T${time}Z`)).getTime() - offsetMs
  return BigInt(wholeMs) * 1000n + BigInt(fraction.slice(0, 6).padEnd(6, '0'))
}
