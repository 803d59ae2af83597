// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are programs.

import { expect, test } from 'vitest'
import { closures } from './support.ts'

const { travel } = closures()

// Each body returns a function, whose copy must give what it gives itself, twice over.
const SHAPES = {
  primitives:
    'const all = [undefined, null, true, -0, NaN, -1.5, 2 ** 40, 10n ** 30n, "é\\ud800"]; return () => all',
  symbols: `const own = Symbol('a'), o = { [own]: 1, [Symbol.for('b')]: 2, *[Symbol.iterator]() { yield 3 } }
    return () => [o[own], o[Symbol.for('b')], [...o], own.description]`,
  arrays: `const a = Object.assign([1, , 3], { more: 4 }), b = /(?<x>b)/.exec('ab'), c = Array(3)
    return () => [1 in a, a.more, a.length, b.index, b.groups.x, c.length, 0 in c]`,
  'bare objects': `const o = Object.create(null), q = JSON.parse('{"__proto__":1,"b":2,"1":3}'); o.a = 1
    return () => [Object.getPrototypeOf(o), o.a, Object.entries(q)]`,
  accessors:
    'let n = 1; const o = { k: 2, get a() { return n * this.k }, set a(v) { n = v } }; return () => o.a++',
  frozen: `const o = Object.freeze({ a: Object.freeze([1]), b: Object.seal({ c: 1 }) })
    return () => [Object.isFrozen(o), Object.isFrozen(o.a), Object.isSealed(o.b), Object.isFrozen(o.b), o.a[0]]`,
  collections: `const k = {}, m = new Map([[k, new Set([k, 1])]]), d = new Date(5), r = /a/gi; r.test('aaa')
    return () => [m.get(k).has(k), d, r.test('aaa'), r.lastIndex, r.flags]`,
  bytes: `const f = new Float64Array([1, 2]), u = new Uint8Array(f.buffer, 8), b = Buffer.from('abc'), v = new DataView(f.buffer)
    const t = Object.assign(new Int8Array(2), { rows: 2 }), big = Buffer.alloc(99999, 1)
    return () => { f[1]++; return [[...u], b.toString('hex'), v.getFloat64(8, true), t.rows, big.readUInt8(99998)] }`,
  errors: `class Mine extends RangeError { code = 7 }; const e = new Mine('a', { cause: new Error('b') })
    return () => [e instanceof Mine, e instanceof RangeError, String(e), e.code, e.cause.message]`,
  'web things': `const u = new URL('http://a/b?c=1'), s = new URLSearchParams('a=1&a=2'), d = new TextDecoder('latin1'), e = new TextEncoder()
    return () => [u.searchParams.get('c'), s.getAll('a'), d.decode(e.encode('é'))]`,
  Intl: `const c = new Intl.Collator('sv', { numeric: true }), { compare } = Intl.Collator('de'), n = new Intl.NumberFormat('de', { notation: 'compact' })
    const d = new Intl.DateTimeFormat('ja', { year: 'numeric', month: 'long' }), l = new Intl.Locale('en-GB')
    return () => [['ä', 'z', 'a10', 'a9'].sort(c.compare), compare('ä', 'z'), n.format(1234567), d.format(0), l.region]`,
  boxes:
    'const all = [Object(1), Object("ab"), Object(2n)]; return () => all.map((box) => [typeof box, box.valueOf()])',
  cycles: 'const a = { n: 1 }, b = { a }; a.b = b; a.f = () => a; return () => [a.b.a === a, a.f() === b.a]',
  classes: `const k = 3, key = Symbol()
    class A { static made = 0; x = k; [key] = 5; constructor(y) { this.y = y; A.made++ } get both() { return this.x + this.y } static make() { return new this(1) } m() { return 1 } }
    class B extends A { z = () => this.x; static { this.tag = k } m() { return super.m() + 1 } static make() { return super.make() } }
    const b = new B(2)
    return () => [b.both, b.m(), b.z(), B.make() instanceof B, B.make()[key], A.made, B.tag, B.name, b.constructor === B, new B(4).z()]`,
  'private members': `class A { #n = 1; static #all = 5; #twice() { return 2 * this.#n } get #p() { return A.#all++ } up() { return [this.#n++, this.#twice(), this.#p, #n in this] } }
    const a = new A(); a.up(); return () => [a.up(), new A().up()]`,
  'private members of a class in a loop': `const all = []
    for (const k of [1, 2]) { class A { #n = k; static #s = 10 * k; #m() { return k } f() { return [this.#n, A.#s, this.#m()] } } all.push(new A()) }
    for (let k = 0; k < 2; k++) while (all.length < 3 + k) all.push(new (class { #n = k; f() { return this.#n } })())
    return () => { const got = all.map((a) => a.f()); if (String(got) !== '1,10,1,2,20,2,0,1') throw new Error(String(got)); return got }`,
  'promisified functions': `const util = await import('node:util'), { promisify } = util, { execFile } = await import('node:child_process'), { stat } = await import('node:fs')
    let k = 2; const scale = promisify((x, done) => done(null, x * k++)), run = util.promisify(execFile), look = util.default.promisify(stat)
    const other = { k: 7, promisify() { return this.k } }.promisify()
    return async () => [await scale(3), await run('echo', ['a']), (await look('/')).isDirectory(), other]`,
  rows: `const pair = ['a', 1], hidden = Object.defineProperty([1], 'h', { value: 2 }), lazy = Object.defineProperty([0], 0, { get: () => pair[1]++ })
    const all = [pair, pair, hidden, lazy, [, 1], Object.assign([1], { more: 2 }), Object.freeze([1])]
    return () => [all[0] === all[1], all[2].h, all[3][0], 0 in all[4], all[5].more, Object.isFrozen(all[6])]`,
  'subclasses of built-ins': `class Tally extends Map { set(k, v) { return super.set(k, v + 1) } }; class List extends Array {}
    const t = new Tally([['a', 1]]), l = List.of(1, 2); return () => [t.set('b', 1).get('a'), t.get('b'), l.map(String) instanceof List]`,
  'constructor functions': `function P(x) { this.x = x }; P.prototype.get = function () { return this.x }; P.unit = new P(1)
    return () => [P.unit.get(), new P(2).get(), P.unit instanceof P]`,
  'super in objects and arrows': `const base = { f(x) { return x + this.k } }, o = { __proto__: base, k: 2, f(x) { return super.f(x) * 2 }, g() { return (x) => super.f(x) } }
    const g = o.g(); return () => [o.f(1), g(1)]`,
  generators: `const n = 2; function* g() { yield n }; async function* h() { yield* g() }; const f = async () => (await h().next()).value
    return async () => [[...g()], await f(), f.constructor.name, g.constructor.name]`,
  parameters:
    'const d = 4, k = "a"; const f = ({ [k]: a = d } = {}, g = () => a + d, ...r) => `${a}${g()}${r}`; return () => [f(), f({ a: 1 }), f.length, f.name]',
  templates: 'let n = 1; const tag = (s, v) => s.raw[0] + v + n++; return () => tag`a\\n${n}`',
  recursion: `const f = function fact(n) { return n ? n * fact(n - 1) : 1 }
    function even(n) { return n ? odd(n - 1) : true }; function odd(n) { return n ? even(n - 1) : false }
    let calls = 0; function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }; const slow = fib; fib = (n) => (calls++, slow(n))
    return () => [f(5), even(7), fib(5), calls]`,
  'this and arguments': `function make() { return () => [this.t, arguments[1], arguments.length, new.target] }
    const f = make.call({ t: 1 }, 'a', 'b'); return f`,
  'own properties': 'const f = () => f.n++; f.n = 3; return f',
  'bound functions': `const o = { k: 2, f(a, b) { return this.k * a + b } }, f = o.f.bind(o, 5), g = Math.max.bind(null, 7)
    return () => [f(1), g(3), f.name]`,
  'shared variables': `const make = () => { let n = 0; return [() => ++n, () => ({ n }), (v) => { ({ n = 1 } = v) }] }, [up, get, set] = make(), [other] = make()
    up(); return () => [up(), other(), get(), set({ n: 9 }), get()]`,
  'variables of each round':
    'const all = []; for (let i = 0; i < 3; i++) all.push(() => i++, () => i); return () => all.map((f) => f())',
  'a function in a variable that is set':
    "let f = function () { 'use strict'; return this }; const reset = () => { f = f }; return () => [reset(), f()]",
  'a variable with no value yet':
    'const f = () => { try { return late } catch (error) { return error.name } }; return f; const late = 1',
  'weak collections':
    'const k = {}, m = new WeakMap([[k, 1], [Date, 2]]), s = new WeakSet([k]), D = Date; return () => [m.get(k), m.get(D), s.has(k), s.has(m)]',
  proxies: 'const k = 2, o = new Proxy({ a: 1 }, { get: (t, key) => t[key] ?? k }); return () => [o.a, o.b]',
  'compiled functions': 'const f = new Function("x", "return x * 2"); return () => f(2)',
  'built-ins':
    'const all = [Math.max, Number, parseInt, sum], { slice } = []; return () => [all.map((f) => f(1, 2)), slice.call("ab"), all[3].numbersOnly]',
  'part of an object, and then all of it': `class A { b = 1; a = 2; m() { return this.a } }; const o = Object.freeze(new A()), part = () => o.a, whole = () => [Object.keys(o), o.m()]
    return () => [part(), whole()]`,
  'wide collections that hold anything': `class P { #x; constructor(x) { this.#x = x } get x() { return this.#x } }
    const shared = {}, all = Array.from({ length: 40 }, (_, i) => ({ shared, p: new P(i), f: () => all[i].p.x })), last = all[39], again = [...all]
    all[0].bound = function () { return this.length }.bind(all)
    return () => [shared === all[1].shared, last === again[39], all.map(({ f }) => f()), all[0].bound()]`,
}

test.each(Object.entries(SHAPES))('%s', async (_, body) => {
  const { original, copy } = await travel(body)
  expect(copy).not.toBe(original)
  expect([await copy(), await copy()]).toEqual([await original(), await original()])
})

test('a long chain overflows no stack', async () => {
  const { copy } = await travel(`let list = null, f = null
    for (let i = 0; i < 100_000; i++) { list = { next: list }; const next = f; if (i % 5 === 0) f = () => next }
    p.watch(() => [list, f], 'map').check()
    return () => { let n = 0; for (let a = list; a; a = a.next) n++; for (let b = f; b; b = b()) n++; return n }`)
  expect(copy()).toBe(120_000)
})
