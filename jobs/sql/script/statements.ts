// Divides the user's text into statements, by DuckDB's own tokens, and points to places in it.

import { Refusal } from '../../engine/faults.ts'
import { Session } from '../session.ts'

const MAX_TEXT_BYTES = 4 * 2 ** 20
const SHOWN_AROUND = 60

export interface Token {
  /** Where it starts in the text. */
  at: number
  /** What the grammar takes it for, such as `TABLE_NAME`. */
  type: string
  text: string
}

type RawToken = [byteOffset: number, type: string, text: string]

/** The user's text, and what errors call it. */
export interface Source {
  name: string
  text: string
}

export interface Statement {
  source: Source
  /** Without comments, and never none. */
  tokens: Token[]
  isTerminated: boolean
}

export async function statementsIn(source: Source, session: Session): Promise<Statement[]> {
  const bytes = Buffer.from(source.text)
  if (bytes.length > MAX_TEXT_BYTES)
    throw new Refusal(`${source.name} is over ${MAX_TEXT_BYTES / 2 ** 20} MiB; put its data in a file`)
  const rows = await tokensOf(bytes, session)
  const statements: Statement[] = []
  let tokens: Token[] = []
  let [at, byteAt] = [0, 0]
  for (const [start, type, text] of rows) {
    at += bytes.toString('utf8', byteAt, start).length
    byteAt = start
    if (type === 'TERMINATOR') {
      if (tokens.length > 0) statements.push({ source, tokens, isTerminated: true })
      tokens = []
    } else tokens.push({ at, type, text })
  }
  return tokens.length > 0 ? [...statements, { source, tokens, isTerminated: false }] : statements
}

/**
 * DuckDB tells what each token is for only in a text that has no comments, and no spaces but plain ones. So those are
 * blanked out, byte for byte. A comment that is never closed stays, for the parser to refuse.
 */
async function tokensOf(bytes: Buffer, session: Session): Promise<RawToken[]> {
  const tokenize = (text: string): Promise<RawToken[]> => session.rows('FROM sql_tokenize($1)', [text])
  const plain = Buffer.from(bytes)
  // What is put after the text shows whether its last comment has ended.
  const first = await tokenize(`${bytes}\n;`)
  const end = first.pop() as RawToken
  for (const [start, type, text] of first) {
    const blanked = text.replace(type === 'COMMENT' ? /./gsu : /\s/gu, (found) =>
      ' '.repeat(Buffer.byteLength(found)),
    )
    if (type === 'COMMENT' || !/['"]|^\$/.test(text)) plain.write(blanked, start)
  }
  return plain.equals(bytes) && end[1] === 'TERMINATOR' ? first : tokenize(plain.toString())
}

export function wordsOf({ tokens }: Statement): string[] {
  return tokens.map(({ text }) => text.toUpperCase())
}

export function isDefinition(statement: Statement): boolean {
  return ['CREATE', 'DROP', 'SET'].includes(wordsOf(statement)[0])
}

export function endOf({ at, text }: Token): number {
  return at + text.length
}

function lineAt({ text }: Source, at: number): number {
  return text.slice(0, at).split('\n').length
}

/** A mistake, with its line and a mark under its place. */
export function mistake(source: Source, at: number, message: string): Refusal {
  const { name, text } = source
  const before = text.slice(0, at).split('\n').at(-1) as string
  const [after] = text.slice(at, at + SHOWN_AROUND).split(/[\r\n]/)
  const shown = before.slice(-SHOWN_AROUND).replaceAll('\t', ' ')
  const place = `${name}, line ${lineAt(source, at)}, column ${before.length + 1}`
  return new Refusal(`${place}: ${message.trim()}\n  ${shown}${after}\n  ${' '.repeat(shown.length)}^`)
}

export interface SplitText {
  statements: { text: string; isQuery: boolean; line: number }[]
  /** What follows the last semicolon, or nothing if that is only space and comments. */
  rest: string
}

/** For a prompt, which runs each statement as it ends. */
export async function splitStatements(text: string): Promise<SplitText> {
  const source = { name: 'the query', text }
  const found = await Session.use('sealed', (session) => statementsIn(source, session))
  const open = found.find(({ isTerminated }) => !isTerminated)
  const statements = found
    .filter(({ isTerminated }) => isTerminated)
    .map((statement) => ({
      text: text.slice(statement.tokens[0].at, endOf(statement.tokens.at(-1) as Token)),
      isQuery: !isDefinition(statement),
      line: lineAt(source, statement.tokens[0].at),
    }))
  return { statements, rest: open ? text.slice(open.tokens[0].at) : '' }
}
