// `sum`, `min` and `max`. A column of 'jsonl' or Parquet may mix numbers, bigints and Decimals, so these take any mix.

import { addNumerics, compareNumerics, Decimal, type Numeric } from '../codec/decimal.ts'

const UNSAFE_SUM = Symbol.for('mrpeer.UnsafeSum')

/** No one record is to blame for it, so skipping one would only give a wrong total. */
export class UnsafeSum extends RangeError {
  constructor(a: number, b: number) {
    super(
      `the sum of ${a} and ${b} is past 2^53, where numbers lose digits; ` +
        'give sum bigints, as in BigInt(value), or add with (a, b) => a + b if a rounded total will do',
    )
  }

  get [UNSAFE_SUM](): true {
    return true
  }

  /** A job and the engine have their own copies of this class, so `instanceof` goes by a shared symbol. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof RangeError && UNSAFE_SUM in value
  }
}

function check(name: string, value: unknown): void {
  if (
    typeof value === 'number' ? !Number.isNaN(value) : typeof value === 'bigint' || value instanceof Decimal
  )
    return
  const what = typeof value === 'string' ? `the string ${JSON.stringify(value.slice(0, 100))}` : typeof value
  throw new TypeError(`${name} takes numbers, but was given ${typeof value === 'number' ? 'NaN' : what}`)
}

const isWhole = (value: Numeric): value is number | bigint =>
  typeof value === 'bigint' || Number.isInteger(value)

/** Lets `sum<bigint>` say what the values are, where inference would take them for numbers. */
type Addend<T> = T extends bigint ? bigint : number

// Each function has its signature for numbers twice: a call with `any` takes the first, and inference the last.

/** Two numbers add as in JavaScript, but it throws if integers would lose digits. With a bigint or a Decimal, the total is exact. */
export function sum(a: number, b: number): number
export function sum(a: bigint, b: bigint): bigint
export function sum<T extends number | bigint = number>(a: Addend<T>, b: Addend<T>): Addend<T>
export function sum(a: Numeric, b: Numeric): Numeric
export function sum(a: number, b: number): number
export function sum(a: Numeric, b: Numeric): Numeric {
  if (typeof a === 'number' && typeof b === 'number' && Math.abs(a + b) <= Number.MAX_SAFE_INTEGER)
    return a + b
  check('sum', a)
  check('sum', b)
  if (typeof a === 'number' && typeof b === 'number') {
    if (Number.isSafeInteger(a) && Number.isSafeInteger(b)) throw new UnsafeSum(a, b)
    return a + b
  }
  return isWhole(a) && isWhole(b) ? BigInt(a) + BigInt(b) : addNumerics(a, b)
}

export function min(a: number, b: number): number
export function min<T extends Numeric>(a: T, b: T): T
export function min(a: Numeric, b: Numeric): Numeric
export function min(a: number, b: number): number
export function min(a: Numeric, b: Numeric): Numeric {
  check('min', a)
  check('min', b)
  if (typeof a === 'number' && typeof b === 'number') return Math.min(a, b)
  return isBefore(a, b) ? a : b
}

export function max(a: number, b: number): number
export function max<T extends Numeric>(a: T, b: T): T
export function max(a: Numeric, b: Numeric): Numeric
export function max(a: number, b: number): number
export function max(a: Numeric, b: Numeric): Numeric {
  check('max', a)
  check('max', b)
  if (typeof a === 'number' && typeof b === 'number') return Math.max(a, b)
  return isBefore(a, b) ? b : a
}

/** 5 comes before 5n, as among keys, so that a result does not depend on the order of the values. */
function isBefore(a: Numeric, b: Numeric): boolean {
  const order = compareNumerics(a, b)
  return order === 0 ? typeof a === 'number' : order < 0
}

// The mark lets `emit` refuse a wrong value at once, while its record is known.
for (const combine of [sum, min, max]) Object.assign(combine, { numbersOnly: true })
