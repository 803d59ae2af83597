// Reads the user's statements: checks their kinds, finds the tables that they name, and puts a view in each path's place.

import { posix } from 'node:path'
import { Refusal } from '../../engine/faults.ts'
import { SpecError } from '../../formats/errors.ts'
import type { Script } from '../query.ts'
import { Session, SqlError } from '../session.ts'
import { type ExpressionNode, parse } from '../syntax.ts'
import { formatNamedBy } from '../tables/format.ts'
import { folded, quoted } from '../text.ts'
import { isReader, specOfCall, type TableSpec } from './readers.ts'
import {
  endOf,
  isDefinition,
  mistake,
  type Statement,
  statementsIn,
  type Token,
  wordsOf,
} from './statements.ts'

const DEFINED = ['VIEW', 'MACRO', 'FUNCTION', 'TYPE']
const QUALIFIERS = ['OR', 'REPLACE', 'TEMP', 'TEMPORARY', 'RECURSIVE', 'IF', 'NOT', 'EXISTS']

/** A table of the query, which its statements know as a view. */
export interface TableUse {
  spec: TableSpec
  /** A path's view has a schema to itself, so that it can be named after its file, as in DuckDB. */
  schema?: string
  name: string
}

export interface Rewritten {
  sql: string
  /** In capitals. */
  firstWord: string
  /** The mistake that DuckDB has found in `sql`, at its place in the user's own text. */
  blame(error: { message: string; position?: number }): Refusal
}

export interface ReadScript {
  definitions: Rewritten[]
  query: Rewritten
  /** The query had EXPLAIN before it. */
  isExplained: boolean
  tables: TableUse[]
}

/** The session must have the script's parameters. */
export async function readScript(script: Script, session: Session): Promise<ReadScript> {
  const own = await statementsIn({ name: script.source, text: script.text }, session)
  if (own.length === 0) throw new Refusal(`${script.source} has no statement; write one, such as SELECT 42`)
  for (const statement of own) checkKind(statement, statement === own.at(-1))
  const { tokens } = own[own.length - 1]
  const isExplained = tokens.length > 1 && nameIn(tokens[0]) === 'explain'
  if (isExplained) tokens.shift()
  const earlier = { name: 'an earlier definition', text: script.session.join('\n;') }
  const statements = withNeeded(earlier.text ? await statementsIn(earlier, session) : [], own)

  const mentioned = new Set(statements.flatMap(namesIn))
  if (script.required?.some((name) => !mentioned.has(name)))
    throw new Refusal(
      `${script.source} has a value within quotes or a comment; write it bare, as in LIKE '%' || \${word}`,
    )
  checkNoneIsQuoted(statements, script, mentioned)
  const tables: TableUse[] = script.tables
    .filter(([name]) => mentioned.has(folded(name)) || mentioned.has('show'))
    .map(([name, path]) => ({ name, spec: { paths: [path] } }))
  const definitions: Rewritten[] = []
  for (const statement of statements) {
    checkParameters(statement, script)
    definitions.push(await rewrite(statement, tables, session))
  }
  return { query: definitions.pop() as Rewritten, definitions, isExplained, tables }
}

/** The paths that a script reads, each once. */
export function pathsOf(script: Script): Promise<string[]> {
  return Session.use('sealed', async (session) => {
    await session.prepareForScript(script.params)
    const { tables } = await readScript(script, session)
    return [...new Set(tables.flatMap(({ spec }) => spec.paths))]
  })
}

export function viewName({ schema, name }: TableUse): string {
  return schema ? `${quoted(schema)}.${quoted(name)}` : quoted(name)
}

/** Definitions are run while planning, when the tables have no rows, and in a process that other queries will use. */
function checkKind(statement: Statement, isLast: boolean): void {
  const refuse = (message: string): never => {
    throw mistake(statement.source, statement.tokens[0].at, message)
  }
  if (isLast && isDefinition(statement)) refuse('The last statement gives the rows, so it must be a query')
  if (isLast) return
  const words = wordsOf(statement)
  const [verb, kind, , afterName] = words.filter((word) => !QUALIFIERS.includes(word))
  if (!isDefinition(statement))
    refuse('Only the last statement gives rows; begin this one with CREATE VIEW name AS')
  if (verb === 'SET') {
    const isTimeZone = /^SET (TIMEZONE (=|TO)|TIME ZONE) '[^']*'$/.test(words.join(' '))
    if (!isTimeZone) refuse("Only the time zone can be set, as in SET TimeZone = 'UTC'")
  } else if (!DEFINED.includes(kind)) {
    refuse('Only views, macros and types can be made; use CREATE VIEW, and -o to keep a result')
  } else if (afterName === '.') {
    refuse('A definition belongs to its own script; give it a name without a dot')
  } else if (kind === 'TYPE' && words.some((word) => word === 'SELECT' || word === 'FROM')) {
    refuse('A type cannot be made from a query; list its values')
  }
}

function nameIn({ text }: Token): string {
  return folded(text.startsWith('"') ? text.slice(1, -1).replaceAll('""', '"') : text)
}

