// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are programs.

import { afterEach, describe, expect, test } from 'vitest'
import { Refusal } from '../../../jobs/engine/faults.ts'
import { closures } from './support.ts'

const { bundle, plan, receive, travel } = closures()

function forgetGlobals() {
  delete globalThis.stamp
  delete process.env.MRPEER_TEST_STAMP
}
afterEach(forgetGlobals)

describe('functions that differ only in their state', () => {
  test.each([
    ['a variable', "['a', 'b', 'c'].map((id) => () => id.toUpperCase())", ['A', 'B', 'C']],
    ['this', '[10, 50, 90].map((t) => ({ t, f() { return () => this.t } }).f())', [10, 50, 90]],
    ['a template', "['a', 'b'].map((who) => () => `name='${who}'`)", ["name='a'", "name='b'"]],
    [
      "a package's closure",
      "['*.a', '*.b'].map((glob) => picomatch(glob)).map((is) => () => is('x.b'))",
      [false, true],
    ],
    ['a private field', '[1, 2].map((n) => new (class { #n = n; f = () => this.#n })().f)', [1, 2]],
  ])('%s', async (_, functions, answers) => {
    const path = await bundle(`return ${functions}`, { top: "import picomatch from 'picomatch'" })
    const encodeAll = async () => {
      const { encoder, root } = await plan(path)
      return root.map((each) => encoder.encode(each))
    }
    const all = await encodeAll()
    expect(await encodeAll()).toEqual(all)
    expect(await Promise.all(all.map(async (encoded) => (await receive(path, encoded))()))).toEqual(answers)
  })
})

describe('all tasks have one stamp', () => {
  const files = {
    'stamp.cjs':
      'exports.t = Math.random(); let u = Math.random(); exports.u = () => u; exports.set = (v) => { u = v }',
    'late.ts': 'export const t = Math.random()',
    'node_modules/keeper/index.js': 'let kept; exports.keep = (o) => { kept = o }; exports.kept = () => kept',
  }
  test.each([
    ['a template', '', "const t = Math.random(); return () => `run='${t}'`"],
    ['this', '', 'return { t: Math.random(), f() { return () => this.t } }.f()'],
    [
      'a private field',
      'class A { #t = Math.random(); t() { return this.#t } }; const a = new A()',
      'return () => a.t()',
    ],
    [
      'a static field',
      'class A { static #t = Math.random(); static u = Math.random(); static t() { return A.#t } }',
      'return () => [A.t(), A.u]',
    ],
    ['a global', '', 'globalThis.stamp = Math.random(); return () => stamp'],
    [
      'a global of the top level',
      'globalThis.stamp = { t: Math.random() }',
      'const g = globalThis; return () => g.stamp.t',
    ],
    [
      'the environment',
      '',
      'process.env.MRPEER_TEST_STAMP = Math.random(); return () => process.env.MRPEER_TEST_STAMP',
    ],
    ['a top-level const', 'const t = Math.random(); function get() { return t }', 'return () => get()'],
    ['a top-level let', 'let t = 0; const get = () => t', 't = Math.random(); return get'],
    ['a CommonJS module', "import s from './stamp.cjs'", 's.set(Math.random()); return () => [s.t, s.u()]'],
    ['a module that is loaded late', '', "const late = await import('./late.ts'); return () => late.t"],
    [
      'what a package keeps',
      "import { keep, kept } from 'keeper'; const o = { t: Math.random() }; keep(o)",
      'return () => [o.t, kept() === o]',
    ],
    [
      'an object beside a connection',
      "import { Socket } from 'node:net'; const o = { t: Math.random(), s: new Socket() }",
      'return () => [{ ...o }.t, o.s.connecting]',
    ],
  ])('in %s', async (_, top, body) => {
    const path = await bundle(body, { top, files })
    const { encoder, root } = await plan(path)
    const [encoded, stamp] = [encoder.encode(root), root()]
    forgetGlobals()
    expect((await receive(path, encoded))()).toEqual(stamp)
  })

  test('in a job that lies under node_modules', async () => {
    const { original, copy } = await travel('return () => [t, u]', {
      name: 'node_modules/@my/jobs/src/job.ts',
      top: "import { u } from '../u.ts'; const t = Math.random()",
      files: { 'node_modules/@my/jobs/u.ts': 'export const u = Math.random()' },
    })
    expect(copy()).toEqual(original())
  })
})

