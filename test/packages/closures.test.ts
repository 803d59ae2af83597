// A pipeline's functions, with packages that Node loads and that the closure analysis cannot see into.

import { cpSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { closures } from '../jobs/closures/support.ts'
import { ADDER, installed } from './projects.ts'

const { space, bundle, plan, receive } = closures()

const PACKAGES = {
  ...ADDER,
  ...installed('hidden', {
    'index.js': `let locale = 'en'
      exports.dir = __dirname
      exports.options = { level: 1 }
      exports.setLocale = (next) => (locale = next)
      exports.locale = () => locale
      exports.Counter = class { #n = 0; next() { return ++this.#n } async skip() { this.#n++ } }
      exports.bump = (counter) => counter.next()
      exports.open = async () => {
        const rows = []
        return { Database: class { prepare() { return { run: (row) => rows.push(row) } } all() { return rows } } }
      }
      exports.instantiate = () => {
        const heap = new Uint8Array(4)
        return { heap, first: () => heap[0] }
      }`,
    'hidden.wasm': '',
  }),
  ...installed(
    'plug-in',
    { 'index.js': "exports.dir = __dirname; exports.install = () => require('hidden').setLocale('fr')" },
    { dependencies: { hidden: '*' } },
  ),
  ...installed('wrapper', {
    'index.js': `const hidden = require('hidden')
      exports.translate = () => hidden.setLocale('fr')
      exports.keep = (value) => () => value`,
  }),
  ...installed('logger', {
    'index.js': `const channel = require('diagnostics_channel').channel('log'), kept = []
      exports.info = (text) => channel.publish(text)
      exports.keep = (value) => kept.push(value)
      exports.first = () => kept[0]`,
  }),
  // As moment does, it loads a locale by name, which in turn requires the library.
  ...installed('dates', {
    'index.js': `#!/usr/bin/env node
      'use strict'
      const words = { en: 'May' }
      let locale = 'en'
      exports.define = (name, word) => { words[name] = word }
      exports.setLocale = (next) => {
        const loaders = { require }
        if (!words[next]) loaders.require('./locale/' + next)
        return (locale = next)
      }
      exports.Month = class { #day; constructor(day) { this.#day = day } text() { return this.#day + words[locale] } }
      exports.zone = () => require('fs').readFileSync(__dirname + '/zone.txt', 'utf8')
      exports.isStrict = (function () { return this === undefined })()`,
    'locale/fr.js': "require('..').define('fr', 'mai')",
    'zone.txt': 'UTC',
  }),
  ...installed('evals', { 'index.js': "module.exports = eval('__filename')" }),
}
const files = Object.fromEntries(
  Object.entries(PACKAGES).map(([path, file]) => [
    path,
    path.endsWith('.json') ? JSON.stringify(file) : file,
  ]),
)
const IMPORTS = "import hidden, { Counter, locale, setLocale } from 'hidden'; import { add } from 'adder'"

/** The task has its bundle and packages in another folder than the planner, as it would on another peer. */
async function inTask(top, body) {
  const path = await bundle(body, { files, top: `${IMPORTS}; ${top}` })
  const { encoder, root } = await plan(path)
  const dir = space.dir()
  cpSync(dirname(path), dir, { recursive: true, verbatimSymlinks: true })
  return { dir, result: await (await receive(join(dir, 'bundle.js'), encoder.encode(root)))() }
}

test.each([
  ['', 'const k = 3; return () => add(k, 4)', 7],
  ['', "return async () => (await import('adder')).add(1, 1)", 2],
  ['const counter = new Counter(); counter.next()', 'return () => counter.next()', 2],
  ["setLocale('fr')", 'return () => locale()', 'fr'],
  ['', 'hidden.options.level = 2; return () => hidden.options.level', 2],
  ['const m = hidden.instantiate()', 'return () => { m.heap[0] = 9; return m.first() }', 9],
  ['const o = { m: hidden.instantiate(), k: 1 }', 'o.k = 2; return () => o.m.first() + o.k', 2],
  ['', "setLocale('fr'); return () => add(1, 1)", 2],
  ['const counter = new Counter()', 'const k = counter.next(); return () => k', 1],
  [
    "import { info } from 'logger'; const open = () => (info('opening'), new Counter()), counter = open()",
    "info('planning'); return () => (info('working'), counter.next())",
    1,
  ],
  ['const counter = new Counter()', 'const k = add(1, 2); return () => k + counter.next()', 4],
  [
    'const ctx = { counter: new Counter(), by: [2] }',
    'const k = ctx.by.at(0); return () => k * ctx.counter.next()',
    2,
  ],
  [
    'const ctx = { counter: new Counter(), by: [2] }',
    'const { by } = ctx; return () => by[0] * ctx.counter.next()',
    2,
  ],
  ['const counter = new Counter(), next = () => counter.next()', 'const all = [next]; return all[0]', 1],
  [
    'const service = new (class { counter = new Counter(); k = 2; twice() { return this.k * 2 } })()',
    'const k = service.twice(); return () => k + service.counter.next()',
    5,
  ],
  [
    "import path from 'node:path'; import { existsSync } from 'node:fs'; const counter = new Counter(path.sep, existsSync)",
    "const k = path.join('a', String(existsSync('/'))); return () => path.join(k, String(counter.next()))",
    'a/true/1',
  ],
])('%s; %s', async (top, body, expected) => {
  expect((await inTask(top, body)).result).toEqual(expected)
})

test("the path of a package's file is the task's own", async () => {
  const { dir, result } = await inTask('', "const path = hidden.dir + '/index.js'; return () => path")
  expect(result).toContain(join(dir, 'bundle.js.packages'))
})

const DATABASE = 'const SQL = await hidden.open(), db = new SQL.Database()'
const COUNTER = 'const counter = new Counter()'

test.each([
  ['', "setLocale('fr')", 'locale()', 'setLocale'],
  ['', "const now = hidden.setLocale('fr')", 'locale()', 'hidden'],
  ['', "void ['fr'].map(setLocale)", 'locale()', 'setLocale'],
  ['', "(await import('hidden')).setLocale('fr')", 'locale()', ''],
  [COUNTER, 'await counter.skip()', 'counter.next()', 'counter'],
  [COUNTER, 'const n = hidden.bump(counter)', 'counter.next()', ''],
  [COUNTER, 'const held = { counter }; held.counter.next()', 'counter.next()', 'counter'],
  [`${COUNTER}, next = () => counter.next()`, 'const n = next()', 'next()', 'counter'],
  [DATABASE, 'const n = db.prepare().run(1)', 'db.all()', 'db'],
  [`${DATABASE}, insert = db.prepare()`, 'const n = insert.run(1)', 'db.all()', 'insert'],
  [DATABASE, 'const n = new SQL.Database().prepare().run(1)', 'db.all()', 'SQL'],
  [
    'const ctx = { counter: new Counter() }',
    "const n = ctx['count' + 'er'].next()",
    'ctx.counter.next()',
    'ctx.counter',
  ],
  [
    'const ctx = { counter: new Counter() }',
    'const { counter } = ctx; counter.next()',
    'ctx.counter.next()',
    'ctx.counter',
  ],
  ["const all = new Map([['a', new Counter()]])", "all.get('a').next()", "all.get('a').next()", 'all'],
  [
    'const o = new (class { #c = new Counter(); next() { return this.#c.next() } })()',
    'o.next()',
    'o.next()',
    'this',
  ],
  ['const next = ((c) => () => c.next())(new Counter())', 'next()', 'next()', 'c'],
  [
    'const ready = Promise.resolve(new Counter())',
    '(await ready).next()',
    'ready.then((c) => c.next())',
    'ready',
  ],
  ['globalThis.tally = new Counter()', 'tally.next()', 'globalThis.tally.next()', 'tally'],
  ["import { translate } from 'wrapper'", 'translate()', 'locale()', 'translate'],
  ["import { keep } from 'wrapper'; const get = keep(new Counter())", 'get().next()', 'get().next()', 'get'],
  ["import { first, keep } from 'logger'; keep(new Counter())", 'first().next()', 'first().next()', 'first'],
  ["import { install } from 'plug-in'", 'install()', 'locale()', 'install'],
  [
    "import { createRequire } from 'node:module'",
    "createRequire(import.meta.url)('hidden').setLocale('fr')",
    'locale()',
    'createRequire',
  ],
  [
    "import { createHash } from 'node:crypto'; const hash = createHash('md5')",
    "hash.update('a')",
    "hash.digest('hex')",
    'hash',
  ],
  [
    'const memory = new WebAssembly.Memory({ initial: 1 }), view = new Uint8Array(memory.buffer)',
    'view[0] = 7',
    'new Uint8Array(memory.buffer)[0]',
    'view',
  ],
  ['const ids = (function* () { yield 1; yield 2 })()', 'const first = ids.next()', 'ids.next()', 'ids'],
])('a use of hidden state on both sides is refused: %s; %s', async (top, use, inStep, name) => {
  await expect(inTask(top, `;${use}\nreturn () => ${inStep}`)).rejects.toThrow(
    new RegExp(
      `uses ${name || '.*'} at .*job\\.ts:[13], and the function at .*job\\.ts:[14] .*top level.*p\\.once`,
    ),
  )
})

test.each([
  ['', "dates.setLocale('fr'); return () => new dates.Month(1).text()", '1mai'],
  ['', "const now = dates.setLocale('fr'); return () => now + new dates.Month(1).text()", 'fr1mai'],
  ["dates.setLocale('fr')", 'const month = new dates.Month(2); return () => month.text()', '2mai'],
  ['', "return () => [dates.setLocale('fr'), dates.zone(), dates.isStrict]", ['fr', 'UTC', true]],
  ["import file from 'evals'", "return () => file.endsWith('evals/index.js')", true],
])('plain JavaScript that travels is seen into: %s; %s', async (top, body, expected) => {
  expect((await inTask(`import dates from 'dates'; ${top}`, body)).result).toEqual(expected)
})

test('an instance that the function has made is refused', async () => {
  await expect(inTask('', 'const counter = new Counter(); return () => counter.next()')).rejects.toThrow(
    /variable counter .* cannot be sent to the tasks; make it at the top level/,
  )
})
