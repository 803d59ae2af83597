// Threads and forks of a job's own modules. Unless a test keeps it, the project is deleted before the job runs.

import { rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bundleJob } from '../../jobs/index.ts'
import { isInProject } from '../../jobs/packages/starters.ts'
import { source } from '../jobs/harness.ts'
import { inlineJobs } from '../jobs/inline.ts'
import { ADDER, installed, wordsFiles, writeTree } from './projects.ts'

const { space, driverOf } = inlineJobs()

const IMPORTS = `import { fork } from 'node:child_process'; import { once } from 'node:events'
  import { readFileSync } from 'node:fs'; import path from 'node:path'; import { fileURLToPath } from 'node:url'
  import { isMainThread, parentPort, Worker } from 'node:worker_threads'
  const said = async (started) => (await Promise.all([once(started, 'message'), once(started, 'exit')]))[0][0]`
const saying = (expression) =>
  `const port = require('worker_threads').parentPort, value = ${expression}; port ? port.postMessage(value) : process.send(value)`

async function bundleAt(dir) {
  const bundlePath = join(space.dir(), 'job.js')
  const paths = { apiPath: source('jobs/api/index.ts'), requirePath: source('jobs/packages/require.ts') }
  return { bundlePath, packages: await bundleJob(join(dir, 'job.ts'), { ...paths, bundlePath }) }
}

/** The job emits the value of `expression`. */
async function bundle(files, expression, { top = '', isKept = false } = {}) {
  const job = `${IMPORTS}\n${top}\nexport default { reducers: 0, async map(_, ctx) { ctx.emit(String(${expression})) } }`
  const dir = writeTree(space.dir(), { 'job.ts': job, ...files })
  const { packages, bundlePath } = await bundleAt(dir)
  if (!isKept) rmSync(dir, { recursive: true })
  return { dir, packages, value: async () => (await driverOf(bundlePath, 'a\n').text()).trim() }
}

const run = async (...args) => (await bundle(...args)).value()

test.each([
  "new Worker(new URL('./lib/w.js', import.meta.url))",
  "((url) => new Worker(url))(new URL('lib/w.js', import.meta.url))",
  "new Worker(path.join(__dirname, 'lib', 'w.js'))",
  "new Worker(path.resolve(here, 'lib/w.js'))",
  "new Worker(require.resolve('./lib/w'))",
  "(require.resolve('./lib/w.js'), new Worker(['lib', 'w.js'].reduce((a, b) => a + '/' + b, __dirname)))",
  "fork(__dirname + '/lib/w.js')",
])('%s starts the side bundle', async (start) => {
  const files = { 'lib/w.js': saying("require('./value')"), 'lib/value.js': "module.exports = 'v'" }
  const top = 'const here = path.dirname(fileURLToPath(import.meta.url))'
  expect(await run(files, `await said(${start})`, { top })).toBe('v')
})

test('the job file starts itself', async () => {
  const top =
    "import { sum } from 'mrpeer'; if (!isMainThread && parentPort) parentPort.postMessage(typeof sum)"
  expect(await run({}, 'await said(new Worker(__filename))', { top })).toBe('function')
})

test('a side bundle has its packages, and starts others', async () => {
  const files = {
    ...ADDER,
    ...installed('words', wordsFiles()),
    'lib/outer.ts': `${IMPORTS}; import { word } from 'words'
      parentPort.postMessage(word() + await said(new Worker(new URL('inner.js', import.meta.url))))`,
    'lib/inner.ts': `import { add } from 'adder'; const one: number = 1; ${saying('add(one, 2)')}`,
  }
  const start = "word() + await said(new Worker(require.resolve('./lib/outer.ts')))"
  expect(await run(files, start, { top: "import { word } from 'words'" })).toBe('hellohello3')
})

test("a side bundle knows its place on the submitter's disk, its arguments, and that it was started", async () => {
  const script = `#!/usr/bin/env node\nif (require.main === module) process.send([__dirname, ...process.argv.slice(1)])`
  const { dir, value } = await bundle(
    { 'bin/w.cjs': script },
    "await said(fork(__dirname + '/bin/w.cjs', ['x']))",
  )
  expect(await value()).toBe(`${dir}/bin,${dir}/bin/w.cjs,x`)
})

test('the files that a side bundle imports know their own places, and that they were not started', async () => {
  const files = {
    'w.js': `import { about } from './lib/a.ts'; import b from './lib/b.cjs'; process.send([...about, b])`,
    'lib/a.ts': `${IMPORTS}; const self: string = fileURLToPath(import.meta.url)
      export const about = [self, process.argv[1] === self]`,
    'lib/b.cjs': 'module.exports = __dirname',
  }
  const { dir, value } = await bundle(files, "await said(fork(__dirname + '/w.js'))")
  expect(await value()).toBe(`${dir}/lib/a.ts,false,${dir}/lib`)
})