describe('packages', () => {
  test.each([
    [
      "import _ from 'lodash'",
      'let n = 0; const f = _.memoize((x) => x + n++); f(1); return () => [f(1), f(2), n]',
    ],
    [
      "import _ from 'lodash'",
      'const f = _.partial((a, b) => a - b, _, 1), g = _.curry((a, b) => a + b)(2), c = _([3, 1]).sortBy(); return () => [f(5), g(1), c.value()]',
    ],
    [
      "import _ from 'lodash'",
      "_.mixin({ twice: (x) => 2 * x }); _.templateSettings.interpolate = /{(.+?)}/g; return () => [_.twice(2), _.template('{a}')({ a: 1 })]",
    ],
    [
      "import { LRUCache } from 'lru-cache'",
      "const c = new LRUCache({ max: 2 }); c.set('a', 1).set('b', 2); return () => [c.get('a'), c.set('c', 3).has('b'), c instanceof LRUCache]",
    ],
    [
      "import { LRUCache } from 'lru-cache'; const c = new LRUCache({ max: 2 })",
      "c.set('a', 1); return () => c.get('a')",
    ],
    [
      "import { Command } from 'commander'",
      "const c = new Command().option('-n <n>'); return () => c.parse(['-n', '1'], { from: 'user' }).opts()",
    ],
    ['', "const { default: picomatch } = await import('picomatch'); return () => picomatch('*.a')('b.a')"],
    [
      "import * as path from 'node:path'; import { promises } from 'node:fs'",
      "const { join } = path, { stat } = promises; return async () => [join('a', path.sep), (await stat('/')).isDirectory()]",
    ],
  ])('%s: %s', async (top, body) => {
    const { original, copy } = await travel(body, { top })
    expect(await copy()).toEqual(await original())
  })

  const commonJs = `let k = 1; const born = Math.random(), options = { add: 0 }, plugins = new Map()
    exports.configure = (v) => { k = v; options.add = v; plugins.set('p', (x) => x + v) }
    exports.born = () => born; exports.scaler = () => (x) => x * k
    exports.apply = (x) => [x * k, options.add, plugins.get('p')?.(x)]`
  const esModule = commonJs
    .replaceAll('exports.', 'export const ')
    .replace('const born =', 'const at =')
    .replace('=> born', '=> at')
  describe.each([
    ['CommonJS', commonJs],
    ['an ES module', esModule],
  ])('in %s', (_, text) => {
    const options = {
      top: "import { apply, born, configure, scaler } from 'pkg'",
      files: { 'node_modules/pkg/index.js': text },
    }

    test('go by reference', async () => {
      const { path, encoded, original, copy } = await travel('return () => born()', options)
      expect(copy()).not.toBe(original())
      const again = await plan(path)
      expect(again.encoder.encode(again.root)).toEqual(encoded)
    })

    test('have the state that the function gave them', async () => {
      const { copy } = await travel(
        'configure(3); const f = scaler(); return () => [apply(2), f(2), configure(5), f(2)]',
        options,
      )
      expect(copy()).toEqual([[6, 3, 5], 6, undefined, 10])
    })

    test('are watched', async () => {
      const path = await bundle(
        "const watch = p.watch(() => apply(1), 'map'); configure(2); watch.check()",
        options,
      )
      await expect(plan(path)).rejects.toThrow(/was set again after map.*a package's state/)
    })
  })

  test('never share a stock of random bytes', async () => {
    const ids = "let stock, at = 0; exports.id = () => (stock ??= require('crypto').randomBytes(99))[at++]"
    const options = { top: "import { id } from 'ids'", files: { 'node_modules/ids/index.js': ids } }
    await expect(travel('id(); return () => id()', options)).rejects.toThrow(
      /stock.* \(.*job\.ts:1\).*may be random/,
    )
    expect((await travel('return () => id()', options)).copy()).toBeTypeOf('number')
  })
})

describe('a top-level value that cannot be encoded is made anew', () => {
  const wasm = 'new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0, 5, 3, 1, 0, 1, 7, 5, 1, 1, 109, 2, 0])'
  test.each([
    [
      "import { createHash } from 'node:crypto'; const h = createHash('md5')",
      'return () => h.copy().digest("hex")',
    ],
    ['const o = { deep: [Promise.resolve(4)] }', 'const [promise] = o.deep; return () => promise'],
    [
      "import pg from 'pg'; const pool = new pg.Pool({ max: 3 })",
      'const o = { pool }; return () => [o.pool instanceof pg.Pool, pool.options.max, o.pool.totalCount]',
    ],
    [
      "import pino from 'pino'; const log = pino({ level: 'silent' })",
      "return () => [log.info('a'), log.level]",
    ],
    [
      `const w = new WebAssembly.Instance(new WebAssembly.Module(${wasm})), bytes = new Uint8Array(w.exports.m.buffer)`,
      'return () => { bytes[0] = 7; return new Uint8Array(w.exports.m.buffer)[0] }',
    ],
    ['let ready; const get = () => (ready ??= Promise.resolve(5))', 'await get(); return () => get()'],
    [
      "import { promisify } from 'node:util'; const call = promisify((done) => done(null, 6))",
      'return () => call()',
    ],
  ])('%s', async (top, body) => {
    const { original, copy } = await travel(body, { top })
    expect(await copy()).toEqual(await original())
  })
})

describe('what cannot travel', () => {
  const top =
    "import { Socket } from 'node:net'; import { createHash } from 'node:crypto'; let later; const run = (code) => eval(code)"

  test.each([
    [
      'const socket = new Socket(); return () => socket.write("a")',
      /variable socket \(.*job\.ts:3\) is a Socket.*top level of the module, or inside/,
    ],
    [
      'const all = Promise.resolve(), f = () => all\nreturn () => f()',
      /variable all \(.*job\.ts:3\) is a Promise/,
    ],
    ['const g = (function* () {})(); return () => g.next()', /variable g .* is a generator in progress/],
    ['const keys = new Map().keys(); return () => keys', /variable keys .* is a Map Iterator/],
    ['const hash = createHash("md5"); return () => hash', /variable hash .* is a Hash/],
    ['const ref = new WeakRef({}); return () => ref', /variable ref .* is a WeakRef/],
    ['later = new Socket(); later.pause(); return () => later', /variable later \(.*job\.ts:1\) is a Socket/],
    ['return () => run("1")', /function at .*job\.ts:1 calls eval/],
    ['const x = 1\nreturn () => eval("x")', /function at .*job\.ts:4 calls eval/],
  ])('%s is refused', async (body, message) => {
    const refusal = await travel(body, { top }).catch((error) => error)
    expect(refusal).toBeInstanceOf(Refusal)
    expect(refusal.message).toMatch(message)
  })

  test('a change to a built-in is refused', async () => {
    const { encoder, root } = await plan(
      await bundle('Math.twice = (x) => 2 * x; return (x) => Math.twice(x)'),
    )
    try {
      expect(() => encoder.encode(root)).toThrow(/set Math\.twice.*top level/)
    } finally {
      delete Math.twice
    }
  })

  test('a property is refused only when it is read', async () => {
    const path = await bundle(
      `class A { t = 1; socket = new Socket(); all = new Set([this.socket]); get() { return this.t } }
      const a = new A(); return [() => a.get(), () => a.socket, () => [...a.all][0].write('a')]`,
      { top },
    )
    const { encoder, root } = await plan(path)
    const heard = []
    const [get, socket, member] = await receive(path, encoder.encode(root), {
      onRefusal: (each) => heard.push(each),
    })
    expect([get(), heard]).toEqual([1, []])
    expect(socket).toThrow(/variable a\.socket \(.*job\.ts:4\) is a Socket/)
    expect(member).toThrow(Refusal)
    expect(heard).toHaveLength(2)
  })
})

describe('a watch', () => {
  const watched = async (setup, use, change) => {
    await plan(await bundle(`${setup}\nconst watch = p.watch(${use}, 'map'); ${change}; watch.check()`))
  }

  test.each([
    ['let k = 1', '(x) => x * k', 'k = 2', 'k was set again'],
    ['const s = { k: 1 }', '(x) => x * s.k', 's.k = 2', 's.k was set again'],
    ['const s = { a: { k: [1] } }; const f = () => s.a', '() => f()', 's.a.k.push(2)', 's.a.k was changed'],
    ['const m = new Map()', '() => m.size', 'm.set(1, 1)', 'm was changed'],
    ['const b = Buffer.alloc(1)', '() => b[0]', 'b[0] = 1', 'b was changed'],
    ['const a = new (class { #n = 1; up() { this.#n++ } })()', '() => a', 'a.up()', 'a was changed'],
    ['const o = { t: 1, f() { return () => this.t } }', 'o.f()', 'o.t++', 'this.t was set again'],
    ['globalThis.stamp = 1; const f = () => stamp', 'f', 'stamp++', 'globalThis.stamp was set again'],
    [
      'const f = () => process.env.MRPEER_TEST_STAMP',
      'f',
      'process.env.MRPEER_TEST_STAMP = 1',
      'process.env.MRPEER_TEST_STAMP was set again',
    ],
    ['const rows = [[1, 2], [3, 4]]', '() => rows', 'rows[1][0] = 5', 'rows[1] was changed'],
    ['const rows = [[1, 2]]', '() => rows', 'rows[0].more = 5', 'rows[0] was changed'],
    [
      'const o = new (class { k = 1; f() { return this.g() } g() { return (() => this.k)() } })()',
      '() => o.f()',
      'o.k++',
      'o.k was set again',
    ],
    ['const o = new (class { f() {} })()', '() => o.f()', 'o.f = () => 1', 'o.f was set again'],
    [
      'const read = (o) => o.k, o = { k: 1, f() { return read(this) } }',
      '() => o.f()',
      'o.k++',
      'o.k was set again',
    ],
    ['let sum = 1', '() => sum', 'sum++', 'sum was set again'],
  ])('%s; %s; %s', async (setup, use, change, words) => {
    const refusal = await watched(setup, use, change).catch((error) => error)
    expect(refusal).toBeInstanceOf(Refusal)
    expect(refusal.message).toContain(`The variable ${words} after map`)
    expect(refusal.message).toMatch(/job\.ts:3\); copy it to a const/)
  })

  test.each([
    ['let k', '() => k', 'k = 1'],
    ['', '() => k', 'const k = 1'],
    ['let k = 1, other = 1', '() => k', 'other++; k = 2; k = 1'],
    ['const s = { k: 1, rounds: 0 }', '() => s.k', 's.rounds++'],
    ['const o = new (class { k = 1; rounds = 0; f() { return this.k } })()', '() => o.f()', 'o.rounds++'],
  ])('allows %s; %s; %s', async (setup, use, change) => {
    await expect(watched(setup, use, change)).resolves.toBeUndefined()
  })
})
