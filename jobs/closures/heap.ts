// Looks inside the objects of a loaded job, without running any of the job's code.

import { EventEmitter } from 'node:events'
import { isDeepStrictEqual, types } from 'node:util'
import { KIND_NAMES, KINDS, type KindName } from './kinds.ts'
import type { Author } from './outline.ts'
import type { Accessor, Closure, Recorder } from './recorder.ts'

/** The value of a `let` or `const` whose declaration has not been reached. */
export const UNINITIALISED = Symbol('uninitialised')
const MAX_ROW_LENGTH = 31
const NONE: readonly never[] = []

export type Property = PropertyDescriptor & { key: string | symbol }

/** All that one object holds, at one moment. */
export interface Contents {
  /** An opaque object has state that cannot be seen, as a socket or a promise has. */
  kind: KindName | 'closure' | 'opaque'
  seed: readonly unknown[]
  prototype: object | null
  /** An array's elements, a Map's keys and values in turn, or the values of a closure's captures. */
  items: readonly unknown[]
  bytes: Uint8Array | undefined
  properties: readonly Property[]
  /** In turn, each WeakMap, WeakSet or private field that has the object as a key, and its value there. */
  weak: readonly unknown[]
  extensible: boolean
  closure: Closure | undefined
}

export interface Listener {
  event: string | symbol
  callback: object
  method: 'on' | 'once'
}

/** One variable of one run of a scope, which several closures may share. */
export class Cell {
  readonly #isCell = true

  constructor(
    readonly access: Accessor,
    readonly id: number,
    readonly value: unknown,
  ) {}

  static is(value: unknown): value is Cell {
    return isObject(value) && #isCell in value && value.#isCell
  }
}

export function isObject(value: unknown): value is object {
  return typeof value === 'function' || (typeof value === 'object' && value !== null)
}

/** An object's own or inherited property. It does not look past a proxy, whose traps are the job's code. */
export function findProperty(value: object | null, key: PropertyKey): PropertyDescriptor | undefined {
  if (value === null || types.isProxy(value)) return undefined
  return Reflect.getOwnPropertyDescriptor(value, key) ?? findProperty(Object.getPrototypeOf(value), key)
}

export class Heap {
  /** The nearest built-in prototype that each prototype leads to. */
  private readonly bases = new WeakMap<object, object | null>()
  private readonly kindsByBase = new Map<object | null, KindName[]>()
  /** Objects that inherit from these keep all their state in properties. */
  private readonly transparentBases = new Set<object | null>([
    null,
    ...[Object, Function, Array, EventEmitter, Error, AggregateError, EvalError, RangeError].map(
      (type) => type.prototype,
    ),
    ...[ReferenceError, SyntaxError, TypeError, URIError].map((type) => type.prototype),
    ...[function* () {}, async function* () {}].map((generator) =>
      Object.getPrototypeOf(generator.prototype),
    ),
  ])
  private cells: Cell[] = []

  constructor(readonly recorder: Recorder) {
    for (const name of KIND_NAMES) {
      for (const base of KINDS[name].prototypes?.() ?? []) {
        this.kindsByBase.set(base, [...(this.kindsByBase.get(base) ?? []), name])
      }
    }
  }

  read(access: Accessor, id: number): unknown {
    const value = peek(access, id)
    return Cell.is(value) ? value.value : value
  }

  /**
   * Nothing tells whether two closures share a variable, except that one sees what the other writes. So
   * a boxed variable is set to its own Cell when it is first met, until `withCells` puts its value back.
   */
  cellOf(access: Accessor, id: number): Cell {
    const value = peek(access, id)
    if (Cell.is(value)) return value
    const cell = new Cell(access, id, value)
    if (value === UNINITIALISED) return cell
    access(~id, cell)
    this.cells.push(cell)
    return cell
  }

  withCells<T>(walk: () => T): T {
    try {
      return walk()
    } finally {
      for (const { access, id, value } of this.cells) access(~id, value)
      this.cells = []
    }
  }

