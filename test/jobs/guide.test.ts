// Runs the examples in docs/writing-jobs.md.

import { spawnSync } from 'node:child_process'
import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { source } from './harness.ts'
import { inlineJobs } from './inline.ts'

const { space, driverOf } = inlineJobs()
const guide = readFileSync(source('docs/writing-jobs.md'), 'utf8')
const blocks = (kind) =>
  [...guide.matchAll(new RegExp(`^\`\`\`${kind}\\n(.*?)^\`\`\``, 'gms'))].map((match) => match[1])
const jobs = blocks('ts')

test.each(jobs.map((job, index) => [index, job]))('example %d gives the output shown', async (index, job) => {
  const bundle = await space.bundle(space.write('job.ts', job))
  expect(await driverOf(bundle, blocks('text input')[index]).text()).toBe(blocks('text output')[index])
})

test('the examples and types.ts pass the type checker', () => {
  const dir = space.dir()
  const files = [
    source('test/jobs/types.ts'),
    ...jobs.map((job, index) => space.write(`${index}.mts`, job, dir)),
  ]
  const compilerOptions = { typeRoots: [source('node_modules/@types')] }
  space.write(
    'tsconfig.json',
    JSON.stringify({ extends: source('tsconfig.json'), compilerOptions, include: files }),
    dir,
  )
  const { stdout, status } = spawnSync(source('node_modules/.bin/tsc'), ['-p', dir], { encoding: 'utf8' })
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 })
})

test.each([0, 1])('unit test %d passes', async (index) => {
  const dir = space.dir()
  space.write('wordcount.ts', jobs[0], dir)
  // DuckDB carries a binary, so it is installed and not bundled.
  symlinkSync(source('node_modules'), join(dir, 'node_modules'))
  const alias = { mrpeer: source('jobs/api/index.ts'), 'mrpeer/testing': source('jobs/testing.ts') }
  const outfile = join(dir, 'test.mjs')
  const stdin = { contents: blocks('js')[index], resolveDir: dir }
  await build({
    stdin,
    alias,
    bundle: true,
    format: 'esm',
    platform: 'node',
    outfile,
    external: ['@duckdb/node-api'],
  })
  expect(spawnSync(process.execPath, [outfile], { encoding: 'utf8' })).toMatchObject({
    stderr: '',
    status: 0,
  })
})