function namesIn({ tokens }: Statement): string[] {
  return tokens.map(nameIn)
}

/** Leaves out the earlier definitions that these statements do not lead to, so that their files are not uploaded. */
function withNeeded(earlier: Statement[], own: Statement[]): Statement[] {
  const names = new Set(own.flatMap(namesIn))
  const needed = new Set<Statement>()
  for (let count = -1; count < needed.size; ) {
    count = needed.size
    for (const statement of earlier) {
      const [verb, , name] = namesIn(statement).filter((word) => !QUALIFIERS.includes(word.toUpperCase()))
      if (verb !== 'set' && !names.has(name) && !names.has('show')) continue
      needed.add(statement)
      for (const other of namesIn(statement)) names.add(other)
    }
  }
  return [...earlier.filter((statement) => needed.has(statement)), ...own]
}

function checkParameters({ source, tokens }: Statement, { params }: Script): void {
  for (const [index, { at, text }] of tokens.entries()) {
    const next = tokens[index + 1]
    if (text !== '$' || !next || params.some(([name]) => folded(name) === nameIn(next))) continue
    throw mistake(
      source,
      at,
      `$${next.text} has no value; give it one with -p ${next.text}=VALUE, or from a program in params`,
    )
  }
}

/** A parameter that stands only within quotes was meant to be bound, and would match nothing. */
function checkNoneIsQuoted(statements: Statement[], { params }: Script, mentioned: Set<string>): void {
  const unused = params.filter(([name]) => !mentioned.has(folded(name))).map(([name]) => `'$${name}'`)
  for (const { source, tokens } of statements) {
    const token = tokens.find(({ text }) => unused.includes(text))
    if (token) throw mistake(source, token.at, `${token.text} is text; write the parameter without quotes`)
  }
}

async function rewrite(
  { source, tokens }: Statement,
  tables: TableUse[],
  session: Session,
): Promise<Rewritten> {
  /** Where each stretch of the new text starts, in it and in the user's. */
  const stretches: [at: number, original: number][] = []
  let [sql, copiedTo] = ['', tokens[0].at]
  const text = withoutComments(tokens)
  const copyUntil = (end: number): void => {
    stretches.push([sql.length, copiedTo])
    sql += text.slice(copiedTo - tokens[0].at, end - tokens[0].at)
  }
  for (const index of tokens.keys()) {
    const span = spanOfFiles(tokens, index, tables)
    if (!span || span[0] < copiedTo) continue
    const spec = await specOf(source.text.slice(...span), session).catch((error) => {
      throw error instanceof SqlError || error instanceof SpecError
        ? mistake(source, span[0], error.message)
        : error
    })
    copyUntil(span[0])
    sql += ` ${viewName(useOf(spec, tables))} `
    copiedTo = span[1]
  }
  copyUntil(endOf(tokens.at(-1) as Token))
  return {
    sql,
    firstWord: tokens[0].text.toUpperCase(),
    blame({ message, position = 0 }) {
      const at = Buffer.from(sql).toString('utf8', 0, position).length
      const [start, original] = stretches.findLast(([from]) => from <= at) as [number, number]
      return mistake(source, original + at - start, message)
    },
  }
}

/** The statement's text, with each token at its distance from the first. */
function withoutComments(tokens: Token[]): string {
  return tokens.map(({ at, text }, index) => text.padEnd((tokens[index + 1]?.at ?? at) - at)).join('')
}

/** Where in the text the table that is named by this token lies, if it is files: a path, or a call of a reader. */
function spanOfFiles(tokens: Token[], index: number, tables: TableUse[]): [number, number] | undefined {
  const token = tokens[index]
  if (token.type !== 'TABLE_NAME' && token.type !== 'TABLE_FUNCTION') return undefined
  const name = nameIn(token)
  if (tokens[index + 1]?.text === '(' && isReader(name)) {
    for (let last = index + 1, depth = 0; last < tokens.length; last++) {
      depth += Number(tokens[last].text === '(') - Number(tokens[last].text === ')')
      if (depth === 0) return [token.at, endOf(tokens[last])]
    }
    return undefined
  }
  if (tables.some((table) => !table.schema && folded(table.name) === name)) return undefined
  let first = index
  while (tokens[first - 1]?.text === '.') first -= 2
  const isPath =
    token.text.startsWith("'") || name.includes('/') || formatNamedBy(first < index ? `.${name}` : name)
  return isPath ? [tokens[first].at, endOf(token)] : undefined
}

async function specOf(text: string, session: Session): Promise<TableSpec> {
  const { from_table: table } = await parse(session, `FROM ${text}`)
  if (table.qualified_name) return { paths: [table.qualified_name.path.join('.')] }
  return specOfCall(table.function as ExpressionNode, session)
}

function useOf(spec: TableSpec, tables: TableUse[]): TableUse {
  const known = tables.find((table) => table.schema && JSON.stringify(table.spec) === JSON.stringify(spec))
  if (known) return known
  const name = posix.basename(spec.paths[0]).split('.')[0] || 'files'
  const use = { spec, schema: `#${tables.length}`, name }
  tables.push(use)
  return use
}
