import { once } from 'node:events'
import { createServer } from 'node:net'
import { afterAll, describe, expect, test } from 'vitest'
import { Refusal } from '../../../jobs/engine/faults.ts'
import { closures } from './support.ts'

const { bundle, plan, travel } = closures()

const server = createServer((socket) => socket.pipe(socket)).listen(0, '127.0.0.1')
await once(server, 'listening')
afterAll(() => server.close())

const files = {
  'node_modules/client/index.js': `const { Socket } = require('net')
    const { EventEmitter, once } = require('events')
    let unit = 'm'
    exports.setUnit = (next) => { unit = next }
    exports.configure = (client) => (client.url = 'b')
    exports.configureIn = ({ client }) => (client.url = 'b')
    async function ask(socket) {
      if (socket.pending) socket.connect(${server.address().port}, '127.0.0.1').unref()
      socket.write('?')
      await once(socket, 'data')
    }
    exports.Pool = class extends EventEmitter {
      size = 0; idle = []
      async query() {
        const socket = this.idle.pop() ?? (this.size++, new Socket())
        await ask(socket)
        return [this.idle.push(socket), this.size]
      }
    }
    exports.Logger = class extends require('stream').PassThrough {
      level = 'info'
      info(text) { this.write(text) }
      setLevel(level) { this.level = level }
    }
    exports.Cache = class {
      pool = new exports.Pool(); head = { next: undefined }; byKey = new Map([['head', this.head]]); seen = new Uint8Array(2)
      async load() { this.head.next = await this.pool.query(); this.byKey.set('rows', this.head.next); this.seen[1] = 7 }
      get() { return [this.byKey.get('rows'), this.byKey.get('head') === this.head, [...this.seen], this.pool.size] }
    }
    exports.shared = new Socket()
    exports.Client = class {
      socket = new Socket(); url = 'a'; calls = 0; headers = { a: 1 }
      constructor(options = {}, hidden) { this.options = options; this.callHidden = () => hidden() }
      get() { this.calls++; return [this.url, { ...this.headers }, this.options.retries] }
      async query() { this.calls++ }
      async ask() { await ask(this.socket); this.isPrepared = true }
      async load() { await 0; this.url = 'loaded'; delete this.headers.a }
      describe() { return [this.url, this.#token, [...this.plugins], this.headers, unit] }
      setUrl(url) { this.url = url; return this }
      setToken(token) { this.#token = token }
      #token; plugins = new Set()
    }
    exports.connect = () => {
      let base = 'a'
      const socket = new Socket()
      return { get: () => [socket, base], describe: () => socket && base, setBase(next) { base = next } }
    }`,
}
const IMPORTS =
  "import { Cache, Client, configure, configureIn, connect, Logger, Pool, setUnit, shared } from 'client'; import { Socket } from 'node:net'; import { EventEmitter } from 'node:events'"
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

test('a query may come between the call that was given the function and the action', async () => {
  const { copy } = await travel(
    "const f = () => c.calls, watch = p.watch(f, 'map'); await c.query(); watch.check(); return f",
    options('const c = new Client()'),
  )
  expect(copy()).toBe(1)
})

describe('what describes a connection stays with it', () => {
  test.each([
    ['const c = new Pool()', 'await Promise.all([1, 2].map(() => c.query()))', 'c.query()', [1, 1]],
    [
      'const c = new Pool(), all = () => [c.query(), c.query()]',
      'await Promise.all(all().slice())',
      'c.size',
      0,
    ],
    ['const c = new Client()', 'await c.ask()', 'c.isPrepared', undefined],
    [
      'const c = new Client()',
      "await c.ask(); c.url = 'b'; setUnit('km')",
      'c.describe()',
      ['b', undefined, [], { a: 1 }, 'km'],
    ],
    ['const c = new Cache()', 'await c.load()', 'c.get()', [[1, 1], true, [0, 7], 0]],
  ])('%s; %s', async (top, use, inStep, expected) => {
    const { copy } = await travel(`${use}; return () => ${inStep}`, options(top))
    expect(await copy()).toEqual(expected)
  })
})

test.each([
  ['const c = new Client()', "c.url = 'b'", 'c.url'],
  ['const c = new Client()', 'c.headers.a++', 'c.headers.a'],
  ['const c = new Client()', "c.setUrl('b')", 'c.url'],
  ["let k = 1; const c = new EventEmitter().on('n', () => k)", 'k = 2', 'k'],
])('a change before the dataset is computed is refused: %s; %s', async (top, change, name) => {
  const path = await bundle(`const watch = p.watch(() => c, 'map'); ${change}; watch.check()`, options(top))
  await expect(plan(path)).rejects.toThrow(
    new RegExp(`The variable ${name} was (set again|changed) after map`),
  )
})

