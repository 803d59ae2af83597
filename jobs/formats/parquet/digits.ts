// Numbers as decimal digits, so that none is rounded on its way into a column.

import type { Decimal } from '../../codec/decimal.ts'

/** The number `digits` × 10^`exponent`. `digits` has no zero at either end, so that of 0 is empty. */
export interface Digits {
  isNegative: boolean
  digits: string
  exponent: number
}

const NUMERAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i

export const fitsInt64 = (whole: number | bigint): boolean => whole >= -(2 ** 63) && whole < 2 ** 63

/** A fraction has the digits that it prints with. Gives nothing for NaN, infinity and text that is no number. */
export function digitsOf(value: number | bigint | string | Decimal): Digits | undefined {
  // A whole number past 2^53 prints with its last digits rounded.
  const isWhole = typeof value === 'number' && Number.isInteger(value) && fitsInt64(value)
  const match = NUMERAL.exec(String(isWhole ? BigInt(value) : value))
  if (!match) return undefined
  const [, sign, whole = '', fraction = '', power = '0'] = match
  const padded = (whole + fraction).replace(/^0+/, '')
  let end = padded.length
  while (padded[end - 1] === '0') end--
  return {
    isNegative: sign === '-',
    digits: padded.slice(0, end),
    exponent: end === 0 ? 0 : Number(power) - fraction.length + padded.length - end,
  }
}