  contentsOf(value: object): Contents {
    const isProxy = types.isProxy(value)
    const contents: Contents = {
      kind: 'opaque',
      seed: NONE,
      prototype: isProxy ? null : Object.getPrototypeOf(value),
      items: NONE,
      bytes: undefined,
      properties: NONE,
      weak: this.weakEntriesOf(value),
      extensible: isProxy || Object.isExtensible(value),
      closure: undefined,
    }
    if (!isProxy && Array.isArray(value)) return readArray(value, contents)
    const recipe = this.recorder.recipes.get(value)
    const closure = typeof value === 'function' ? this.recorder.closures.get(value) : undefined
    if (recipe) Object.assign(contents, recipe)
    else if (closure) this.readClosure(closure, contents)
    else if (!isProxy && typeof value === 'object') this.readObject(value, contents)
    // The recorder made these as instances of its own subclass, which a copy does not need.
    if (recipe?.kind === 'weakMap') contents.prototype = WeakMap.prototype
    if (recipe?.kind === 'weakSet') contents.prototype = WeakSet.prototype
    if (!isProxy && contents.kind !== 'privateField') contents.properties = propertiesOf(value, contents.kind)
    return contents
  }

  /** Who wrote a function, if the bundle made it. */
  authorOf(value: unknown): Author | undefined {
    return this.recorder.closures.get(value as object)?.site.author
  }

  /** A property's value, or else its getter. Only the getters that the bundler puts around imports are run. */
  memberOf(holder: object, key: string): { member?: unknown; getter?: object } {
    const { value, get, set } = findProperty(holder, key) ?? {}
    return get && this.authorOf(get) === 'bundler' ? { member: get() } : { member: value, getter: get ?? set }
  }

  /** The nearest prototype in a chain that is a built-in or Node's, and was not made by the bundle's code. */
  baseOf(prototype: object | null): object | null {
    if (prototype === null || prototype === Object.prototype) return prototype
    if (!this.bases.has(prototype)) {
      const isBase = types.isProxy(prototype)
        ? !this.recorder.recipes.has(prototype)
        : this.isForeign(prototype)
      const next = types.isProxy(prototype) ? null : Object.getPrototypeOf(prototype)
      this.bases.set(prototype, isBase ? prototype : this.baseOf(next))
    }
    return this.bases.get(prototype) as object | null
  }

  /** Whether a prototype has methods, and the bundle made none of them. */
  private isForeign(prototype: object): boolean {
    const { closures, recipes } = this.recorder
    const methods = propertiesOf(prototype, 'object')
      .map(({ value, get }) => value ?? get)
      .filter((value) => typeof value === 'function')
    return methods.length > 0 && !methods.some((method) => closures.has(method) || recipes.has(method))
  }

  private readClosure(closure: Closure, contents: Contents): void {
    const { site, siteId, home, fieldKeys = NONE } = closure
    contents.kind = site.obstacle ? 'opaque' : 'closure'
    contents.closure = closure
    contents.items = site.captures.map(({ variable }) =>
      this.read(this.recorder.accessorOf(closure, variable), variable),
    )
    contents.seed = [siteId, site.usesSuper && home ? Object.getPrototypeOf(home) : null, ...fieldKeys]
  }

  private readObject(value: object, contents: Contents): void {
    const name = this.kindOf(value, contents.prototype)
    contents.kind = name
    if (name === 'opaque') contents.items = partsOfOpaque(value)
    else if (name === 'object')
      contents.seed = contents.prototype === Object.prototype ? NONE : [contents.prototype]
    else {
      const kind = KINDS[name]
      contents.seed = kind.seed?.(value) ?? NONE
      contents.items = kind.items?.(value) ?? NONE
      contents.bytes = kind.bytes?.(value)
    }
  }

  private kindOf(value: object, prototype: object | null): KindName | 'opaque' {
    if (prototype === Object.prototype) return types.isArgumentsObject(value) ? 'arguments' : 'object'
    const base = this.baseOf(prototype)
    const candidates = this.kindsByBase.get(base)
    if (candidates) return candidates.find((name) => KINDS[name].is?.(value) ?? true) ?? 'object'
    const isOpaque =
      types.isGeneratorObject(value) || types.isExternal(value) || types.isModuleNamespaceObject(value)
    if (isOpaque || !this.transparentBases.has(base)) return 'opaque'
    return types.isNativeError(value) ? 'error' : 'object'
  }

  /** The bundle's functions that listen to an emitter. */
  listenersOf(value: object): Listener[] {
    if (!isEmitter(value)) return []
    const { eventNames, rawListeners } = EventEmitter.prototype
    const all = eventNames.call(value).flatMap((event) =>
      rawListeners.call(value, event).map((raw): Listener => {
        // `once` wraps the function that it is given.
        const { listener } = raw as { listener?: object }
        return { event, callback: listener ?? raw, method: listener ? 'once' : 'on' }
      }),
    )
    return all.filter(({ callback }) => this.authorOf(callback) !== undefined)
  }

