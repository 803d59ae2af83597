// The instrumented script calls this to record what JavaScript hides: the variables of a closure, the parts of a
// bound function or a proxy, and the entries of a WeakMap, which is also where private fields are kept.

import { promisify } from 'node:util'
import type { Assignments } from './assignments.ts'
import { type Keys, METHOD_MARK, type Outline, type Site } from './outline.ts'
import { privateField } from './private-field.ts'

/** Reads the variable of this index, or sets that of the index `~id`. */
export type Accessor = (id: number, value?: unknown) => unknown

export interface Closure {
  siteId: number
  site: Site
  access: Accessor
  /** The object that a method was written in. */
  home?: object
  /** The computed names of a class's fields. */
  fieldKeys?: unknown[]
}

/** How to make an object again: `seed` is what the kind's `create` takes. */
export interface Recipe {
  kind:
    | 'bound'
    | 'promisified'
    | 'proxy'
    | 'compiled'
    | 'intl'
    | 'member'
    | 'weakMap'
    | 'weakSet'
    | 'privateField'
  seed: unknown[]
}

/** Hears what the job's own code does in the planner. */
export interface Observer<Call = unknown> {
  /** It reads an outer variable. What `keys` lead to is called as a method, or is an argument to `method`, or neither. */
  read(root: unknown, keys: string[], position: number, isMethodCall: boolean, method?: string): void
  /** It begins a call. Each of `chains` leads from one of `roots`: the first to the callee, and the others to the arguments. */
  begin(position: number, roots: unknown[], chains: Keys[]): Call | undefined
  /** A call or an `await` has given a result. `call` is what `begin` gave. */
  end(call: Call | undefined, result: unknown, position: number): void
}

type Maker = new (...args: unknown[]) => Record<string, unknown>

export class Recorder {
  /** A task turns it off once its modules have loaded. */
  on = true
  topLevel: Accessor = () => undefined
  /** These two are set in the planner, once its modules have loaded. */
  assignments?: Assignments
  observer?: Observer
  readonly closures = new WeakMap<object, Closure>()
  readonly recipes = new WeakMap<object, Recipe>()
  /** The WeakMaps, WeakSets and private fields to which each object has been added. */
  readonly weakHolders = new WeakMap<object, Set<object>>()
  /** What calls gave the job's own code while the modules loaded. */
  readonly resultsAtLoad = new WeakSet<object>()

  constructor(readonly outline: Outline) {}

  accessorOf(closure: Closure | undefined, id: number): Accessor {
    return !closure || this.outline.variables[id].topLevel ? this.topLevel : closure.access
  }

  closure<T extends object>(made: T, siteId: number, access: Accessor | false): T {
    if (access) this.add(made, { siteId, site: this.outline.sites[siteId], access })
    return made
  }

  methods<T extends object>(home: T, access: Accessor | false): T {
    if (!access) return home
    for (const key of Reflect.ownKeys(home)) {
      const { value, get, set } = Reflect.getOwnPropertyDescriptor(home, key) as PropertyDescriptor
      for (const method of [value, get, set]) {
        if (typeof method !== 'function' || this.closures.has(method)) continue
        const text = Function.prototype.toString.call(method)
        const mark = text.lastIndexOf(METHOD_MARK)
        const siteId = mark < 0 ? Number.NaN : Number(text.slice(mark + METHOD_MARK.length, -'*/}'.length))
        if (siteId >= 0) this.add(method, { siteId, site: this.outline.sites[siteId], access, home })
      }
    }
    return home
  }

  class(made: { prototype: object }, siteId: number, access: Accessor, fieldKeys: unknown[]): void {
    this.add(made, { siteId, site: this.outline.sites[siteId], access, fieldKeys })
    this.record(made.prototype, 'member', [made, 'prototype'])
    this.methods(made, access)
    this.methods(made.prototype, access)
  }

  bind(target: { bind(...args: unknown[]): object }): (...args: unknown[]) => object {
    const isStandard = target.bind === Function.prototype.bind
    return (...args) => {
      const bound = target.bind(...args)
      return isStandard ? this.record(bound, 'bound', [target, ...args]) : bound
    }
  }

