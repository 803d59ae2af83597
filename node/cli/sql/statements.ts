// Cuts the user's text into the statements that are run one by one.

export interface Statement {
  /** It begins with blank lines, so that an error's line number is the one in the user's text. */
  text: string
  /** Otherwise it is a definition. */
  isQuery: boolean
}

/** The statements that a `;` has ended, and what follows them, unless that is only space and comments. */
export async function endedStatements(text: string): Promise<{ statements: Statement[]; rest: string }> {
  const { splitStatements } = await import('../../../jobs/sql/script.ts')
  const { statements, rest } = await splitStatements(text)
  return {
    statements: statements.map(({ text, isQuery, line }) => ({
      text: '\n'.repeat(line - 1) + text,
      isQuery,
    })),
    rest,
  }
}

/** The statements of a whole text, whose last needs no `;`. */
export async function statementsOf(text: string): Promise<Statement[]> {
  if (text.trim() === '') return []
  // The usual single query does not wait for DuckDB to load.
  if (!text.trimEnd().slice(0, -1).includes(';')) return [{ text, isQuery: true }]
  const { statements, rest } = await endedStatements(`${text}\n;`)
  if (rest === '') return statements
  // A quote is never closed. Running the statement gets the error for that.
  const unended = rest.slice(0, rest.lastIndexOf('\n'))
  const linesAbove = text.split('\n').length - unended.split('\n').length
  return [...statements, { text: '\n'.repeat(linesAbove) + unended, isQuery: true }]
}
