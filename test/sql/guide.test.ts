// Runs the examples in docs/sql.md.

import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { DIST, ROOT } from '../support/sandbox.ts'

it('every example runs', () => {
  const box = sandbox()
  const blocks = [...readFileSync(join(ROOT, 'docs/sql.md'), 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms)]
  const printed = blocks.map(([, kind, text]) => {
    if (kind !== 'sh') return void box.write(/^\W+(\S+)/.exec(text)[1], text)
    const script = `mrpeer() { "$NODE" "$MAIN" "$@"; }\n${text}`
    const env = { NODE: process.execPath, MAIN: join(DIST, 'mrpeer.js'), MRPEER_HOME: box.home }
    return execFileSync('/bin/sh', ['-ec', script], { cwd: box.dir, env, encoding: 'utf8', stdio: 'pipe' })
  })
  const [table, report, pipeline] = printed.filter(Boolean)
  expect(table).toMatch(/^delivered \| +\d+$/m)
  expect(report).toMatch(/map .*scan orders → filter.*aggregate/)
  expect(readdirSync(box.path('report')).sort()).toEqual(['_SUCCESS', 'day=2025-12-30', 'day=2025-12-31'])
  expect(pipeline).toMatch(/\["[A-Z][a-z]+[^"]*","[A-Z][a-z]+/)
})
