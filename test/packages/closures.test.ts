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
      exports.instantiate = () => {
        const heap = new Uint8Array(4)
        return { heap, first: () => heap[0] }
      }`,
    'hidden.wasm': '',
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
  ['', 'const k = add(1, 2); return () => add(k, 4)', 7],
  ['', "return async () => (await import('adder')).add(1, 1)", 2],
  ['const counter = new Counter(); counter.next()', 'return () => counter.next()', 2],
  ["setLocale('fr')", 'return () => locale()', 'fr'],
  ['', 'hidden.options.level = 2; return () => hidden.options.level', 2],
  ['const m = hidden.instantiate()', 'return () => { m.heap[0] = 9; return m.first() }', 9],
  ['const o = { m: hidden.instantiate(), k: 1 }', 'o.k = 2; return () => o.m.first() + o.k', 2],
  ['', "setLocale('fr'); return () => add(1, 1)", 2],
  [
    '',
    "void setLocale('fr'); const all = [1].map(() => locale()); return () => [all, locale()]",
    [['fr'], 'en'],
  ],
])('%s; %s', async (top, body, expected) => {
  expect((await inTask(top, body)).result).toEqual(expected)
})

test("the path of a package's file is the task's own", async () => {
  const { dir, result } = await inTask('', "const path = hidden.dir + '/index.js'; return () => path")
  expect(result).toContain(join(dir, 'bundle.js.packages'))
})

test.each(["setLocale('fr')", "hidden.setLocale('fr')", "const set = setLocale; set('fr')"])(
  'a call for its effect is refused: %s',
  async (call) => {
    await expect(inTask('', `${call}; return () => locale()`)).rejects.toThrow(
      /The call at .*job\.ts:3 may have changed a package.*top level/,
    )
  },
)

test.each(['counter.next()', 'await counter.skip()'])('so is one to a top-level object: %s', async (call) => {
  const top = 'const counter = new Counter()'
  await expect(inTask(top, `${call}; return () => counter.next()`)).rejects.toThrow(
    /The call at .*job\.ts:3 may have changed a package/,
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