  /** Is given the object of each assignment to a property in the job's own code. */
  assigning(holder: unknown): unknown {
    return this.assignments ? this.assignments.through(holder) : holder
  }

  reading(root: unknown, keys: string[], position: number, isMethodCall: boolean, method?: string): void {
    this.observer?.read(root, keys, position, isMethodCall, method)
  }

  calling(position: number, roots: unknown[], chains: Keys[]): unknown {
    return this.observer?.begin(position, roots, chains)
  }

  called<T>(call: unknown, result: T, position: number): T {
    if (this.observer) this.observer.end(call, result, position)
    else if (this.on && Object(result) === result) this.resultsAtLoad.add(result as object)
    return result
  }

  /** Takes the place of `Object.assign` in the job's own code. */
  assign(target: object, ...sources: unknown[]): object {
    Object.assign(this.assigning(target) as object, ...sources)
    return Object(target)
  }

  /** Is given what may be Node's `promisify` or its module, and gives the like that records what it makes. */
  promisifier(value: unknown): unknown {
    const recording = (original: () => void): object => {
      const made = promisify(original)
      // A function may bring its own promisified form.
      const isKnown = this.closures.has(made) || this.recipes.has(made)
      return isKnown ? made : this.record(made, 'promisified', [original])
    }
    if (value === promisify) return recording
    return Object(value).promisify === promisify ? { promisify: recording } : value
  }

  privateField(): object {
    return this.record(
      privateField((owner, field) => this.addHolder(owner, field)),
      'privateField',
      [],
    )
  }

  readonly Proxy = this.recording(Proxy, (made, args) => this.record(made, 'proxy', args))
  readonly Function = this.recording(Function, (made, args) =>
    this.record(made, 'compiled', args.map(String)),
  )
  readonly WeakMap = this.weakCollection(WeakMap, 'weakMap', 'set')
  readonly WeakSet = this.weakCollection(WeakSet, 'weakSet', 'add')

  readonly Intl = new Proxy(Intl, {
    get: (target, name: string) => {
      const member = Reflect.get(target, name)
      return member?.prototype
        ? this.recording(member, (made, args) => this.recordIntl(made, name, args))
        : member
    },
  })

  private add(made: object, closure: Closure): void {
    if (!this.closures.has(made)) this.closures.set(made, closure)
  }

  private addHolder(key: object, holder: object): void {
    if (this.on) this.weakHolders.set(key, (this.weakHolders.get(key) ?? new Set()).add(holder))
  }

  private record<T extends object>(made: T, kind: Recipe['kind'], seed: unknown[]): T {
    if (this.on) this.recipes.set(made, { kind, seed })
    return made
  }

  /** Wraps a constructor, so that `tell` hears of each object that it makes. */
  private recording(maker: object, tell: (made: Record<string, unknown>, args: unknown[]) => void): object {
    const make = (target: object, args: unknown[]): object => {
      const made = new (target as Maker)(...args)
      if (this.on) tell(made, args)
      return made
    }
    return new Proxy(maker, { construct: make, apply: (target, _, args) => make(target, args) })
  }

  /** The locale and the time zone are fixed here, so that all tasks agree whatever their peer's defaults. */
  private recordIntl(made: Record<string, unknown>, name: string, [locale, options]: unknown[]): void {
    const resolved = (made as Partial<Intl.DateTimeFormat>).resolvedOptions?.()
    const args = [resolved?.locale ?? String(locale), { ...Object(options), timeZone: resolved?.timeZone }]
    this.record(made, 'intl', [name, JSON.stringify(args)])
    // These are functions that the object makes once and binds to itself, to be passed around.
    for (const key of ['compare', 'format']) {
      const isBound = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(made), key)?.get
      if (isBound) this.record(made[key] as object, 'member', [made, key])
    }
  }

  private weakCollection(
    base: WeakMapConstructor | WeakSetConstructor,
    kind: Recipe['kind'],
    method: string,
  ): object {
    const recorder = this
    const put = Reflect.get(base.prototype, method)
    return class extends (base as unknown as Maker) {
      constructor(entries?: unknown) {
        super(entries)
        recorder.record(this, kind, [])
      }

      [method](key: object, value: unknown): unknown {
        put.call(this, key, value)
        recorder.addHolder(key, this)
        return this
      }
    }
  }
}
