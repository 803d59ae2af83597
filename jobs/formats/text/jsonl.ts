import { randomUUID } from 'node:crypto'
import { type FileFormat, where } from '../format.ts'
import { lines, readLines } from './lines.ts'
import type { Newline } from './text-file.ts'

const LONG_INTEGER = /(?<![\d."])\d{16}/
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g
/** Starts a string that stands in for an integer. No input can hold it by chance. */
const MARK = randomUUID()

/** JSON.parse would round a 64-bit id, and so merge records that differ. */
function parseWithBigints(line: string): unknown {
  const isUnsafe = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token))
  const marked = line.replace(STRING_OR_NUMBER, (token) => (isUnsafe(token) ? `"${MARK}${token}"` : token))
  return JSON.parse(marked, (_, value) =>
    typeof value === 'string' && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  )
}

function parse(line: string): unknown {
  try {
    const value = JSON.parse(line)
    return LONG_INTEGER.test(line) ? parseWithBigints(line) : value
  } catch (error) {
    throw new Error(
      `the line is not JSON (${(error as Error).message}); 'jsonl' takes one whole value a line`,
    )
  }
}

export const jsonl: FileFormat<Newline> = {
  layouts: lines.layouts,
  async *read(piece) {
    for await (const batch of readLines(piece)) {
      const filled = where(batch, (line) => line.trim() !== '')
      yield { ...filled, record: (index) => parse(filled.record(index)) }
    }
  },
}