test.each(["new URL('./inner.js', import.meta.url)", "require.resolve('./inner.js')", '__filename'])(
  'a file that a side bundle imports starts %s',
  async (module) => {
    const files = {
      'w.js': `import { start } from './lib/pool.js'; start().then((text) => process.send(text))`,
      'lib/pool.js': `${IMPORTS}; export const start = () => said(new Worker(${module}))
        if (!isMainThread) parentPort.postMessage('inner')`,
      'lib/inner.js': saying("'inner'"),
    }
    expect(await run(files, "await said(fork(__dirname + '/w.js'))")).toBe('inner')
  },
)

test('a package that is left to Node can import a side bundle', async () => {
  const files = {
    ...installed('pool', { 'index.js': 'exports.load = (file) => import(file)' }),
    'w.ts': 'export default 7',
  }
  const top = "import { load } from 'pool'"
  expect(await run(files, "(await load(require.resolve('./w.ts'))).default", { top })).toBe('7')
})

test('a module names one beside itself, unless the name could mean two', async () => {
  const files = {
    'lib/pool.js': `${IMPORTS}; export const start = () => new Worker(new URL('./w.js', import.meta.url))`,
    'lib/w.js': saying("'beside'"),
  }
  const args = ['await said(start())', { top: "import { start } from './lib/pool.js'" }]
  expect(await run(files, ...args)).toBe('beside')
  await expect(run({ ...files, 'w.js': '' }, ...args)).rejects.toThrow(/pool.js names 'w.js', which could be/)
})

test.each([
  ["new Worker([__dirname, 'w.js'].join('/'))", './w.js'],
  ["new Worker('./w.js')", './w.js'],
])('%s is refused, even where the file is in sight', async (start, name) => {
  await expect(run({ 'w.js': '' }, start, { isKept: true })).rejects.toThrow(
    `write require.resolve("${name}") in place of its path`,
  )
})

test('the project is all that lies under the nearest package.json', async () => {
  const job = `${IMPORTS}; export default { map: () => fork([__dirname, '../w.js'].join('/')) }`
  const dir = writeTree(space.dir(), { 'package.json': {}, 'w.js': '', 'jobs/job.ts': job })
  const { bundlePath } = await bundleAt(join(dir, 'jobs'))
  await expect(driverOf(bundlePath, 'a\n').text()).rejects.toThrow('write require.resolve("../w.js")')
})

test.each(['new Worker', 'fork'])('%s starts a script that lies outside the project', async (start) => {
  const script = join(writeTree(space.dir(), { 'w.cjs': saying("'outside'") }), 'w.cjs')
  expect(await run({}, `await said(${start}(${JSON.stringify(script)}))`, { isKept: true })).toBe('outside')
})

test("a task's temporary script is no part of a project that holds the temporary folder", () => {
  expect(isInProject(join(tmpdir(), 'made/w.js'), join(tmpdir(), 'job.ts'))).toBe(false)
})

test('a side bundle loads nothing from the project either', async () => {
  const files = { 'w.js': "require([__dirname, 'other.js'].join('/'))", 'other.js': '' }
  await expect(run(files, "await said(new Worker(__dirname + '/w.js'))", { isKept: true })).rejects.toThrow(
    'Cannot find module',
  )
})

test('nothing travels for a folder, a file that is no module, or a thread of plain code', async () => {
  const top = `const urls = [new URL('.', import.meta.url), new URL('in', import.meta.url), new URL('.env', import.meta.url), new URL('a.json', import.meta.url)]`
  const files = { 'in/a.js': '', 'in.js': '', '.env': '', 'a.json': {} }
  const code = JSON.stringify(saying(`'${'long'.repeat(100)}'.length`))
  const { packages, value } = await bundle(
    files,
    `await said(new Worker(${code} + '//' + __dirname, { eval: true }))`,
    { top },
  )
  expect([packages, await value()]).toEqual([undefined, '400'])
})

test("a side bundle's files are among those that a watch follows, and that reuse depends on", async () => {
  const { dir, packages } = await bundle({ 'w.js': 'f(1)' }, "require.resolve('./w.js')", { isKept: true })
  expect(packages.sources).toEqual([join(dir, 'w.js')])
  writeTree(dir, { 'w.js': 'f(2)' })
  expect((await bundleAt(dir)).packages.digest).not.toBe(packages.digest)
})

test('a missing file is put down to the folder only where that is out of sight', async () => {
  const read = "readFileSync(__dirname + '/table.csv')"
  await expect(run({}, read)).rejects.toThrow(/ENOENT.*\n {2}This peer cannot see .*--file/)
  await expect(run({}, read, { isKept: true })).rejects.toThrow(/ENOENT.*\n {4}at /)
})
