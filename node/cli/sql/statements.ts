// Cuts the user's text into the statements that are run one by one.

/** On a line of its own, since the text may end in a comment. */
const LAST_END = '\n;'

export interface StatementText {
  /** It begins with white space, so that an error's line and column are those in the user's text. */
  text: string
  /** Otherwise it is a definition. */
  isQuery: boolean
}

/** The statements that a `;` has ended, and what follows them, unless that is only space and closed comments. */
export async function endedStatements(text: string): Promise<{ statements: StatementText[]; rest: string }> {
  const { splitStatements } = await import('../../../jobs/sql/script.ts')
  const { statements, rest } = await splitStatements(text)
  let end = 0
  const placed = statements.map(({ text: own, isQuery, line }) => {
    const lineStart = text.split('\n', line - 1).reduce((sum, above) => sum + above.length + 1, 0)
    const start = text.indexOf(own, Math.max(lineStart, end))
    end = start + own.length
    return { text: blanked(text.slice(0, start)) + own, isQuery }
  })
  return { statements: placed, rest }
}

/** The statements of a whole text, whose last needs no `;`. */
export async function statementsOf(text: string): Promise<StatementText[]> {
  if (text.trim() === '') return []
  // The usual single query does not wait for DuckDB to load.
  if (!text.trimEnd().slice(0, -1).includes(';')) return [{ text, isQuery: true }]
  const { statements, rest } = await endedStatements(text + LAST_END)
  if (rest === '') return statements
  // A quote or a comment is never closed. Running the statement gets the error for that.
  const start = text.length + LAST_END.length - rest.length
  return [...statements, { text: blanked(text.slice(0, start)) + text.slice(start), isQuery: true }]
}

/** White space that ends at the same line and column as the text. */
function blanked(text: string): string {
  const lines = text.split('\n')
  return '\n'.repeat(lines.length - 1) + ' '.repeat(lines[lines.length - 1].length)
}
