// Each job runs after its project has been deleted, so whatever it uses has travelled.

import { chmodSync, rmSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { bundleJob } from '../../jobs/index.ts'
import { source } from '../jobs/harness.ts'
import { inlineJobs } from '../jobs/inline.ts'
import { ADD_WASM, ADDER, installed, packageAt, wordsFiles, writeTree } from './projects.ts'

const { space, driverOf } = inlineJobs()
const WORDS = installed('words', wordsFiles())
const USE_WORDS = "import { word } from 'words'"

/** The job emits the value of `expression`. `above` lies around the bundle, as other files may on a peer. */
async function bundle(files, top, expression, { job = 'job.ts', prepare = (_dir) => {}, above = {} } = {}) {
  const definition = `{ reducers: 0, async map(_, ctx) { ctx.emit(String(${expression})) } }`
  const ending = job.endsWith('.cjs') ? 'module.exports =' : 'export default'
  const dir = writeTree(space.dir(), { ...files, [job]: `${top}\n${ending} ${definition}` })
  prepare(dir)
  const bundlePath = join(writeTree(space.dir(), above), 'job.js')
  const packages = await bundleJob(join(dir, job), { apiPath: source('jobs/api/index.ts'), bundlePath })
  rmSync(dir, { recursive: true })
  const names = packages?.archives.slice(0, -1).map(({ name }) => name) ?? []
  return { ...packages, names, dir, driver: driverOf(bundlePath, 'a\n') }
}

async function run(...args) {
  const { driver, names } = await bundle(...args)
  return { value: (await driver.text()).trim(), names }
}

describe('a package travels if it can reach its folder', () => {
  const READ = "require('fs').readFileSync"
  test.each([
    `${READ}(__dirname + '/value.txt')`,
    `${READ}(__filename.replace('index.js', 'value.txt'))`,
    `${READ}(module.path + '/value.txt')`,
    `${READ}(require.resolve('./value.txt'))`,
    "['value'].map((name) => require('./lib/' + name))[0]",
    "((load) => load('./lib/value'))(require)",
    "module.require('./lib/value')",
    "eval('require')('./lib/value')",
  ])('%s', async (code) => {
    const files = {
      'index.js': `module.exports = ${code}`,
      'value.txt': 'v',
      'lib/value.js': "module.exports = 'v'",
    }
    expect(await run(installed('a', files), "import a from 'a'", 'a')).toEqual({ value: 'v', names: ['a'] })
  })

  test('or if it cannot be bundled', async () => {
    const code = "with ({ v: 1 }) module.exports = v; if (!module.exports) require('absent')"
    const result = await run(installed('a', { 'index.js': code }), "import a from 'a'", 'a')
    expect(result).toEqual({ value: '1', names: ['a'] })
  })

  test('or if it has an add-on, which a helper may find by the call stack', async () => {
    const files = installed('a', { 'index.js': 'module.exports = new Error().stack', 'build/a.node': '' })
    expect(await run(files, "import a from 'a'", "a.includes('a/index.js')")).toEqual({
      value: 'true',
      names: ['a'],
    })
  })

  test.each([
    "// __dirname\nmodule.exports = 'require(x)'.length",
    'module.exports = ((__dirname, require) => require(__dirname))(10, Number)',
    "if (typeof require === 'function' && require.main !== module) module.exports = { __dirname: 10 }.__dirname",
    "try { require('absent') } catch (error) { module.exports = error.code === 'MODULE_NOT_FOUND' && 10 }",
  ])('and is bundled if it only seems to: %s', async (code) => {
    const files = installed('a', { 'index.js': code, 'unused.js': '__dirname', 'unused.wasm': ADD_WASM })
    expect(await run(files, "import a from 'a'", 'a')).toEqual({ value: '10', names: [] })
  })
})

describe('ES modules', () => {
  test.each([
    ['job.ts', "import name, { add } from 'adder'", 'name + add(2, 3)'],
    ['job.mjs', "import * as all from 'adder'", 'all.default + all.add(2, 3)'],
    ['job.cjs', '', "await import('adder').then((all) => all.default + all.add(2, 3))"],
  ])('one that awaits its WebAssembly, from %s', async (job, top, expression) => {
    expect(await run(ADDER, top, expression, { job })).toEqual({ value: 'adder5', names: ['adder'] })
  })

  test('one is required, and keeps its live bindings', async () => {
    const code = 'export let url; export const init = () => { url = import.meta.url }'
    const files = installed(
      'a',
      { 'index.mjs': code, 'for-bundlers.js': `import './index'; ${code}` },
      { exports: { module: './for-bundlers.js', default: './index.mjs' } },
    )
    const ending = "a.url.endsWith('/a/index.mjs')"
    expect((await run(files, "const a = require('a'); a.init()", ending, { job: 'job.cjs' })).value).toBe(
      'true',
    )
    expect((await run(files, "import * as a from 'a'; a.init()", ending)).value).toBe('true')
  })
})

describe('layouts', () => {
  const USER = { 'index.js': "void __dirname; exports.word = require('words').word" }
  const NEEDS_WORDS = { dependencies: { words: '*' } }
  const BOTH = `${USE_WORDS}; import * as user from '@scope/user'`

  test('npm nests a second version', async () => {
    const files = {
      ...WORDS,
      ...installed('@scope/user', USER, NEEDS_WORDS),
      ...installed('@scope/user/node_modules/words', wordsFiles('nested')),
      ...installed('unused', wordsFiles()),
    }
    expect(await run(files, BOTH, '[word(), user.word()]')).toEqual({
      value: 'hello,nested',
      names: ['@scope/user', 'words', 'words'],
    })
  })

  test('pnpm links packages from its store', async () => {
    const files = {
      ...installed('.pnpm/words@1/node_modules/words', wordsFiles('one')),
      ...installed('.pnpm/words@2/node_modules/words', wordsFiles('two')),
      ...installed('.pnpm/user@1/node_modules/@scope/user', USER, NEEDS_WORDS),
      'node_modules/.pnpm/user@1/node_modules/words': { link: '../../words@2/node_modules/words' },
      'node_modules/words': { link: '.pnpm/words@1/node_modules/words' },
      'node_modules/@scope/user': { link: '../.pnpm/user@1/node_modules/@scope/user' },
    }
    expect((await run(files, BOTH, '[word(), user.word()]')).value).toBe('one,two')
  })

  test("a workspace's package leaves its hidden files behind, and its TypeScript is bundled", async () => {
    const files = {
      'package.json': { name: 'root' },
      ...WORDS,
      ...packageAt(
        'packages/user',
        {
          'index.ts': "export { word } from 'words'; export { list } from './list.js'",
          'list.js': "exports.list = () => require('fs').readdirSync(__dirname)",
          '.env': 'SECRET=1',
        },
        { main: 'index.ts', ...NEEDS_WORDS },
      ),
      'node_modules/user': { link: '../packages/user' },
    }
    const top = "import { word, list } from 'user'"
    const { value } = await run(files, top, '[word(), list()]', { job: 'apps/jobs/job.ts' })
    expect(value).toBe('hello,index.ts,list.js,package.json')
  })

  test('a dependency that is imported and not declared travels too', async () => {
    const files = {
      ...installed('user', USER),
      ...installed('words', { 'index.js': 'exports.word = () => 1' }),
    }
    expect(await run(files, "import { word } from 'user'", 'word()')).toEqual({
      value: '1',
      names: ['user', 'words'],
    })
  })

  test('the job and a package that travels share one load of a third', async () => {
    const files = {
      ...installed('shared', { 'index.js': 'module.exports = class {}' }),
      ...installed('a', { 'index.js': "void __dirname; module.exports = new (require('shared'))()" }),
    }
    const top = "import a from 'a'; import Shared from 'shared'"
    expect((await run(files, top, 'a instanceof Shared')).value).toBe('true')
  })

  test('links and programs in a package work, and broken links and circles are left out', async () => {
    const files = {
      'outside/far.txt': 'far',
      'outside/again': { link: '.' },
      ...installed('a', {
        'index.js': `const read = (name) => require('fs').readFileSync(__dirname + name)
          module.exports = [read('/near'), read('/out/far.txt'), require('child_process').execSync(__dirname + '/tool')]`,
        'lib/near.txt': 'near',
        near: { link: 'lib/near.txt' },
        out: { link: '../../outside' },
        project: { link: '../..' },
        broken: { link: 'absent' },
        tool: '#!/bin/sh\nprintf ran',
      }),
    }
    const prepare = (dir) => chmodSync(join(dir, 'node_modules/a/tool'), 0o755)
    expect((await run(files, "import a from 'a'", 'a', { prepare })).value).toBe('near,far,ran')
  })
})

describe("the job's own code", () => {
  const MAKE = "import { createRequire } from 'node:module'; const load = createRequire(import.meta.url)"
  const PLAIN = installed('plain', { 'en.js': "module.exports = 'en'", 'add.wasm': ADD_WASM })

  test('takes along a package that it names for createRequire or require.resolve', async () => {
    expect((await run(WORDS, MAKE, "load('words').word()")).value).toBe('hello')
    const top = "import { statSync } from 'node:fs'; const path = require.resolve('plain/add.wasm')"
    const { value } = await run(PLAIN, top, "[statSync(path).size, require(['plain', 'en'].join('/'))]")
    expect(value).toBe(`${ADD_WASM.length},en`)
  })

  test.each([
    "load(['plain', 'en'].join('/'))",
    "require(['plain', 'en'].join('/'))",
    "await import(['plain', 'en'].join('/'))",
    "load(import.meta.dirname + '/node_modules/plain/en.js')",
  ])("never reaches the project's folder: %s", async (expression) => {
    const { driver, dir } = await bundle(PLAIN, MAKE, expression, { above: PLAIN })
    writeTree(dir, PLAIN)
    await expect(driver.text()).rejects.toThrow(/Cannot find module '.*plain\/en.*require\.resolve/)
  })

  test('is searched for such names whatever syntax its tsconfig.json allows', async () => {
    const files = { ...WORDS, 'tsconfig.json': { compilerOptions: { experimentalDecorators: true } } }
    const top = `${MAKE}; const mark = () => {}; class Marked { method(@mark _: string) {} }`
    expect((await run(files, top, "load('words').word()")).value).toBe('hello')
  })

  test('may require a side file', async () => {
    const { driver } = await bundle({}, '', "require(ctx.sideFile('side.cjs'))")
    driver.sideFiles = [['side.cjs', space.write('side.cjs', "module.exports = 'side'")]]
    expect(await driver.text()).toBe('side\n')
  })

  test.each([
    [
      "require('./own.node')",
      /job\.ts:1:9: .*own\.node is a native add-on, which can travel only in a package/,
    ],
    ["import './own.wasm'", /job\.ts:1:8: .*own\.wasm is WebAssembly.*--file/],
  ])('is told the way out of %s', async (top, message) => {
    await expect(bundle({ 'own.node': '', 'own.wasm': ADD_WASM }, top, '1')).rejects.toThrow(message)
  })
})

test('a package finds nothing in the folders above the tree, nor does an ES module', async () => {
  const code = `const name = ['@near', 'by'].join('/'), codeOf = (error) => error.code
    const attempt = async () => require(name)
    module.exports = () => Promise.all([attempt().catch(codeOf), import(name + '/index.js').catch(codeOf)])`
  const above = installed('@near/by', { 'index.js': "module.exports = 'found'" })
  const { value } = await run(installed('a', { 'index.js': code }), "import a from 'a'", 'await a()', {
    above,
  })
  expect(value).toBe('MODULE_NOT_FOUND,ERR_MODULE_NOT_FOUND')
})

test('the digest follows the files, and not the folder that they are in', async () => {
  const digestOf = async (word) =>
    (await bundle(installed('words', wordsFiles(word)), USE_WORDS, 'word()')).digest
  const [first, same, other] = await Promise.all(['a', 'a', 'b'].map(digestOf))
  expect(same).toBe(first)
  expect(other).not.toBe(first)
})

test('packages past the limit are refused before they are read', async () => {
  const prepare = (dir) => truncateSync(join(dir, 'node_modules/words/data/word.txt'), 2 ** 31)
  await expect(bundle(WORDS, USE_WORDS, 'word()', { prepare })).rejects.toMatchObject({
    code: 'USAGE',
    message: expect.stringContaining('have 2049 MiB, and the limit is 2048. The largest: words (2049)'),
  })
})
