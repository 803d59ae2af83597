// Checks the formats in a job's definition, which may be JavaScript that no compiler has seen.

import { inspect } from 'node:util'
import { MAX_RECORD_BYTES, SpecError } from './errors.ts'
import { checkSchema } from './parquet/types.ts'
import type { CsvOptions, FileSpec, InputSpec, OutputSpec, ParquetOptions } from './spec.ts'

const INPUT_NAMES = ['lines', 'bytes', 'file', 'csv', 'json', 'jsonl', 'pairs', 'parquet']
const OUTPUT_NAMES = ['text', 'jsonl', 'csv', 'pairs', 'parquet', 'raw']

type Rule = [expected: string, holds: (value: unknown) => boolean]

const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean']
const NAMES: Rule = [
  'an array of distinct names',
  (value) =>
    Array.isArray(value) &&
    value.length > 0 &&
    value.every((name) => typeof name === 'string') &&
    new Set(value).size === value.length,
]
const CSV_RULES: Record<keyof CsvOptions, Rule> = {
  delimiter: [
    'one character other than a quote or a line end',
    (value) => typeof value === 'string' && /^[^"\r\n]$/.test(value),
  ],
  columns: NAMES,
  skipLines: ['a whole number', (value) => Number.isInteger(value) && Number(value) >= 0],
  header: ["true, false or 'auto'", (value) => typeof value === 'boolean' || value === 'auto'],
  rowNames: FLAG,
  decimalComma: FLAG,
  comment: [
    "the start of a line, such as '#'",
    (value) => typeof value === 'string' && /^[^"\r\n]+$/.test(value),
  ],
  escape: ['a quote or a backslash', (value) => value === '"' || value === '\\'],
  ragged: FLAG,
  totals: FLAG,
  trim: FLAG,
  quotes: FLAG,
  multiline: FLAG,
  escapeFormulas: FLAG,
}
const PARQUET_RULES: Record<keyof ParquetOptions, Rule> = {
  schema: [
    "an object such as { city: 'string', total: 'double' }",
    (value) =>
      typeof value === 'object' && value !== null && !Array.isArray(value) && Object.keys(value).length > 0,
  ],
  columns: NAMES,
  bigints: FLAG,
}
const OPTIONS = {
  csv: { rules: CSV_RULES, example: "{ delimiter: ';' }" },
  parquet: { rules: PARQUET_RULES, example: "{ columns: ['city'] }" },
}

const show = (value: unknown): string => inspect(value, { depth: 0, breakLength: Infinity })
const quoted = (names: string[]): string => names.map(show).join(', ')
const fieldsOf = (spec: unknown): Record<string, unknown> => Object(spec)

function checkOptions(format: keyof typeof OPTIONS, options: unknown): void {
  const { rules, example }: { rules: Record<string, Rule>; example: string } = OPTIONS[format]
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new SpecError(`${format}() takes options, such as ${format}(${example}), not ${show(options)}`)
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(rules, name)) {
      throw new SpecError(`${format}() has no option ${show(name)}; it has ${Object.keys(rules).join(', ')}`)
    }
    const [expected, holds] = rules[name]
    if (value !== undefined && !holds(value)) {
      throw new SpecError(`${format}(): ${name} must be ${expected}, not ${show(value)}`)
    }
  }
}

function checkFixed(bytes: unknown): void {
  if (Number.isInteger(bytes) && Number(bytes) >= 1 && Number(bytes) <= MAX_RECORD_BYTES) return
  throw new SpecError(
    `fixed() takes a record's length, from 1 to ${MAX_RECORD_BYTES} bytes, not ${show(bytes)}`,
  )
}

export function checkFileSpec(spec: unknown, subject: string, others = ''): asserts spec is FileSpec {
  const { format, options, bytes } = fieldsOf(spec)
  if (format === 'parquet' && fieldsOf(options).schema)
    throw new SpecError(
      'parquet({ schema }) is for output; to choose among the columns of input, use parquet({ columns })',
    )
  if (format === 'csv' || format === 'parquet') checkOptions(format, options)
  else if (format === 'fixed') checkFixed(bytes)
  else if (!INPUT_NAMES.includes(spec as string)) {
    throw new SpecError(
      `${subject} is ${show(spec)}; use one of ${quoted(INPUT_NAMES)}, csv(options), fixed(bytes), parquet(options)${others}`,
    )
  }
}

export function checkInput(input: unknown): asserts input is InputSpec {
  const { splits, read } = fieldsOf(input)
  if (typeof input === 'function' || (typeof splits === 'function' && typeof read === 'function')) return
  checkFileSpec(input, 'input', ', (path) => format, { splits, read }')
}

export function checkOutput(output: unknown): asserts output is OutputSpec {
  const { format, options, open } = fieldsOf(output)
  if (format === 'csv' || format === 'parquet') checkOptions(format, options)
  else if (typeof open !== 'function' && !OUTPUT_NAMES.includes(output as string)) {
    throw new SpecError(
      `output is ${show(output)}; use one of ${quoted(OUTPUT_NAMES)}, csv(options), parquet(options), { open }`,
    )
  }
  if (format !== 'parquet') return
  const { schema, columns } = options as ParquetOptions
  if (columns)
    throw new SpecError(
      'parquet({ columns }) is for input; to name the columns of output, use parquet({ schema })',
    )
  if (schema) checkSchema(schema)
}
