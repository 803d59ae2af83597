// Queries in this process, on files that DuckDB writes, with DuckDB beside them as the oracle.

import { mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { DuckDBInstance } from '@duckdb/node-api'
import { afterAll, beforeAll } from 'vitest'
import { Sandbox } from '../support/sandbox.ts'

/** Options that cut even a tiny table into many tasks, and broadcast nothing. */
export const TINY = { splitBytes: 1, reducers: 3 }

export function queries() {
  const box = new Sandbox()
  const previousDir = process.cwd()
  let client
  let duck
  let outputs = 0
  beforeAll(async () => {
    process.chdir(box.dir)
    client = await box.local({ sequential: true, slots: 3 })
    const settings = { autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' }
    duck = await (await DuckDBInstance.create(':memory:', settings)).connect()
  })
  afterAll(async () => {
    process.chdir(previousDir)
    await box.close()
  })

  /** The job's report. It throws the job's error. */
  async function run(text, options = {}) {
    const query = { text, source: 'q.sql' }
    const report = await client.run('q', { query, output: `out-${++outputs}`, ...options })
    if (report.state !== 'succeeded') throw Object.assign(new Error(report.error), { report })
    return report
  }

  async function objects(text, options) {
    const rows = []
    for await (const row of client.sql(text, options)) rows.push({ ...row })
    return rows
  }

  return {
    box,
    run,
    objects,
    rows: async (text, options) => (await objects(text, options)).map(Object.values),
    plan: async (text, options) =>
      (await objects(`EXPLAIN ${text}`, options)).map(({ plan }) => plan).join('\n'),
    oracle: async (text) => (await duck.runAndReadAll(text)).getRowsJS(),
    async copy(text, path, options = 'FORMAT parquet') {
      mkdirSync(dirname(box.path(path)), { recursive: true })
      await duck.run(`COPY (${text}) TO '${box.path(path).replaceAll("'", "''")}' (${options})`)
    },
  }
}
