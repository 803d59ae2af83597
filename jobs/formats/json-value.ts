// One JSON value, with what JSON.parse lacks: exact integers, and Python's NaN, Infinity and -Infinity.

import { randomUUID } from 'node:crypto'

const LONG_INTEGER = /(?<![\d."])\d{16}/
const NOT_FINITE = /NaN|Infinity/
/** A string matches even if it is never closed, or each quote in it would start another search to the end. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity|-?\d[\d.eE+-]*/gs
/** Starts a string that stands in for a number. No input can hold it by chance. */
const MARK = randomUUID()

export function parseJson(text: string): unknown {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    if (!NOT_FINITE.test(text)) throw error
    // Checks all the rest. An array can stand only where a value can, and a marked string could pass for a key.
    JSON.parse(
      text.replace(STRING_OR_NUMBER, (token) => (isNotFinite(token) ? '[]'.padEnd(token.length) : token)),
    )
    return parseExactly(text)
  }
  return LONG_INTEGER.test(text) ? parseExactly(text) : value
}

/** JSON.parse would round a 64-bit id, and so merge records that differ. */
function parseExactly(text: string): unknown {
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    isNotFinite(token) || isUnsafeInteger(token) ? `"${MARK}${token}"` : token,
  )
  return JSON.parse(marked, (_, value) => {
    if (typeof value !== 'string' || !value.startsWith(MARK)) return value
    const token = value.slice(MARK.length)
    return isNotFinite(token) ? Number(token) : BigInt(token)
  })
}

function isNotFinite(token: string): boolean {
  return token === 'NaN' || token === 'Infinity' || token === '-Infinity'
}

function isUnsafeInteger(token: string): boolean {
  return /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token))
}