describe('a call that configures one', () => {
  const CLIENT = 'const c = new Client()'

  const CALLS = [
    [CLIENT, "c.setUrl('b')"],
    [CLIENT, "c?.setUrl('b')"],
    [CLIENT, "c.setUrl('a').setUrl('b')"],
    [CLIENT, "c['set' + 'Url']('b')"],
    [CLIENT, "c.setToken('t')"],
    [CLIENT, "['x'].forEach((name) => c.plugins.add(name))"],
    [`${CLIENT}, setUp = (client) => { client.setUrl('b') }`, 'setUp(c)'],
    ["const c = new Client(), o = new (class { #c = c; setUp() { this.#c.setUrl('b') } })()", 'o.setUp()'],
    [CLIENT, "const got = await c.setUrl('b').query()"],
    [CLIENT, 'const url = configure(c)'],
    [CLIENT, 'configureIn({ client: c })'],
    [`${CLIENT}, all = [c]`, "for (let at = 0; at < 1; at++) all[at].setUrl('b')"],
    [`${CLIENT}, get = () => c`, "await get().setUrl('b').query()"],
    [CLIENT, "for (const url of ['a', 'a', 'a', 'b']) c.setUrl(url)"],
  ]

  test.each([
    ...CALLS,
    [CLIENT, 'await c.load()'],
    [CLIENT, "setUnit('km')"],
    ['const c = connect()', "c.setBase('b')"],
  ])('reaches the tasks: %s; %s', async (top, call) => {
    const { original, copy } = await travel(`${call}; return () => c.describe()`, options(top))
    const unchanged = await travel('return () => c.describe()', options(top))
    expect(copy()).toEqual(original())
    expect(copy()).not.toEqual(unchanged.copy())
  })

  test('is refused if it is a stream', async () => {
    await expect(
      travel("log.setLevel('warn'); return () => log", options('const log = new Logger()')),
    ).rejects.toThrow(/variable log .* was changed by the call at .*job\.ts:3/)
  })

  test.each(CALLS)('is refused if it has used a connection: %s; %s', async (top, call) => {
    const refusal = await travel(`${call}; await c.ask(); return () => c`, options(top)).catch(
      (error) => error,
    )
    expect(refusal).toBeInstanceOf(Refusal)
    expect(refusal.message).toMatch(/variable c.* was changed by the call at .*job\.ts:\d.*top level/)
  })

  test.each([
    [`${CLIENT}; c.setUrl('b')`, '', 'c.url'],
    [CLIENT, "c.setUrl('a')", 'c.url'],
    ['const log = new Logger()', "log.info('one')", 'log.level'],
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

describe('one that is made on first use', () => {
  const GET = "let c; function get() { if (!c) { c = new Client(); c.setUrl('made') } return c }"
  const LATER = 'let c; async function get() { if (!c) { c = new Client(); await c.load() } return c }'

  test.each([
    [GET, 'get().describe()', 'get().url', 'made'],
    [LATER, '(await get()).describe()', 'get().then(({ url }) => url)', 'loaded'],
    [
      'let c; const get = () => (c ??= new Pool())',
      'await Promise.all([1, 2].map(() => get().query()))',
      'get().size',
      0,
    ],
    ['let c', 'c ??= new Pool(); await c.query()', '(c ??= new Pool()).query()', [1, 1]],
  ])('may be used on both sides: %s; %s', async (top, use, inStep, expected) => {
    const { copy } = await travel(`${use}; return () => ${inStep}`, options(top))
    expect(await copy()).toEqual(expected)
  })

  test.each([
    [GET, "get().setUrl('b')"],
    [GET, "get().url = 'b'"],
    [GET, 'await get().load()'],
    [GET, "get().setUrl('b'); await get().ask()"],
    [GET, "await get().ask(); get().setUrl('b')"],
    [GET, "const same = get(); await same.ask(); same.setUrl('b')"],
    [LATER, "(await get()).setUrl('b')"],
    [
      "import { createHash } from 'node:crypto'; let c; const get = () => (c ??= createHash('md5'))",
      "get().update('a')",
    ],
  ])('is refused if it has been changed since: %s; %s', async (top, change) => {
    await expect(travel(`${change}; return () => get()`, options(top))).rejects.toThrow(
      /variable c \(.*job\.ts:1\) is made on first use.*where the value is made/,
    )
  })
})

test('a callback that cannot be replaced is refused if its variable has been set', async () => {
  const hidden = options('let k = 1; const c = new Client({}, () => k)')
  expect((await travel('return () => c.callHidden()', hidden)).copy()).toBe(1)
  const refusal = await travel('k = 2; return () => c.callHidden()', hidden).catch((error) => error)
  expect(refusal).toBeInstanceOf(Refusal)
  expect(refusal.message).toMatch(/variable k has been set.*function at .*job\.ts:1 would not see/)
})
