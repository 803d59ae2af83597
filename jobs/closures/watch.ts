// A dataset is computed long after it is described. If something that its function uses has changed by then,
// as a loop's variable does, the items would quietly be made with the later value.

import { Refusal } from '../engine/faults.ts'
import type { TokenOf, Watch } from './contract.ts'
import {
  describeTrail,
  differenceOf,
  forEachEdge,
  globalStep,
  isSameProperty,
  isVariable,
  type Reached,
  snapshot,
  stepsOf,
  type Trail,
} from './edges.ts'
import { isObject, UNINITIALISED } from './heap.ts'
import type { Planner } from './planner.ts'
import type { Closure } from './registry.ts'
import type { Site } from './table.ts'

/** One property that is watched, of an object that is not watched as a whole. */
interface SeenProperty extends Trail {
  holder: object
  key: string | symbol
  property: PropertyDescriptor | undefined
}

export class Watcher implements Watch {
  private readonly objects: Reached[] = []
  private readonly properties: SeenProperty[] = []
  private environment?: Map<string, string | undefined>

  constructor(
    private readonly planner: Planner,
    root: unknown,
    private readonly method: string,
    private readonly externals?: TokenOf,
  ) {
    const seen = new Set<object>()
    this.add(root, undefined, undefined, seen)
    for (const object of this.objects) {
      const { contents } = object
      if (contents.closure) this.addCaptures(object, contents.closure.site, seen)
      if (contents.kind === 'compiled') this.addGlobals(object, undefined, seen)
      const isList = contents.kind === 'array'
      forEachEdge(contents, (child, slot, at) => {
        if (!isObject(child) || (contents.closure && slot === 'item')) return
        this.add(child, object, typeof at === 'string' || (isList && slot === 'item') ? at : undefined, seen)
      })
    }
  }

  check(): void {
    const { heap, host, script } = this.planner
    for (const object of this.objects) {
      const now = heap.contentsOf(object.value)
      if (now.closure) this.checkCaptures(object, now.closure, now.items)
      const difference = differenceOf(object.contents, now)
      if (difference === true) throw this.refusal(object, 'was changed')
      if (difference !== false) throw this.refusal({ parent: object, step: difference }, 'was set again')
    }
    for (const seen of this.properties) {
      const { holder, key, property } = seen
      const hadValue = property?.value !== undefined || property?.get
      if (hadValue && !isSameProperty(property, Reflect.getOwnPropertyDescriptor(holder, key))) {
        throw this.refusal(seen, 'was set again')
      }
    }
    if (!this.environment) return
    const now = new Map(host.changedEnvironment())
    for (const name of new Set([...this.environment.keys(), ...now.keys()])) {
      if (this.environment.get(name) === now.get(name)) continue
      const position = this.objects.find(({ contents }) => contents.closure)?.contents.closure?.site.start
      throw this.refusalOf(
        `process.env.${name}`,
        position === undefined ? position : script.lineOf(position),
        'was set again',
      )
    }
  }

  private add(value: unknown, parent: Trail | undefined, step: Trail['step'], seen: Set<object>): void {
    if (!isObject(value) || value === Array.prototype || seen.has(value)) return
    seen.add(value)
    const { heap, host } = this.planner
    if (value === globalThis) this.addGlobals({ parent, step }, undefined, seen)
    if (value === process || value === process.env) this.environment ??= new Map(host.changedEnvironment())
    if (host.paths.has(value) || this.externals?.(value) !== undefined) return
    const contents = heap.contentsOf(value)
    // What stays behind may change as it likes.
    if (contents.kind === 'opaque' || this.planner.isMadeAnew(value, contents)) return
    this.objects.push({ parent, step, value, contents: snapshot(contents) })
  }

  private addCaptures(object: Reached, site: Site, seen: Set<object>): void {
    const { planner } = this
    site.captures.forEach(({ variable: id, keys }, at) => {
      const value = object.contents.items[at]
      const variable = planner.script.table.variables[id]
      const picked = planner.pick(value, keys, this.externals)
      if (variable.lazy && planner.reachesOpaque(value, this.externals)) return
      if (!picked) this.add(value, object, variable, seen)
      for (const { key } of picked ?? [])
        this.addProperty(value as object, key, { parent: object, step: variable }, key, seen)
    })
    this.addGlobals(object, site, seen)
    if (site.globals.includes('process')) this.add(process, object, undefined, seen)
  }

  private addGlobals(parent: Trail, site: Site | undefined, seen: Set<object>): void {
    for (const key of this.planner.host.globalsFor(site)) {
      this.addProperty(globalThis, key, parent, site ? globalStep(key, site.start) : key, seen)
    }
  }

  private addProperty(
    holder: object,
    key: string | symbol,
    parent: Trail,
    step: Trail['step'],
    seen: Set<object>,
  ): void {
    const property = Reflect.getOwnPropertyDescriptor(holder, key)
    this.properties.push({ parent, step, holder, key, property })
    this.add(property?.get ?? property?.value, parent, step, seen)
  }

  private checkCaptures(object: Reached, { site }: Closure, values: readonly unknown[]): void {
    site.captures.forEach(({ variable }, at) => {
      const before = object.contents.items[at]
      // Such a variable had yet to be given its first value.
      if (before === undefined || before === UNINITIALISED || Object.is(before, values[at])) return
      const step = this.planner.script.table.variables[variable]
      // A variable that is made on first use often starts as null.
      if (before === null && step.lazy) return
      throw this.refusal({ parent: object, step }, 'was set again')
    })
  }

  private refusal(trail: Trail, change: string): Refusal {
    const { name, line } = describeTrail(trail, this.planner.script)
    const inPackage = stepsOf(trail).findLast(isVariable)?.author === 'package'
    const wayOut = inPackage
      ? "that is a package's state, so compute the dataset before you change it"
      : undefined
    return this.refusalOf(name, line, change, wayOut)
  }

  private refusalOf(name: string, line: string | undefined, change: string, wayOut?: string): Refusal {
    return new Refusal(
      `The variable ${name} ${change} after ${this.method} was given a function that uses it, and before the dataset ` +
        `was computed${line ? ` (see ${line})` : ''}; ${wayOut ?? 'copy it to a const, and use that in the function'}`,
    )
  }
}
