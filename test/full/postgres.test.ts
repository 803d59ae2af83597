// The documented reader, against a real server: Debian's PostgreSQL, started here on loopback.

import { execFileSync } from 'node:child_process'
import { chownSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import pg from 'pg'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { freePorts } from '../support/ports.ts'
import { Command, ROOT, Sandbox, until } from '../support/sandbox.ts'

const JOB = join(ROOT, 'docs/examples/postgres-table.ts')
const ROWS = 5000
const TABLE = 'Orders; 2026'
const env = { PGPASSWORD: 'only-in-the-environment' }

const box = new Sandbox()
const dataDir = mkdtempSync(join(tmpdir(), 'mrpeer-postgres-'))
let server
let url

async function startPostgres() {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin')
  // It refuses to run as root.
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres']))
  const user = process.getuid() === 0 ? { uid: id('-u'), gid: id('-g') } : {}
  if (user.uid) chownSync(dataDir, user.uid, user.gid)
  const options = { ...user, cwd: dataDir }
  writeFileSync(join(dataDir, 'password'), env.PGPASSWORD, { mode: 0o644 })
  execFileSync(
    join(bin, 'initdb'),
    ['-D', 'data', '-U', 'test', '-A', 'scram-sha-256', '--pwfile', 'password', '-E', 'UTF8', '--no-sync'],
    options,
  )
  const [port] = await freePorts(1)
  server = new Command(
    [join(bin, 'postgres'), '-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', ''],
    options,
  )
  await until('PostgreSQL', () => server.stderr.includes('ready to accept connections'))
  return `postgres://test@127.0.0.1:${port}/postgres`
}

beforeAll(async () => {
  url = await startPostgres()
  const database = new pg.Client(url.replace('@', `:${env.PGPASSWORD}@`))
  await database.connect()
  await database.query(`
    CREATE TABLE "${TABLE}" AS SELECT n * n - 100 AS id, 'café ' || n AS note FROM generate_series(1, ${ROWS}) n;
    INSERT INTO "${TABLE}" VALUES (NULL, 'no key')`)
  await database.end()
  await box.startCluster(3, { env })
})

afterAll(async () => {
  await box.close()
  await server?.kill('SIGQUIT')
  rmSync(dataDir, { recursive: true, force: true })
})

it.each(['run', 'submit'])('%s reads every row of a table once, by key range', async (command) => {
  const args = [command, JOB, TABLE, '-p', `url=${url}`, '-p', 'splits=7', '-o', command, '--json']
  const { json } = await box.ok(args, command === 'run' ? { env } : {})
  const rows = Array.from({ length: ROWS }, (_, at) => ({ id: (at + 1) ** 2 - 100, note: `café ${at + 1}` }))
  const expected = [...rows, { id: null, note: 'no key' }].map((row) => JSON.stringify(row))
  expect(box.sortedLines(command)).toEqual(expected.sort())
  expect(json().maps.total).toBe(7)
})

it("fails with the server's own words for a table that it lacks", async () => {
  const { code, stderr } = await box.cli(['submit', JOB, 'absent', '-p', `url=${url}`, '-o', 'none'])
  expect(stderr).toContain('relation "absent" does not exist')
  expect(code).toBe(1)
})
