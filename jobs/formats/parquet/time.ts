// Dates and times as ISO 8601 text. A Date would drop what is finer than a millisecond, and cannot be a key.
// Every unit is written with nine decimals, so that one instant is one key whichever file it came from.

import type { TimeUnit } from 'hyparquet'
import { asBuffer } from '../../codec/byte-reader.ts'

interface Clock {
  unit: TimeUnit
  isAdjustedToUTC: boolean
}

const FRACTION_DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 }
const TICKS_PER_DAY = { MILLIS: 86_400_000n, MICROS: 86_400_000_000n, NANOS: 86_400_000_000_000n }
/** The calendar repeats every 400 years, which brings any day within the reach of a Date. */
const CYCLE_YEARS = 400
const CYCLE_DAYS = 146_097
const JULIAN_DAY_OF_1970 = 2_440_588n

const padded = (number: number, digits: number): string => String(number).padStart(digits, '0')

/** `days` count from 1970. */
export function dateText(days: number): string {
  const cycles = Math.floor(days / CYCLE_DAYS)
  const date = new Date((days - cycles * CYCLE_DAYS) * Number(TICKS_PER_DAY.MILLIS))
  const year = date.getUTCFullYear() + cycles * CYCLE_YEARS
  const yearText =
    year >= 0 && year <= 9999 ? padded(year, 4) : (year < 0 ? '-' : '+') + padded(Math.abs(year), 6)
  return `${yearText}-${padded(date.getUTCMonth() + 1, 2)}-${padded(date.getUTCDate(), 2)}`
}

/** `ticks` count from midnight. */
export function timeText(ticks: bigint, { unit, isAdjustedToUTC }: Clock): string {
  const digits = FRACTION_DIGITS[unit]
  const fraction = Number(ticks) % 10 ** digits
  const seconds = (Number(ticks) - fraction) / 10 ** digits
  const hours = padded(Math.floor(seconds / 3600), 2)
  const minutes = padded(Math.floor(seconds / 60) % 60, 2)
  return `${hours}:${minutes}:${padded(seconds % 60, 2)}.${padded(fraction, digits).padEnd(9, '0')}${isAdjustedToUTC ? 'Z' : ''}`
}

/** `ticks` count from 1970. */
export function timestampText(ticks: bigint, clock: Clock): string {
  const perDay = TICKS_PER_DAY[clock.unit]
  const sinceMidnight = ((ticks % perDay) + perDay) % perDay
  return `${dateText(Number((ticks - sinceMidnight) / perDay))}T${timeText(sinceMidnight, clock)}`
}

/** The timestamp of Spark, Hive and Impala: 64 bits of nanoseconds, and then a Julian day. */
export function int96Text(stored: Uint8Array): string {
  const bytes = asBuffer(stored)
  const nanos = bytes.readBigInt64LE(0)
  const days = BigInt(bytes.readInt32LE(8)) - JULIAN_DAY_OF_1970
  // Spark counts microseconds in 64 bits. They overflow as it writes a year past 287,000, and back again as it reads.
  const micros = BigInt.asIntN(64, days * TICKS_PER_DAY.MICROS + nanos / 1000n)
  return timestampText(micros * 1000n + (nanos % 1000n), { unit: 'NANOS', isAdjustedToUTC: true })
}
