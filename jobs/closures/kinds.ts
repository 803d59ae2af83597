// The kinds of object that can be copied: how to see the hidden state of each, and how to make it again.
//
// An object is made in two stages, so that cycles can be closed. `create` makes it from its seed, which is
// what cannot change. `fill` then gives it its items.

import { promisify, types } from 'node:util'
import { privateField } from './private-field.ts'

// biome-ignore lint/suspicious/noExplicitAny: each kind knows the types of its own object and seed.
type Any = any

export interface Kind {
  /** The built-in prototypes that such an object inherits from, if that is how it is known. */
  prototypes?(): object[]
  /** Tells one from an object that only inherits from those. */
  is?(value: object): boolean
  seed?(value: Any): unknown[]
  items?(value: Any): unknown[]
  bytes?(value: Any): Uint8Array
  create(...seed: Any[]): object
  fill?(value: Any, items: Any[]): void
  /** Node keeps its state under symbols, which must not be copied. */
  hidesSymbols?: true
}

const VIEWS = [
  'DataView',
  ...['Int8', 'Uint8', 'Uint8Clamped', 'Int16', 'Uint16', 'Int32', 'Uint32'].map((type) => `${type}Array`),
  ...['Float16', 'Float32', 'Float64', 'BigInt64', 'BigUint64'].map((type) => `${type}Array`),
].filter((name) => name in globalThis)
const globalNamed = (name: string): Any => Reflect.get(globalThis, name)
const BOXES = [Number, String, Boolean, BigInt, Symbol]

/** Reads by the built-in getter, which a subclass may have replaced. */
const builtInGet = (type: { prototype: object }, key: PropertyKey, value: object): Any =>
  Reflect.get(type.prototype, key, value)

function viewSeed(view: ArrayBufferView): unknown[] {
  const name = types.isDataView(view) ? 'DataView' : builtInGet(Uint8Array, Symbol.toStringTag, view)
  return [name, view.buffer, view.byteOffset, view.byteLength / (globalNamed(name).BYTES_PER_ELEMENT ?? 1)]
}

function entriesOf(map: Map<unknown, unknown>): unknown[] {
  const items: unknown[] = []
  Map.prototype.forEach.call(map, (value, key) => items.push(key, value))
  return items
}

function fillMap(map: Map<unknown, unknown>, items: unknown[]): void {
  Map.prototype.clear.call(map)
  for (let at = 0; at < items.length; at += 2) Map.prototype.set.call(map, items[at], items[at + 1])
}

function fillSet(set: Set<unknown>, items: unknown[]): void {
  Set.prototype.clear.call(set)
  for (const item of items) Set.prototype.add.call(set, item)
}

function fillArray(array: unknown[], items: unknown[]): void {
  if (array.length > 0) array.length = 0
  for (let at = 0; at < items.length; at++) array[at] = items[at]
}

const kinds = {
  object: { create: (prototype = Object.prototype) => Object.create(prototype) },
  array: { create: () => [], fill: fillArray },
  arguments: { create: new Function("'use strict'; return arguments") as () => object },
  error: { create: () => new Error() },
  map: {
    prototypes: () => [Map.prototype],
    is: types.isMap,
    items: entriesOf,
    create: () => new Map(),
    fill: fillMap,
  },
  set: {
    prototypes: () => [Set.prototype],
    is: types.isSet,
    items: (set) => [...Set.prototype.values.call(set)],
    create: () => new Set(),
    fill: fillSet,
  },
  date: {
    prototypes: () => [Date.prototype],
    is: types.isDate,
    items: (date) => [Date.prototype.getTime.call(date)],
    create: () => new Date(0),
    fill: (date, [time]) => Date.prototype.setTime.call(date, time),
  },
  regExp: {
    prototypes: () => [RegExp.prototype],
    is: types.isRegExp,
    seed: (pattern) => [builtInGet(RegExp, 'source', pattern), builtInGet(RegExp, 'flags', pattern)],
    create: (source, flags) => new RegExp(source, flags),
  },
  boxed: {
    prototypes: () => BOXES.map(({ prototype }) => prototype),
    is: types.isBoxedPrimitive,
    seed: (box) => [(BOXES.find((type) => box instanceof type) as Any).prototype.valueOf.call(box)],
    create: Object,
  },
  arrayBuffer: {
    prototypes: () => [ArrayBuffer.prototype],
    is: types.isArrayBuffer,
    seed: (buffer) => [buffer.byteLength, buffer.resizable ? buffer.maxByteLength : undefined],
    bytes: (buffer) => (buffer.byteLength > 0 ? new Uint8Array(buffer) : new Uint8Array()),
    create: (length, maxByteLength) => Reflect.construct(ArrayBuffer, [length, { maxByteLength }]),
  },
  /** A small Buffer lies in a pool among other things, which are no business of the step's. */
  pooledBuffer: {
    prototypes: () => [Buffer.prototype],
    is: (value) =>
      types.isUint8Array(value) &&
      value.buffer.byteLength === Buffer.poolSize &&
      value.length < Buffer.poolSize,
    seed: (buffer) => [buffer.length],
    bytes: (buffer) => buffer,
    create: (length) => Buffer.alloc(length),
  },
  view: {
    prototypes: () => [Buffer.prototype, ...VIEWS.map((name) => globalNamed(name).prototype)],
    is: ArrayBuffer.isView,
    seed: viewSeed,
    create: (name, ...range) => new (globalNamed(name))(...range),
  },
  url: {
    prototypes: () => [URL.prototype],
    items: (url) => [builtInGet(URL, 'href', url)],
    create: () => new URL('about:blank'),
    fill: (url, [href]) => Reflect.set(URL.prototype, 'href', href, url),
    hidesSymbols: true,
  },
  searchParams: {
    prototypes: () => [URLSearchParams.prototype],
    seed: (params) => [URLSearchParams.prototype.toString.call(params)],
    create: (text) => new URLSearchParams(text),
    hidesSymbols: true,
  },
  textDecoder: {
    prototypes: () => [TextDecoder.prototype],
    seed: ({ encoding, fatal, ignoreBOM }) => [encoding, fatal, ignoreBOM],
    create: (encoding, fatal, ignoreBOM) => new TextDecoder(encoding, { fatal, ignoreBOM }),
    hidesSymbols: true,
  },
  textEncoder: {
    prototypes: () => [TextEncoder.prototype],
    create: () => new TextEncoder(),
    hidesSymbols: true,
  },

  // The seeds of the rest come from the recorder.
  bound: { create: (target, ...args) => Reflect.apply(Function.prototype.bind, target, args) },
  promisified: { create: (original) => promisify(original) },
  proxy: { create: (target, handler) => new Proxy(target, handler) },
  compiled: { create: (...texts) => new Function(...texts) },
  intl: { create: (name, args) => Reflect.construct(Reflect.get(Intl, name), JSON.parse(args)) },
  member: { create: (owner, key) => owner[key] },
  weakMap: { create: () => new WeakMap() },
  weakSet: { create: () => new WeakSet() },
  privateField: { create: () => privateField() },
} satisfies Record<string, Kind>

export type KindName = keyof typeof kinds
export const KINDS: Record<KindName, Kind> = kinds
export const KIND_NAMES = Object.keys(KINDS) as KindName[]
