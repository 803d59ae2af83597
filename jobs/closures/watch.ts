// A dataset is computed long after it is described. If something that its function uses has changed by then,
// as a loop's variable does, the items would quietly be made with the later value.

import { Refusal } from '../engine/faults.ts'
import type { TokenOf, Watch } from './contract.ts'
import {
  describeTrail,
  differenceOf,
  forEachEdge,
  globalLabel,
  isSameProperty,
  isVariable,
  labelsOf,
  type Reached,
  snapshot,
  type Trail,
} from './edges.ts'
import { isObject, UNINITIALISED } from './heap.ts'
import type { LoadedJob } from './loaded-job.ts'
import type { Site } from './outline.ts'
import type { Closure } from './recorder.ts'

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
    private readonly job: LoadedJob,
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
      forEachEdge(contents, (child, edge, at) => {
        if (!isObject(child) || (contents.closure && edge === 'item')) return
        this.add(child, object, typeof at === 'string' || (isList && edge === 'item') ? at : undefined, seen)
      })
    }
  }

  check(): void {
    const { heap, runtime, script } = this.job
    for (const object of this.objects) {
      const now = heap.contentsOf(object.value)
      if (now.closure) this.checkCaptures(object, now.closure, now.items)
      const difference = differenceOf(object.contents, now)
      if (difference === true) throw this.refusal(object, 'was changed')
      if (difference !== false) throw this.refusal({ parent: object, label: difference }, 'was set again')
    }
    for (const seen of this.properties) {
      const { holder, key, property } = seen
      const hadValue = property?.value !== undefined || property?.get
      if (hadValue && !isSameProperty(property, Reflect.getOwnPropertyDescriptor(holder, key))) {
        throw this.refusal(seen, 'was set again')
      }
    }
    if (!this.environment) return
    const now = new Map(runtime.changedEnvironment())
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

  private add(value: unknown, parent: Trail | undefined, label: Trail['label'], seen: Set<object>): void {
    if (!isObject(value) || value === Array.prototype || seen.has(value)) return
    seen.add(value)
    const { heap, runtime } = this.job
    if (value === globalThis) this.addGlobals({ parent, label }, undefined, seen)
    if (value === process || value === process.env) this.environment ??= new Map(runtime.changedEnvironment())
    if (runtime.paths.has(value) || this.externals?.(value) !== undefined) return
    const contents = heap.contentsOf(value)
    // What stays behind may change as it likes.
    if (contents.kind === 'opaque' || this.job.isMadeAnew(value, contents)) return
    this.objects.push({ parent, label, value, contents: snapshot(contents) })
  }

  private addCaptures(object: Reached, site: Site, seen: Set<object>): void {
    const { job } = this
    site.captures.forEach(({ variable: id, keys }, at) => {
      const value = object.contents.items[at]
      const variable = job.script.outline.variables[id]
      const picked = job.pick(value, keys, this.externals)
      if (variable.lazy && job.reachesOpaque(value, this.externals)) return
      if (!picked) this.add(value, object, variable, seen)
      for (const { key } of picked ?? [])
        this.addProperty(value as object, key, { parent: object, label: variable }, key, seen)
    })
    this.addGlobals(object, site, seen)
    if (site.globals.includes('process')) this.add(process, object, undefined, seen)
  }

  private addGlobals(parent: Trail, site: Site | undefined, seen: Set<object>): void {
    for (const key of this.job.runtime.globalsFor(site)) {
      this.addProperty(globalThis, key, parent, site ? globalLabel(key, site.start) : key, seen)
    }
  }

  private addProperty(
    holder: object,
    key: string | symbol,
    parent: Trail,
    label: Trail['label'],
    seen: Set<object>,
  ): void {
    const property = Reflect.getOwnPropertyDescriptor(holder, key)
    this.properties.push({ parent, label, holder, key, property })
    this.add(property?.get ?? property?.value, parent, label, seen)
  }

  private checkCaptures(object: Reached, { site }: Closure, values: readonly unknown[]): void {
    site.captures.forEach(({ variable }, at) => {
      const before = object.contents.items[at]
      // Such a variable had yet to be given its first value.
      if (before === undefined || before === UNINITIALISED || Object.is(before, values[at])) return
      const label = this.job.script.outline.variables[variable]
      // A variable that is made on first use often starts as null.
      if (before === null && label.lazy) return
      throw this.refusal({ parent: object, label }, 'was set again')
    })
  }

  private refusal(trail: Trail, change: string): Refusal {
    const { name, line } = describeTrail(trail, this.job.script)
    const inPackage = labelsOf(trail).findLast(isVariable)?.author === 'package'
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
