// CSV output: rows of fields, under a header.

import { isUtf8 } from 'node:buffer'
import { types } from 'node:util'
import { Decimal, isWellFormed, show } from '../../codec/index.ts'
import type { ByteSink } from '../contract.ts'
import { toJson } from '../json.ts'
import type { Notice } from '../notices.ts'
import type { CsvOptions } from '../spec.ts'
import { isMissing, isYear, kindOf } from './names.ts'
import { areOurNames, isTotalsLabel } from './totals.ts'

const STARTS_FORMULA = /^\s*[-+=@]./s
const NUMBER = /^\s*[-+](?:\d+(?:\.\d*)?|\.\d+)e[-+]?\d+$/i
/** An amount or a telephone number. With no letter and no operator but a hyphen, it can call or refer to nothing. */
const FIGURE = /^\s*[-+][-\d\s.,'%()\p{Sc}]*$/u
const SUBTRACTION = /[\d)%]\s*-\s*[\d(]/
/** No formula has two numbers with only a space between them. */
const SPACED_DIGITS = /[\d)] +[\d(]/
/** Any usual delimiter, since a spreadsheet splits at the one of its own locale. */
const NEEDS_QUOTES = /["\r\n,;\t|]|^\s|\s$/

/** Whether a name would be taken for a comment or for data unless it is quoted. Several years are common names. */
function isLikeData(name: string, hasYears: boolean): boolean {
  if (name === '' || (hasYears && isYear(name))) return false
  return name.startsWith('#') || isMissing(name) || kindOf(name) !== undefined
}

function mayBeFormula(text: string): boolean {
  if (!STARTS_FORMULA.test(text) || NUMBER.test(text)) return false
  return !FIGURE.test(text) || (SUBTRACTION.test(text) && !SPACED_DIGITS.test(text))
}

function textOf(field: unknown): string {
  if (field === null || field === undefined) return ''
  if (typeof field !== 'object' || field instanceof Decimal) return String(field)
  if (types.isDate(field)) return field.toISOString()
  if (!types.isUint8Array(field)) return toJson(field)
  if (isUtf8(field)) return Buffer.from(field).toString()
  throw new TypeError(`bytes that are not UTF-8 cannot go in a CSV field; use output: 'jsonl' or 'pairs'`)
}

/** Throws what writing the field would. */
export function checkField(field: unknown): void {
  if (typeof field === 'object') textOf(field)
  else checkText(field)
}

export function checkText(field: unknown): void {
  if (typeof field === 'string' && !isWellFormed(field))
    throw new TypeError(
      `${show(field)} has half of a surrogate pair, which UTF-8 cannot keep; use output: 'jsonl'`,
    )
}

export class CsvWriter {
  private readonly delimiter: string
  private readonly header?: string
  private readonly marksTotals: boolean

  constructor(
    private readonly sink: ByteSink,
    names: string[],
    private readonly options: CsvOptions,
    private readonly notice: Notice,
  ) {
    this.delimiter = options.delimiter ?? ','
    this.marksTotals = !areOurNames(names)
    if (options.header === false || names.length === 0) return
    const hasYears = names.filter(isYear).length > 1
    this.header = this.lineOf(names.map((name) => this.cell(name, isLikeData(name, hasYears))))
    sink.writeText(this.header)
  }

  /** Quotes that a cell does not need tell our reader that its row is neither totals nor the header again. */
  write(fields: readonly unknown[]): void {
    const cells = fields.map((field) => this.cell(field))
    if (this.marksTotals && isTotalsLabel(cells[0])) cells[0] = quoted(cells[0])
    const line = this.lineOf(cells)
    const bare = line === this.header ? cells.findIndex((cell) => !cell.startsWith('"')) : -1
    this.sink.writeText(bare < 0 ? line : this.lineOf(cells.with(bare, quoted(cells[bare]))))
  }

  private lineOf(cells: string[]): string {
    // Readers pass over a row that holds nothing but delimiters.
    if (!cells.some(Boolean)) cells[0] = '""'
    return `${cells.join(this.delimiter)}\n`
  }

  private cell(field: unknown, isQuoted = false): string {
    let text = textOf(field)
    if (typeof field !== 'number' && this.options.escapeFormulas !== false && mayBeFormula(text)) {
      text = `'${text}`
      this.notice('csv.cells.guarded', 1)
    }
    return isQuoted || NEEDS_QUOTES.test(text) || text.includes(this.delimiter) ? quoted(text) : text
  }
}

function quoted(text: string): string {
  return `"${text.replaceAll('"', '""')}"`
}
