// What a call such as `read_csv('a.csv', delim = ';')` asks for. mrpeer reads the files itself, wherever they are.

import { show } from '../../codec/index.ts'
import { checkFileSpec } from '../../formats/check.ts'
import { SpecError } from '../../formats/errors.ts'
import type { CsvOptions } from '../../formats/spec.ts'
import type { Entries } from '../../plan.ts'
import type { Session } from '../session.ts'
import { type ExpressionNode, printExpressions } from '../syntax.ts'

export type TableFormat = 'parquet' | 'csv' | 'json' | 'lines' | 'file'

/** Files, and how to read them. */
export interface TableSpec {
  paths: string[]
  /** By default the files' names or first bytes tell. */
  format?: TableFormat
  csv?: CsvOptions
  json?: 'json' | 'jsonl'
  /** The types of some columns, or with `hasAllColumns` the columns themselves. */
  types?: Entries<string>
  hasAllColumns?: boolean
  isAllText?: boolean
  nulls?: string[]
  sampleRows?: number
  isUnionByName?: boolean
  hasFilename?: boolean
  ignoresFolders?: boolean
}

const READERS: Record<string, TableFormat> = {
  read_parquet: 'parquet',
  parquet_scan: 'parquet',
  read_csv: 'csv',
  read_csv_auto: 'csv',
  read_json: 'json',
  read_json_auto: 'json',
  read_ndjson: 'json',
  read_ndjson_auto: 'json',
  read_lines: 'lines',
  read_text: 'file',
}

const JSON_FORMATS = new Map<unknown, TableSpec['json']>([
  ['array', 'json'],
  ['newline_delimited', 'jsonl'],
])

type Option = (value: unknown, spec: TableSpec) => Partial<TableSpec>

const inCsv =
  (name: keyof CsvOptions, convert = (value: unknown): unknown => value): Option =>
  (value, { csv }) => ({ csv: { ...csv, [name]: convert(value) } })

const delimiter = inCsv('delimiter', (value) => (value === '\\t' ? '\t' : value))
const types = (value: unknown): Partial<TableSpec> => ({ types: typesIn(value) })

const FOR_ALL: Record<string, Option> = {
  filename: (value) => ({ hasFilename: flag(value) }),
  hive_partitioning: (value) => ({ ignoresFolders: !flag(value) }),
  union_by_name: (value) => ({ isUnionByName: flag(value) }),
}
const FOR_SAMPLED: Record<string, Option> = {
  ...FOR_ALL,
  columns: (value) => ({ ...types(value), hasAllColumns: true }),
  types,
  sample_size: (value) => ({ sampleRows: Number(value) > 0 ? Number(value) : Number.MAX_SAFE_INTEGER }),
  auto_detect: () => ({}),
}
const OPTIONS: Record<TableFormat, Record<string, Option>> = {
  parquet: FOR_ALL,
  lines: FOR_ALL,
  file: {},
  json: { ...FOR_SAMPLED, format: (value) => ({ json: JSON_FORMATS.get(value) }) },
  csv: {
    ...FOR_SAMPLED,
    delim: delimiter,
    sep: delimiter,
    header: inCsv('header', (value) => (value === 'auto' ? value : flag(value))),
    names: inCsv('columns'),
    skip: inCsv('skipLines', Number),
    comment: inCsv('comment'),
    escape: inCsv('escape'),
    quote: inCsv('quotes', (value) => (value === '"' ? true : value === '' ? false : value)),
    null_padding: inCsv('ragged', flag),
    decimal_separator: inCsv('decimalComma', (value) => value === ','),
    all_varchar: (value) => ({ isAllText: flag(value) }),
    nullstr: (value) => ({ nulls: [value].flat().map(String) }),
  },
}
/** A job's own options, which the CSV reader's messages name. */
const JOB_OPTIONS: (keyof CsvOptions)[] = [
  'delimiter',
  'decimalComma',
  'rowNames',
  'skipLines',
  'ragged',
  'totals',
  'trim',
  'quotes',
  'multiline',
]
for (const name of JOB_OPTIONS) OPTIONS.csv[name.toLowerCase()] = inCsv(name)

const TO_PARSE = 'read the column as text, and use strptime'
/** For options of DuckDB's that people often give. */
const INSTEAD = new Map([
  ['dateformat', TO_PARSE],
  ['timestampformat', TO_PARSE],
  ['encoding', 'pass --encoding'],
  [
    'ignore_errors',
    'read the columns as VARCHAR and use TRY_CAST; null_padding = true takes rows of any width',
  ],
  ['thousands', "decimal_separator = ',' reads 1.234,5; otherwise read the column as text, and use replace"],
])

export function isReader(name: string): boolean {
  return Object.hasOwn(READERS, name)
}

/** DuckDB works out the arguments, so they may be parameters or any other constants. */
export async function specOfCall(call: ExpressionNode, session: Session): Promise<TableSpec> {
  const reader = (call.function_name as string).toLowerCase()
  const given = (call.arguments ?? []).map(({ name, expression }): [string | undefined, ExpressionNode] =>
    expression.type === 'COMPARE_EQUAL'
      ? [expression.left?.column_names?.[0], expression.right as ExpressionNode]
      : [name, expression],
  )
  const texts = await printExpressions(
    session,
    given.map(([, value]) => value),
  )
  const [values] = await session.rows(`SELECT ${[...texts, 'NULL'].join(', ')}`)
  const paths = [values[0]].flat()
  if (given[0]?.[0] || paths.length === 0 || !paths.every((path) => typeof path === 'string'))
    throw new SpecError(`${reader} takes a path or a list of paths first`)

  const format = READERS[reader]
  const spec: TableSpec = { paths, format }
  for (const [at, [name = '']] of [...given.entries()].slice(1)) {
    const options = OPTIONS[format]
    if (!Object.hasOwn(options, name.toLowerCase())) {
      const known = Object.keys(options).sort().join(', ') || 'none'
      throw new SpecError(
        `${reader} has no option ${show(name)} in mrpeer; ${INSTEAD.get(name.toLowerCase()) ?? `it has ${known}`}`,
      )
    }
    Object.assign(spec, options[name.toLowerCase()](values[at], spec))
  }
  if (spec.hasAllColumns && format === 'csv')
    spec.csv = { ...spec.csv, columns: spec.types?.map(([name]) => name) }
  if (spec.csv) checkFileSpec({ format: 'csv', options: spec.csv }, reader)
  return spec
}

function flag(value: unknown): boolean {
  if (typeof value === 'boolean' || value === 0 || value === 1) return Boolean(value)
  throw new SpecError(`an option takes true or false, not ${show(value)}`)
}

function typesIn(value: unknown): Entries<string> {
  const entries = typeof value === 'object' && value && !Array.isArray(value) ? Object.entries(value) : []
  if (entries.length > 0 && entries.every(([, type]) => typeof type === 'string')) return entries
  throw new SpecError(`types are given by name, as in {'price': 'DECIMAL(9, 2)'}, not as ${show(value)}`)
}
