// A dataset is computed long after it is described. If something that its function uses has changed by then,
// as a loop's variable does, the items would quietly be made with the later value.

import { Refusal } from '../engine/faults.ts'
import type { TokenOf, Watch } from './contract.ts'
import {
  describeTrail,
  differenceOf,
  forEachEdge,
  globalLabel,
  isSameList,
  isSameProperty,
  isVariable,
  labelsOf,
  type Reached,
  snapshot,
  type Trail,
} from './edges.ts'
import { findProperty, isObject, UNINITIALISED } from './heap.ts'
import type { LoadedJob } from './loaded-job.ts'
import { type Amendment, type Amendments, amendmentsOf, partsOf } from './made-anew.ts'
import type { Site } from './outline.ts'
import type { Closure } from './recorder.ts'

const COPY_IT =
  'copy it to a const, and use that in the function. ' +
  'If using it is what changes it, as with a cache, use it before that call or after the action'

/** One property that is watched, of an object that is not watched as a whole. */
interface SeenProperty extends Trail {
  holder: object
  key: string | symbol
  property: PropertyDescriptor | undefined
}

/** A value that is made anew, of which only what is sent after its twin is watched. */
interface SeenAnew extends Trail {
  value: object
  amendments: Amendments
}

/** The rows that one array holds. */
interface SeenRows {
  parent: Trail
  items: readonly unknown[]
  /** For each row in turn: its index, its length and its elements. */
  copy: unknown[]
}

function missingFrom(known: Amendment[], amendments: Amendment[]): Amendment[] {
  const factsOf = ({ action, property }: Amendment): unknown[] => {
    const isList = action === 'refill' || action === 'overwrite'
    return [action, ...(isList ? property.value : partsOf(property))]
  }
  const byHolder = new Map<object, Map<unknown, unknown[][]>>()
  for (const each of known) {
    const byKey = byHolder.get(each.holder) ?? new Map<unknown, unknown[][]>()
    byHolder.set(
      each.holder,
      byKey.set(each.property.key, [...(byKey.get(each.property.key) ?? []), factsOf(each)]),
    )
  }
  return amendments.filter(
    (each) =>
      !byHolder
        .get(each.holder)
        ?.get(each.property.key)
        ?.some((facts) => isSameList(facts, factsOf(each))),
  )
}

export class Watcher implements Watch {
  private readonly objects: Reached[] = []
  private readonly properties: SeenProperty[] = []
  private readonly madeAnew: SeenAnew[] = []
  private readonly rows: SeenRows[] = []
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
      if (contents.kind === 'array') this.addElements(object, seen)
      const areItemsAdded = contents.closure || contents.kind === 'array'
      forEachEdge(areItemsAdded ? { ...contents, items: [] } : contents, (child, _, at) =>
        this.add(child, object, typeof at === 'string' ? at : undefined, seen),
      )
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
      if (hadValue && !isSameProperty(property, findProperty(holder, key))) {
        throw this.refusal(seen, 'was set again')
      }
    }
    for (const seen of this.rows) this.checkRows(seen)
    for (const seen of this.madeAnew) this.checkAmendments(seen)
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
    if (this.job.isMadeAnew(value, contents)) {
      const amendments = amendmentsOf(this.job, value, { parent, label })
      this.madeAnew.push({ parent, label, value, amendments })
      for (const each of amendments.given)
        for (const part of partsOf(each.property)) this.add(part, each.parent, each.label, seen)
    } else if (contents.kind !== 'opaque')
      this.objects.push({ parent, label, value, contents: snapshot(contents) })
  }

  private addElements(array: Reached, seen: Set<object>): void {
    const { items } = array.contents
    const copy: unknown[] = []
    items.forEach((item, at) => {
      if (!this.job.heap.isRow(item) || Object.keys(item).length !== item.length)
        this.add(item, array, at, seen)
      else {
        copy.push(at, item.length)
        for (const element of item) copy.push(element)
      }
    })
    if (copy.length > 0) this.rows.push({ parent: array, items, copy })
  }

  private addCaptures(object: Reached, site: Site, seen: Set<object>): void {
    const { job } = this
    site.captures.forEach((capture, at) => {
      const value = object.contents.items[at]
      const variable = job.script.outline.variables[capture.variable]
      const used = job.followMethods(value, capture)
      const picked = job.pick(value, used?.keys, this.externals)
      if (variable.lazy && job.reachesOpaque(value, this.externals)) return
      if (!picked) this.add(value, object, variable, seen)
      for (const key of used && picked ? [...used.keys, ...used.methods] : [])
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
    const property = findProperty(holder, key)
    this.properties.push({ parent, label, holder, key, property })
    this.add(property?.get ?? property?.value, parent, label, seen)
  }

  private checkRows({ parent, items, copy }: SeenRows): void {
    for (let next = 0; next < copy.length; ) {
      const index = copy[next++] as number
      const length = copy[next++] as number
      const row = items[index] as unknown[]
      let isSame = row.length === length && Object.keys(row).length === length
      for (let at = 0; at < length; at++) isSame &&= Object.is(row[at], copy[next++])
      if (!isSame) throw this.refusal({ parent, label: index }, 'was changed')
    }
  }

  private checkAmendments(seen: SeenAnew): void {
    const now = amendmentsOf(this.job, seen.value, seen)
    const given = missingFrom(seen.amendments.given, now.given)
    if (given.length > 0) throw this.refusal(given[0], 'was set again')
    // What only queries have changed is the value's own bookkeeping.
    const { changed } = seen.amendments
    const configured = [...missingFrom(changed, now.changed), ...missingFrom(now.changed, changed)].find(
      ({ holder }) => this.job.calls.changeTo(holder) !== undefined,
    )
    if (configured) throw this.refusal(configured, 'was changed')
  }

  private checkCaptures(object: Reached, { site }: Closure, values: readonly unknown[]): void {
    site.captures.forEach(({ variable }, at) => {
      const before = object.contents.items[at]
      // Giving a variable its first value is no change: a function may be written above what it uses.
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
      ? "that is a package's state, perhaps only a cache, so " +
        'make your other calls to the package before that call or after the action'
      : undefined
    return this.refusalOf(name, line, change, wayOut)
  }

  private refusalOf(name: string, line: string | undefined, change: string, wayOut?: string): Refusal {
    return new Refusal(
      `The variable ${name} ${change} after ${this.method} was given a function that uses it, and before the dataset ` +
        `was computed${line ? ` (see ${line})` : ''}; ${wayOut ?? COPY_IT}`,
    )
  }
}
