import { describe, expect, test } from 'vitest'
import { Refusal } from '../../../jobs/engine/faults.ts'
import { closures } from './support.ts'

const { bundle, plan, travel } = closures()

const files = {
  'node_modules/client/index.js': `const { Socket } = require('net')
    exports.shared = new Socket()
    exports.Client = class {
      socket = new Socket(); url = 'a'; calls = 0; headers = { a: 1 }
      constructor(options = {}, hidden) { this.options = options; this.callHidden = () => hidden() }
      get() { this.calls++; return [this.url, { ...this.headers }, this.options.retries] }
      async query() { this.calls++ }
      setUrl(url) { this.url = url; return this }
      setToken(token) { this.#token = token }
      #token; plugins = new Set()
    }
    exports.connect = () => {
      let base = 'a'
      const socket = new Socket()
      return { get: () => [socket, base], setBase(next) { base = next } }
    }`,
}
const IMPORTS =
  "import { Client, connect, shared } from 'client'; import { Socket } from 'node:net'; import { EventEmitter } from 'node:events'"
const options = (top) => ({ files, top: `${IMPORTS}; ${top}` })

describe("a value that is made anew has what the job's code gave it", () => {
  test.each([
    ['const c = new Client()', "c.url = 'b'; return () => c.get()"],
    [
      'const c = new Client()',
      "c.headers['b' + 1] = 2; c.headers.b1++; delete c.headers.a; return () => c.get()",
    ],
    ['const c = new Client()', "const same = Object.assign(c, { url: 'b' }); return () => same.get()"],
    [
      'const c = new Client()',
      ";({ u: c.url, h: c.headers } = { u: 'b', h: { z: 1 } }); return () => c.get()",
    ],
    ['const o = {}, c = new Client(o)', 'o.retries = 3; return () => c.get()'],
    [
      'const m = new Map(), c = new Client({ m })',
      'm.set(1, 2); return () => [c.options.m.get(1), c.options.m === m]',
    ],
    [
      "const add = (o) => { o.v++ }, bus = new EventEmitter().on('n', add)",
      "bus.on('n', add).once('n', (o) => { o.v *= 10 }); return () => [{ v: 0 }, { v: 0 }].map((o) => bus.emit('n', o) && o.v)",
    ],
    ['', 'shared.tag = 5; return () => shared.tag'],
    ['const bus = new EventEmitter()', 'bus.threshold = 5; return () => bus.threshold'],
    [
      "import pino from 'pino'; const log = pino()",
      "log.level = 'warn'; return () => [log.level, log.isLevelEnabled('info')]",
    ],
    [
      "let k = 1, total = 0; const bus = new EventEmitter().on('n', (n) => { total += n * k })",
      "k = 3; return () => [bus.emit('n', 2), total]",
    ],
    [
      'let k = 1; class Line extends Socket { #t = 1; set(t) { this.#t = t } get() { return this.#t * k } }; const line = new Line()',
      'k = 2; line.set(5); return () => line.get()',
    ],
  ])('%s; %s', async (top, body) => {
    const { original, copy } = await travel(body, options(top))
    expect(copy()).toEqual(original())
  })
})

test('one that was only used is neither refused nor changed', async () => {
  const { copy } = await travel(
    "const f = () => c.calls, watch = p.watch(f, 'map'); const got = c.get(); c.query(); watch.check(); return f",
    options('const c = new Client()'),
  )
  expect(copy()).toBe(0)
})

test.each([
  ['const c = new Client()', "c.url = 'b'", 'c.url'],
  ['const c = new Client()', 'c.headers.a++', 'c.headers.a'],
  ["let k = 1; const c = new EventEmitter().on('n', () => k)", 'k = 2', 'k'],
])('a change before the dataset is computed is refused: %s; %s', async (top, change, name) => {
  const path = await bundle(`const watch = p.watch(() => c, 'map'); ${change}; watch.check()`, options(top))
  await expect(plan(path)).rejects.toThrow(`The variable ${name} was set again after map`)
})

describe('a call that configures one', () => {
  const CLIENT = 'const c = new Client()'

  test.each([
    [CLIENT, "c.setUrl('b')"],
    [CLIENT, "c?.setUrl('b')"],
    [CLIENT, "c.setUrl('a').setUrl('b')"],
    [CLIENT, "c['set' + 'Url']('b')"],
    [CLIENT, "c.setToken('t')"],
    [CLIENT, "['x'].forEach((name) => c.plugins.add(name))"],
    [`${CLIENT}, setUp = (client) => { client.setUrl('b') }`, 'setUp(c)'],
    ["const c = new (class { client = new Client(); setUp() { this.client.setUrl('b') } })()", 'c.setUp()'],
    ['const c = connect()', "c.setBase('b')"],
  ])('is refused: %s; %s', async (top, call) => {
    const refusal = await travel(`${call}; return () => c`, options(top)).catch((error) => error)
    expect(refusal).toBeInstanceOf(Refusal)
    expect(refusal.message).toMatch(/variable c.* was changed by the call at .*job\.ts:\d.*top level/)
  })

  test.each([
    [`${CLIENT}; c.setUrl('b')`, '', 'c.url'],
    [CLIENT, "c.setUrl('a')", 'c.url'],
    [CLIENT, '', "c.setUrl('b').url"],
    [`${CLIENT}, other = new Client()`, "other.setUrl('b')", 'c.url'],
    [
      "import pino from 'pino'; const log = pino(pino.destination({ dest: '/dev/null', sync: false }))",
      "log.info('one'); log.info({ n: 2 }, 'two')",
      'log.level',
    ],
  ])('is told from one that no task would miss: %s; %s; %s', async (top, call, result) => {
    const { original, copy } = await travel(`${call}; return () => ${result}`, options(top))
    expect(copy()).toEqual(original())
  })
})

test('a callback that cannot be replaced is refused if its variable has been set', async () => {
  const hidden = options('let k = 1; const c = new Client({}, () => k)')
  expect((await travel('return () => c.callHidden()', hidden)).copy()).toBe(1)
  const refusal = await travel('k = 2; return () => c.callHidden()', hidden).catch((error) => error)
  expect(refusal).toBeInstanceOf(Refusal)
  expect(refusal.message).toMatch(/variable k has been set.*function at .*job\.ts:1 would not see/)
})
