// A query's result as an aligned table. Its parts are read twice, first to measure the columns, so that no rows are held.

import { createReadStream } from 'node:fs'
import stringWidth from 'string-width'
import { safeLine } from '../terminal.ts'
import { plural } from './format.ts'

const GAP = ' | '
const NUMBER_TYPE = /^(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM|FLOAT|DOUBLE|DECIMAL\([\d, ]+\))$/
const PRINTABLE_ASCII = /^[ -~]*$/
/** Text is not cut shorter than this to fit a terminal. A date fits. */
const MIN_CUT_WIDTH = 10
/** Where the lines will wrap however text is cut, it keeps this much. */
const WRAPPED_CUT_WIDTH = 40
/** Where nothing is cut, a longer cell sticks out, or one huge value would pad every row to its size. */
const MAX_PADDED_WIDTH = 200
/** This much fills any column. `Intl.Segmenter` takes time by the square of a text's length. */
const MEASURED_LENGTH = 1000

type Row = (string | null)[]

/** Some rows of a `cells` part, with what its first line says. */
interface Batch {
  names: string[]
  types: string[]
  rows: Row[]
}

interface Column {
  name: string
  isNumber: boolean
  width: number
}

/** Text is cut only if there is a `terminalWidth`, and numbers never are. */
export async function* renderTable(
  parts: string[],
  terminalWidth: number | undefined,
  signal?: AbortSignal,
): AsyncGenerator<string> {
  const measured = await measure(batchesOf(parts, signal))
  const columns = narrowed(measured, terminalWidth ? cutWidth(measured, terminalWidth) : MAX_PADDED_WIDTH)
  const line = (row: Row): string => {
    const cells = columns.map(({ isNumber, width }, at) => {
      const text = terminalWidth ? cut(shown(row[at]), width) : shown(row[at])
      const padding = ' '.repeat(Math.max(width - widthOf(text), 0))
      if (isNumber) return padding + text
      return at === columns.length - 1 ? text : text + padding
    })
    return `${cells.join(GAP)}\n`
  }

  yield `${line(columns.map(({ name }) => name))}${columns.map(({ width }) => '-'.repeat(width)).join('-+-')}\n`
  let count = 0
  for await (const { rows } of batchesOf(parts, signal)) {
    count += rows.length
    yield rows.map(line).join('')
  }
  yield `(${plural(count, 'row')})\n`
}

async function* batchesOf(parts: string[], signal?: AbortSignal): AsyncGenerator<Batch> {
  for (const part of parts) {
    let header: Omit<Batch, 'rows'> | undefined
    let unended = ''
    for await (const chunk of createReadStream(part, { encoding: 'utf8', signal })) {
      const lines = (chunk as string).split('\n')
      lines[0] = unended + lines[0]
      unended = lines.pop() as string
      const values = lines.map((line) => JSON.parse(line))
      header ??= values.shift()
      if (header) yield { ...header, rows: values }
    }
  }
}

async function measure(batches: AsyncIterable<Batch>): Promise<Column[]> {
  let columns: Column[] | undefined
  for await (const { names, types, rows } of batches) {
    columns ??= names.map((name, at) => ({
      name,
      isNumber: NUMBER_TYPE.test(types[at]),
      width: widthOf(shown(name)),
    }))
    for (const [at, column] of columns.entries())
      for (const row of rows) column.width = Math.max(column.width, widthOf(shown(row[at])))
  }
  return columns ?? []
}

function narrowed(columns: Column[], most: number): Column[] {
  return columns.map((column) =>
    column.isNumber || column.width <= most ? column : { ...column, width: most },
  )
}

/** The most that text may take for a row to fit on one line. So the widest columns are cut first. */
function cutWidth(columns: Column[], terminalWidth: number): number {
  const room = terminalWidth - GAP.length * (columns.length - 1)
  for (let most = terminalWidth; most >= MIN_CUT_WIDTH; most--)
    if (narrowed(columns, most).reduce((sum, { width }) => sum + width, 0) <= room) return most
  return WRAPPED_CUT_WIDTH
}

function shown(value: string | null): string {
  if (value === null) return 'NULL'
  if (PRINTABLE_ASCII.test(value)) return value
  return safeLine(value.replaceAll('\n', '\\n').replaceAll('\r', '\\r').replaceAll('\t', '\\t'))
}

function widthOf(text: string): number {
  return PRINTABLE_ASCII.test(text) ? text.length : stringWidth(text.slice(0, MEASURED_LENGTH))
}

const graphemes = new Intl.Segmenter()

function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text
  let used = 0
  for (const { segment, index } of graphemes.segment(text.slice(0, MEASURED_LENGTH))) {
    used += widthOf(segment)
    if (used >= width) return `${text.slice(0, index)}…`
  }
  return text
}
