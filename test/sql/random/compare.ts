// Puts seeded queries to mrpeer and to one DuckDB process, and compares the rows.

import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { DIST } from '../../support/sandbox.ts'
import { Dice } from './dice.ts'
import { type Query, randomQuery } from './query.ts'
import { type Answer, Reference } from './reference.ts'

const SHOWN_ROWS = 3

export interface Outcome {
  seed: number
  /** DuckDB's error, if it refused the query. Then mrpeer was not asked. */
  refusal?: string
  /** What differed, with all that is needed to look into it. */
  disagreement?: string
  /** DuckDB gave other rows without its optimiser, and those are mrpeer's. */
  isOptimiserWrong?: boolean
  rows: number
  tasks: number
  steps: number
}

/** With `selfCheck`, DuckDB is compared with itself, which tests that the queries have one right answer. */
export async function* compareSeeds(
  first: number,
  count: number,
  selfCheck = false,
): AsyncGenerator<Outcome> {
  const client = selfCheck ? undefined : await localClient()
  const root = mkdtempSync(join(tmpdir(), 'mrpeer-random-sql-'))
  const reference = new Reference(root)
  try {
    for (let seed = first; seed < first + count; seed++)
      yield await compareSeed(seed, reference, client, join(root, `output-${seed}`))
  } finally {
    await client?.close()
    reference.close()
    rmSync(root, { recursive: true, force: true })
  }
}

async function localClient() {
  const { local } = await import(pathToFileURL(join(DIST, 'index.js')).href)
  return local({ sequential: true, slots: 3 })
}

async function compareSeed(seed: number, reference: Reference, client, output: string): Promise<Outcome> {
  await reference.prepare(seed)
  const query = randomQuery(seed, reference.tables)
  const expected = await reference.answer(query.text)
  if ('error' in expected) return { seed, refusal: expected.error, rows: 0, tasks: 0, steps: 0 }
  const dice = new Dice(`options ${seed}`)
  // Parquet is cut only between row groups, but text would make a task of every few bytes.
  const readsText = reference.tables.some(
    ({ name, layout }) => /csv|json/.test(layout) && query.text.includes(`FROM ${name}`),
  )
  const splitBytes = Math.max(dice.pick([1, 200, 2000, 20_000]), readsText ? 3000 : 0)
  // Kept parts are packed together only where they are many and small.
  const reducers = dice.pick(query.text.includes('AS MATERIALIZED') ? [3, 16, 16] : [undefined, 2, 3, 5])
  // With so little, the planner takes it that the groups of an aggregate will not fit.
  const memoryBytes = dice.pick([undefined, undefined, undefined, undefined, 1024])
  const options = { splitBytes, reducers, memoryBytes }
  const run = client && (await askMrpeer(client, query, { ...options, tables: reference.folders, output }))
  const findings = run ? differences(query, expected.rows, run.answer, 'mrpeer') : []
  if (!run || findings.length > 0) {
    const opinions = await reference.secondOpinions(query.text)
    const plain = opinions['without its optimiser']
    if (run && 'rows' in plain && differences(query, plain.rows, run.answer, 'mrpeer').length === 0)
      return { seed, isOptimiserWrong: true, rows: plain.rows.length, tasks: run.tasks, steps: run.steps }
    for (const [how, answer] of Object.entries(opinions))
      if ('rows' in answer) findings.push(...differences(query, expected.rows, answer, `DuckDB ${how}`))
  }
  const tables = reference.tables.map(
    ({ name, layout, fileRows }) => `${name} ${layout} ${fileRows.join('+')}`,
  )
  const heading = `Seed ${seed}, ${JSON.stringify(options)}, rows of ${tables.join(', ')}`
  const disagreement = findings.length > 0 ? [heading, query.text, ...findings].join('\n') : undefined
  return { seed, disagreement, rows: expected.rows.length, tasks: run?.tasks ?? 0, steps: run?.steps ?? 0 }
}

async function askMrpeer(client, { text }: Query, options) {
  try {
    const report = await client.run('query', {
      query: { text, source: 'the query' },
      format: 'jsonl',
      ...options,
    })
    const answer =
      report.state === 'succeeded'
        ? { rows: readRows(options.output) }
        : { error: report.error ?? report.state }
    return {
      answer,
      tasks: report.maps.total + report.reduces.total,
      steps: report.pipeline?.steps.length ?? 1,
    }
  } catch (error) {
    return { answer: { error: (error as Error).message } }
  } finally {
    rmSync(options.output, { recursive: true, force: true })
  }
}

function readRows(output: string): string[] {
  const parts = readdirSync(output).filter((name) => /^part-.*\.jsonl$/.test(name))
  const lines = parts.sort().flatMap((name) => readFileSync(join(output, name), 'utf8').split('\n'))
  return lines.filter(Boolean).map((line) => JSON.stringify(JSON.parse(line)))
}

/** Lines that say how the answer differs from DuckDB's. None if it does not. */
function differences({ isOrdered }: Query, expected: string[], answer: Answer, who: string): string[] {
  if ('error' in answer) return [`${who} failed: ${answer.error}`]
  const { rows } = answer
  const [missing, extra] = [lacking(expected, rows), lacking(rows, expected)]
  const shown = (label: string, some: string[]) => some.slice(0, SHOWN_ROWS).map((row) => `  ${label} ${row}`)
  if (missing.length + extra.length > 0) {
    const counts = `${who} gave ${rows.length} rows for ${expected.length}: ${missing.length} missing, ${extra.length} extra`
    return [counts, ...shown('missing', missing), ...shown('extra  ', extra)]
  }
  const index = isOrdered ? expected.findIndex((row, at) => row !== rows[at]) : -1
  if (index < 0) return []
  const heading = `${who} gave the right rows, but in another order from row ${index + 1}`
  return [heading, ...shown('expected', expected.slice(index)), ...shown('found   ', rows.slice(index))]
}

/** The rows that `others` has fewer times than `rows` does. */
function lacking(rows: string[], others: string[]): string[] {
  const counts = new Map<string, number>()
  for (const row of others) counts.set(row, (counts.get(row) ?? 0) + 1)
  return rows.filter((row) => {
    const left = counts.get(row) ?? 0
    counts.set(row, left - 1)
    return left <= 0
  })
}
