// A file's first rows, as they would be read in one dialect.

import { type Dialect, endsInQuotes, isBlank, isComment, splitFields, withoutLineEnd } from './syntax.ts'

export interface Row {
  text: string
  /** Trimmed. A malformed row is one field. */
  fields: string[]
  isMalformed: boolean
}

export interface SampleRow extends Row {
  /** Counted from 1 at the top of the file. */
  line: number
  lastLine: number
}

export interface Lines {
  lines: string[]
  linesAbove: number
  /** Whether the file ends with these lines. */
  reachesEnd: boolean
}

export function rowOf(line: string, dialect: Dialect): Row {
  const text = withoutLineEnd(line)
  try {
    return { text, fields: splitFields(text, dialect).map((field) => field.trim()), isMalformed: false }
  } catch {
    // It is reported when it is read as a record, or it is a title, or the dialect is wrong.
    return { text, fields: [text], isMalformed: true }
  }
}

/** Leaves out blank rows, comments, and a row whose quote is still open at the last line. */
export function firstRows({ lines, linesAbove }: Lines, dialect: Dialect, limit = Infinity): SampleRow[] {
  const rows: SampleRow[] = []
  let first = 0
  for (let index = 0; index < lines.length && rows.length < limit; index++) {
    if (endsInQuotes(lines[index], index > first, dialect)) continue
    const text = lines.slice(first, index + 1).join(dialect.newline)
    if (!isBlank(text, dialect.delimiter) && !isComment(text, dialect)) {
      rows.push({ ...rowOf(text, dialect), line: linesAbove + first + 1, lastLine: linesAbove + index + 1 })
    }
    first = index + 1
  }
  return rows
}

/** The count of fields up to the last that is not empty. */
export function filledWidth({ fields }: Row): number {
  return fields.findLastIndex((field) => field !== '') + 1
}

/** The count of rows that are not as wide as the first, leaving aside empty fields at the end. */
export function misfits([header, ...body]: Row[]): number {
  return body.filter(
    (row) => row.fields.length < filledWidth(header) || filledWidth(row) > header.fields.length,
  ).length
}

/** Whether there are rows below the first, and at least half are as wide as it. */
export function isRegular(rows: Row[]): boolean {
  return rows.length > 1 && misfits(rows) * 2 < rows.length
}

/** Whether every row has one field more than the header has names. */
export function hasShortHeader([header, ...body]: Row[]): boolean {
  const width = header.fields.length + 1
  return body.every(({ fields }) => fields.length === width) && body.some((row) => filledWidth(row) === width)
}

/** Whether a space follows every delimiter, as it follows the commas of a sentence. */
export function isProse({ text, fields }: Row, delimiter: string): boolean {
  const [, ...rest] = text.split(delimiter)
  return fields.length > 1 && rest.every((part) => part.startsWith(' '))
}

export const isQuoted = ({ text }: Row, field: string): boolean => text.includes(`"${field}"`)

export const excerpt = ({ text }: Row): string => JSON.stringify(text.slice(0, 80))
