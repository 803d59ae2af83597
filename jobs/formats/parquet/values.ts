// From a stored value to the one that a job sees. Each is exact, and all but an interval can be a key.

import { isUtf8 } from 'node:buffer'
import type { LogicalType, SchemaElement } from 'hyparquet'
import { asBuffer } from '../../codec/byte-reader.ts'
import { numericOf } from '../../codec/decimal.ts'
import type { ParquetOptions } from '../spec.ts'
import { DEFAULT_PARSERS, parseFloat16 } from './decoders.ts'
import { dateText, int96Text, timestampText, timeText } from './time.ts'

export type Convert = (stored: never) => unknown

type Annotation = LogicalType | { type: 'INTERVAL' }

/** The annotations of older writers, in today's terms. */
const CONVERTED_TYPES: Partial<Record<string, Annotation>> = {
  UTF8: { type: 'STRING' },
  ENUM: { type: 'ENUM' },
  JSON: { type: 'JSON' },
  DATE: { type: 'DATE' },
  INTERVAL: { type: 'INTERVAL' },
  TIME_MILLIS: { type: 'TIME', unit: 'MILLIS', isAdjustedToUTC: true },
  TIME_MICROS: { type: 'TIME', unit: 'MICROS', isAdjustedToUTC: true },
  TIMESTAMP_MILLIS: { type: 'TIMESTAMP', unit: 'MILLIS', isAdjustedToUTC: true },
  TIMESTAMP_MICROS: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC: true },
  UINT_32: { type: 'INTEGER', bitWidth: 32, isSigned: false },
  UINT_64: { type: 'INTEGER', bitWidth: 64, isSigned: false },
}

export class NotText extends Error {}

export function converterFor(element: SchemaElement, { bigints }: ParquetOptions): Convert {
  const annotation = annotationOf(element)
  switch (annotation?.type) {
    case 'STRING':
    case 'ENUM':
    case 'JSON':
      return text
    case 'DECIMAL':
      return (stored) => numericOf(unscaled(stored), annotation.scale)
    case 'DATE':
      return dateText
    case 'TIME':
      return (ticks) => timeText(BigInt(ticks), annotation)
    case 'TIMESTAMP':
      return (ticks) => timestampText(ticks, annotation)
    case 'UUID':
      return DEFAULT_PARSERS.uuidFromBytes
    case 'FLOAT16':
      return parseFloat16
    case 'INTERVAL':
      return interval
    default:
      return plain(element, annotation?.type === 'INTEGER' && !annotation.isSigned, bigints)
  }
}

function annotationOf(element: SchemaElement): Annotation | undefined {
  const { logical_type, converted_type = '', scale = 0, precision = 0 } = element
  // An interval has no logical type of its own, and some writers give it that of a column of nulls.
  if (logical_type && logical_type.type !== 'NULL') return logical_type
  return converted_type === 'DECIMAL'
    ? { type: 'DECIMAL', scale, precision }
    : CONVERTED_TYPES[converted_type]
}

function plain({ type }: SchemaElement, isUnsigned: boolean, bigints = false): Convert {
  const integer = bigints ? BigInt : numberIfSafe
  if (type === 'INT64') return isUnsigned ? (stored) => integer(BigInt.asUintN(64, stored)) : integer
  if (type === 'INT32' && isUnsigned) return (stored: number) => stored >>> 0
  if (type === 'INT96') return int96Text
  // A copy, or each value that the job kept would hold on to its whole page.
  if (type?.endsWith('BYTE_ARRAY')) return (stored: Uint8Array) => new Uint8Array(stored)
  return (stored) => stored
}

/** As in `jsonl`, so that an integer is the same key whatever its width or its file's format. */
function numberIfSafe(integer: bigint): number | bigint {
  const number = Number(integer)
  return Number.isSafeInteger(number) ? number : integer
}

function text(stored: Uint8Array): string {
  const bytes = asBuffer(stored)
  const decoded = bytes.toString()
  if (!decoded.includes('\ufffd') || isUtf8(bytes)) return decoded
  throw new NotText(`holds text that is not UTF-8, ${JSON.stringify(decoded.slice(0, 80))}`)
}

/** A decimal's digits as an integer. A wide one is stored as big-endian bytes. */
function unscaled(stored: number | bigint | Uint8Array): number | bigint {
  if (typeof stored !== 'object') return stored
  return BigInt.asIntN(stored.length * 8, BigInt(`0x0${asBuffer(stored).toString('hex')}`))
}

function interval(stored: Uint8Array): object {
  const [months, days, milliseconds] = [0, 4, 8].map((at) => asBuffer(stored).readUInt32LE(at))
  return { months, days, milliseconds }
}
