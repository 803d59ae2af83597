// A decimal number with more digits than a double holds, as a bigint is an integer with more.

const DECIMAL = Symbol.for('mrpeer.Decimal')

export class Decimal {
  /** `text` is plain notation with no spare zeros, such as `-12.5`. */
  constructor(readonly text: string) {}

  /** The nearest number, for arithmetic. */
  valueOf(): number {
    return Number(this.text)
  }

  toString(): string {
    return this.text
  }

  toJSON(): string {
    return this.text
  }

  /** Keeps writers from taking it for a plain object with the field `text`. */
  get [Symbol.toStringTag](): string {
    return 'Decimal'
  }

  get [DECIMAL](): true {
    return true
  }

  /** A job and the Parquet reader have their own copies of this class, so `instanceof` goes by a shared symbol. */
  static [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && DECIMAL in value
  }
}

export type Numeric = number | bigint | Decimal

/** Whether this is the prototype of any copy of the class. */
export function isDecimalPrototype(prototype: object): boolean {
  return Object.hasOwn(prototype, DECIMAL)
}

/**
 * The one form of the value `unscaled` / 10^`scale`, so that equal values are equal keys. An integer is a number
 * while it is safe and then a bigint. A fraction is a number if that prints as the same digits, or else a Decimal.
 */
export function numericOf(unscaled: number | bigint, scale: number): Numeric {
  const sign = unscaled < 0 ? '-' : ''
  const digits = String(unscaled)
    .slice(sign.length)
    .padStart(scale + 1, '0')
  const point = digits.length - scale
  let end = digits.length
  while (end > point && digits[end - 1] === '0') end--
  const whole = sign + digits.slice(0, point)
  if (end === point) return Number.isSafeInteger(Number(whole)) ? Number(whole) : BigInt(whole)
  const text = `${whole}.${digits.slice(point, end)}`
  const number = Number(text)
  return Number.isFinite(number) && plainText(number) === text ? number : new Decimal(text)
}

/**
 * Negative if `a` is the less, and 0 if they are equal. Neither may be NaN. A number with a fraction counts as the
 * digits that it prints as, so 0.1 is below 0.10000000000000000001, though the double itself is a little above.
 */
export function compareNumerics(a: Numeric, b: Numeric): number {
  if (Number(a) !== Number(b)) return Number(a) < Number(b) ? -1 : 1
  if (isInfinite(a) || isInfinite(b)) return a === b ? 0 : Math.sign(isInfinite(a) ? Number(a) : -Number(b))
  const [x, y] = atOneScale(a, b)
  return Math.sign(Number(x - y))
}

/** The exact total of two values, of which at least one is a bigint or a Decimal. As above, a number with a fraction counts as the digits that it prints as. */
export function addNumerics(a: Numeric, b: Numeric): Numeric {
  if (isInfinite(a) || isInfinite(b)) return Number(isInfinite(a) ? a : b)
  const [x, y, scale] = atOneScale(a, b)
  return numericOf(x + y, scale)
}

/** Two finite values, each times 10^`scale`. */
function atOneScale(a: Numeric, b: Numeric): [a: bigint, b: bigint, scale: number] {
  const [x, y] = [a, b].map((value) => plainText(value).split('.'))
  const scale = Math.max(x[1]?.length ?? 0, y[1]?.length ?? 0)
  const unscaled = ([whole, fraction = '']: string[]): bigint => BigInt(whole + fraction.padEnd(scale, '0'))
  return [unscaled(x), unscaled(y), scale]
}

function isInfinite(value: Numeric): boolean {
  return value === Infinity || value === -Infinity
}

/** A finite value's digits, with no exponent. */
function plainText(value: Numeric): string {
  if (typeof value !== 'number') return String(value)
  if (Number.isInteger(value)) return String(BigInt(value))
  if (Math.abs(value) >= 1e-6) return String(value)
  const [digits, exponent] = Math.abs(value).toExponential().split('e')
  return `${value < 0 ? '-' : ''}0.${'0'.repeat(-Number(exponent) - 1)}${digits.replace('.', '')}`
}
