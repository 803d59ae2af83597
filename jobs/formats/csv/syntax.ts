// The grammar of one row. A quote opens a field only at its start, so `5" nail` is plain text.

import type { Newline } from '../text/text-file.ts'

const QUOTE = 34
const SPACE = 32
const BACKSLASH = 92
/** A row may start with one of these, and is then no comment. */
const SPREADSHEET_ERROR = /^#(?:DIV\/0!|N\/A|NAME\?|NULL!|NUM!|REF!|VALUE!)/

export interface Dialect {
  delimiter: string
  newline: Newline
  quotes: boolean
  /** What comes before a quote inside quotes. */
  escape: '"' | '\\'
  multiline: boolean
  comment?: string
  trim: boolean
}

/** The index of the quote that closes a field whose text starts at `from`, or -1. */
function closingQuote(text: string, from: number, dialect: Dialect): number {
  if (dialect.escape === '\\') {
    for (let at = from; at < text.length; at++) {
      if (text.charCodeAt(at) === QUOTE) return at
      if (text.charCodeAt(at) === BACKSLASH) at++
    }
    return -1
  }
  let at = text.indexOf('"', from)
  while (at >= 0 && text.charCodeAt(at + 1) === QUOTE) at = text.indexOf('"', at + 2)
  return at
}

function unescaped(text: string, dialect: Dialect): string {
  if (!text.includes(dialect.escape)) return text
  return dialect.escape === '"' ? text.replaceAll('""', '"') : text.replace(/\\(["\\])/g, '$1')
}

export function isComment(line: string, { comment }: Dialect): boolean {
  return comment !== undefined && line.startsWith(comment) && !SPREADSHEET_ERROR.test(line)
}

function skipSpaces(text: string, from: number, delimiter: string): number {
  let at = from
  if (delimiter !== ' ') while (text.charCodeAt(at) === SPACE) at++
  return at
}

function startsField(line: string, quoteAt: number, delimiter: string): boolean {
  let before = quoteAt - 1
  if (delimiter !== ' ') while (before >= 0 && line.charCodeAt(before) === SPACE) before--
  return before < 0 || line[before] === delimiter
}

/** Whether a line ends inside a quoted field, given whether it starts inside one. */
export function endsInQuotes(line: string, startsInQuotes: boolean, dialect: Dialect): boolean {
  if (!dialect.quotes || !dialect.multiline || (!startsInQuotes && isComment(line, dialect))) return false
  let from = startsInQuotes ? closingQuote(line, 0, dialect) + 1 : 0
  if (startsInQuotes && from === 0) return true
  for (let at = line.indexOf('"', from); at >= 0; at = line.indexOf('"', from)) {
    from = (startsField(line, at, dialect.delimiter) ? closingQuote(line, at + 1, dialect) : at) + 1
    if (from === 0) return true
  }
  return false
}

/** An empty line, or a spreadsheet's empty row: nothing but delimiters and white space. */
export function isBlank(row: string, delimiter: string): boolean {
  for (const character of row) if (character !== delimiter && character.trim()) return false
  return true
}

/** Drops what is left of a CRLF or a CRCRLF, or the LF that an editor adds to a file of CRs. */
export function withoutLineEnd(row: string): string {
  let end = row.length
  while (row[end - 1] === '\r' || row[end - 1] === '\n') end--
  return row.slice(0, end)
}

function malformed(field: number, fault: string): Error {
  return new Error(`field ${field + 1} of the row ${fault}`)
}

export function splitFields(row: string, dialect: Dialect): string[] {
  const { delimiter, newline, quotes, trim } = dialect
  const fields: string[] = []
  const otherNewline = newline === '\n' ? '\r' : '\n'
  const hasOtherNewline = row.includes(otherNewline)
  for (let start = 0, end = 0; end < row.length; start = end + 1) {
    const first = skipSpaces(row, start, delimiter)
    if (quotes && row.charCodeAt(first) === QUOTE) {
      const close = closingQuote(row, first + 1, dialect)
      if (close < 0)
        throw malformed(fields.length, 'has no closing quote; see csv({ multiline, quotes, escape })')
      end = skipSpaces(row, close + 1, delimiter)
      if (end < row.length && row[end] !== delimiter) {
        throw malformed(
          fields.length,
          `goes on after its closing quote; a quote inside quotes is read as ${dialect.escape}", which csv({ escape }) ` +
            'changes, and csv({ quotes: false }) makes quotes plain text',
        )
      }
      fields.push(unescaped(row.slice(first + 1, close), dialect))
    } else {
      end = row.indexOf(delimiter, first)
      if (end < 0) end = row.length
      const text = row.slice(start, end)
      if (hasOtherNewline && text.includes(otherNewline)) {
        throw malformed(fields.length, 'holds a line end unlike the others; convert the file to one kind')
      }
      fields.push(trim ? text.trim() : text)
    }
  }
  return fields
}