  /** Whether a value is a plain array of primitives, such as a pair. Bulk data is mostly these, so they skip `contentsOf`. */
  isRow(value: unknown): value is unknown[] {
    if (!Array.isArray(value) || types.isProxy(value) || Object.getPrototypeOf(value) !== Array.prototype)
      return false
    if (value.length > MAX_ROW_LENGTH || !Object.isExtensible(value)) return false
    for (let at = 0; at < value.length; at++) {
      if (!Object.hasOwn(value, at) || hasGetter(value, at)) return false
      if (isObject(value[at]) || typeof value[at] === 'symbol') return false
    }
    return !this.recorder.weakHolders.has(value)
  }

  weakEntriesOf(key: object): readonly unknown[] {
    const holders = this.recorder.weakHolders.get(key) as Set<WeakMap<object, unknown>> | undefined
    if (!holders) return NONE
    const entries: unknown[] = []
    for (const holder of holders) if (holder.has(key)) entries.push(holder, holder.get?.(key))
    return entries
  }
}

const lookUpGetter = Reflect.get(Object.prototype, '__lookupGetter__')

/** Several times as quick as asking for the element's descriptor. */
function hasGetter(array: unknown[], index: number): boolean {
  return lookUpGetter.call(array, index) !== undefined
}

/** Unlike `instanceof`, it runs no proxy's trap. */
export function isEmitter(value: object | null): boolean {
  if (value === null || types.isProxy(value)) return false
  const prototype = Object.getPrototypeOf(value)
  return prototype === EventEmitter.prototype || isEmitter(prototype)
}

function peek(access: Accessor, id: number): unknown {
  try {
    return access(id)
  } catch {
    return UNINITIALISED
  }
}

/** An array with holes or getters is described by its properties alone, which is slower. */
function readArray(array: unknown[], contents: Contents): Contents {
  contents.kind = 'array'
  const keys = Reflect.ownKeys(array)
  const { length } = array
  const items = keys[length] === 'length' && contents.extensible ? plainElementsOf(array) : undefined
  contents.items = items ?? NONE
  if (!items || keys.length > length + 1)
    contents.properties = describe(array, items ? keys.slice(length + 1) : keys)
  return contents
}

function plainElementsOf(array: unknown[]): unknown[] | undefined {
  const elements = new Array(array.length)
  for (let at = 0; at < elements.length; at++) {
    if (hasGetter(array, at)) return undefined
    elements[at] = array[at]
  }
  return elements
}

function describe(value: object, keys: (string | symbol)[]): Property[] {
  return keys.map((key) => {
    const property = Object.getOwnPropertyDescriptor(value, key) as Property
    property.key = key
    return property
  })
}

/** The keys of the properties that travel. The others come with the object's kind. */
export function keysOf(value: object, kind: Contents['kind']): (string | symbol)[] {
  if (types.isTypedArray(value)) return isBare(value) ? [] : Reflect.ownKeys(value).slice(value.length)
  if (kind === 'promisified') return Object.keys(value)
  const keys = Reflect.ownKeys(value)
  if (kind === 'arguments') return keys.filter((key) => key !== 'callee')
  if (typeof value === 'function') return keys.filter((key) => key !== 'arguments' && key !== 'caller')
  return kind in KINDS && KINDS[kind as KindName].hidesSymbols
    ? keys.filter((key) => typeof key === 'string')
    : keys
}

function propertiesOf(value: object, kind: Contents['kind']): Property[] {
  const properties = describe(value, keysOf(value, kind))
  const stack = kind === 'error' ? properties.findIndex(({ key }) => key === 'stack') : -1
  // A stack names paths of the planner's peer, which would make the same step differ from peer to peer.
  if (stack >= 0)
    properties[stack] = { key: 'stack', value: '', writable: true, enumerable: false, configurable: true }
  return properties
}

/** Whether a typed array has only its elements. Listing its keys would make a string of every index. */
function isBare(view: NodeJS.TypedArray): boolean {
  const bare = KINDS.view.create(...(KINDS.view.seed?.(view) ?? []))
  return isDeepStrictEqual(view, Object.setPrototypeOf(bare, Object.getPrototypeOf(view)))
}

/** The parts of an opaque object that are behind getters, where a walk of its properties would miss them. */
function partsOfOpaque(value: object): readonly unknown[] {
  const { Instance, Memory } = Reflect.get(globalThis, 'WebAssembly')
  if (value instanceof Instance) return [Reflect.get(value, 'exports')]
  return value instanceof Memory ? [Reflect.get(value, 'buffer')] : NONE
}
