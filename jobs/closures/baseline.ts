// The job's objects as they were when its modules had loaded. A task loads the same modules, so it has a
// twin of each, which it finds by the same path from a top-level variable.

import { EventEmitter } from 'node:events'
import { type EdgeKind, forEachEdge, snapshot } from './edges.ts'
import { type Cell, type Contents, type Heap, isObject, type Listener, type Property } from './heap.ts'
import type { Variable } from './outline.ts'
import type { Closure } from './recorder.ts'
import type { Runtime } from './runtime.ts'

/** A top-level variable's index or a global's name, and then the edges that lead from it. */
export type Path = [root: number | string, ...edges: [EdgeKind, string | number][]]

interface Entry {
  parent: Entry | undefined
  edge: EdgeKind | undefined
  at: string | number
  /** The job's own variables and data lead to it, with no object of a package's or of Node's on the way. */
  isHeldByJob: boolean
  /** Kept only for a package's objects. A task uses its twins of those, and is sent only what differs from this. */
  contents?: Contents
  /** The objects that it held, each with the name of its property if it has one. */
  links?: Link[]
  /** The properties in which it held something of the job's own. */
  ownProperties?: Property[]
  listeners?: Listener[]
}

type Link = [key: string | undefined, child: object]

/** A boxed variable that existed when the modules had loaded. */
export interface OriginalVariable {
  /** A closure that uses it, unless it is a top-level variable. */
  holder: object | undefined
  id: number
  value: unknown
  inPackage: boolean
}

export class Baseline {
  /** The objects that the job holds, and whose contents a package or Node decides. */
  readonly packageMade: object[] = []
  private readonly entries = new Map<unknown, Entry>()
  readonly variables: OriginalVariable[] = []
  /** Objects that the job's top level wrote as literals or made with `new`. They are the job's even if a package holds them. */
  private readonly constructed = new Set<unknown>()
  /** Parts of opaque objects, such as a WebAssembly instance's memory. A copy would be cut off from its owner. */
  private readonly attached = new Set<unknown>()

  constructor(
    private readonly heap: Heap,
    private readonly runtime: Runtime,
  ) {
    const { topLevel, outline } = heap.recorder
    const own: [unknown, number | string][] = []
    const packaged: [unknown, number][] = []
    outline.variables.forEach((variable, id) => {
      if (!variable.topLevel) return
      const value = heap.read(topLevel, id)
      const inPackage = variable.author !== 'job'
      if (!inPackage && variable.constructed && isObject(value)) this.constructed.add(value)
      if (variable.boxed) this.variables.push({ holder: undefined, id, value, inPackage })
      ;(inPackage ? packaged : own).push([value, id])
    })
    for (const key of runtime.globalsFor())
      if (typeof key === 'string') own.push([Reflect.get(globalThis, key), key])
    // A package that Node loads is given its own values, even if a bundled one holds them too.
    for (const wraps of [true, undefined])
      this.walk(
        packaged.filter(([, id]) => outline.variables[id].wraps === wraps),
        true,
      )
    this.walk(own, false)
  }

  has(value: unknown): boolean {
    return this.entries.has(value)
  }

  isHeldByJob(value: unknown): boolean {
    return this.entries.get(value)?.isHeldByJob ?? false
  }

  /** The top-level variable that leads to a value, unless a global does. */
  rootOf(value: unknown): Variable | undefined {
    const [root] = this.pathOf(value)
    return typeof root === 'number' ? this.heap.recorder.outline.variables[root] : undefined
  }

  groupOf(value: unknown): number {
    return this.rootOf(value)?.group ?? this.heap.recorder.outline.groups.ofGlobals
  }

  /** What an object held, if it is a package's. */
  packaged(value: unknown): Contents | undefined {
    return this.entries.get(value)?.contents
  }

  linksOf(value: object): Link[] {
    return this.entries.get(value)?.links ?? []
  }

  ownPropertiesOf(value: object): Property[] {
    return this.entries.get(value)?.ownProperties ?? []
  }

  listenersOf(value: object): Listener[] {
    return this.entries.get(value)?.listeners ?? []
  }

  /** A boxed variable that a closure uses. */
  variableOf(closure: object, id: number): OriginalVariable | undefined {
    return this.variables.find((each) => each.id === id && (each.holder ?? closure) === closure)
  }

  isAttached(value: unknown): boolean {
    return this.attached.has(value)
  }

  /** Whether the job's code made a value. Such a value is copied to the tasks even if a package holds it. */
  isOwn(value: unknown): boolean {
    return (
      this.constructed.has(value) || this.heap.recorder.closures.get(value as object)?.site.author === 'job'
    )
  }

  /** Whether a package or Node, and not the job, decides what an object holds. */
  isPackageMade({ closure, prototype }: Contents): boolean {
    if (closure) return closure.site.author === 'package'
    for (let link = prototype; link; link = Object.getPrototypeOf(link)) {
      if (link === EventEmitter.prototype || this.packaged(link)) return true
      const { value: type } = Object.getOwnPropertyDescriptor(link, 'constructor') ?? {}
      if (type) return this.heap.recorder.closures.get(type)?.site.author === 'package'
    }
    return false
  }

  pathOf(value: unknown): Path {
    const edges: [EdgeKind, string | number][] = []
    let entry = this.entries.get(value) as Entry
    for (; entry.parent; entry = entry.parent) edges.push([entry.edge as EdgeKind, entry.at])
    return [entry.at, ...edges.reverse()]
  }

  /** The boxed variables that the modules made, each by its cell. To be called within `Heap.withCells`. */
  cells(): Map<Cell, OriginalVariable> {
    const { recorder } = this.heap
    const cells = new Map<Cell, OriginalVariable>()
    for (const variable of this.variables) {
      const { holder, id } = variable
      const cell = this.heap.cellOf(recorder.accessorOf(holder && recorder.closures.get(holder), id), id)
      if (!cells.has(cell)) cells.set(cell, variable)
    }
    return cells
  }

  private walk(roots: [unknown, number | string][], inPackage: boolean): void {
    const queue: [object, Entry][] = []
    const add = (
      value: unknown,
      parent: Entry | undefined,
      edge: EdgeKind | undefined,
      at: string | number,
      isHeldByJob: boolean,
    ): void => {
      if (!isObject(value) && typeof value !== 'symbol') return
      if (this.entries.has(value) || this.runtime.paths.has(value) || (inPackage && this.isOwn(value))) return
      const entry = { parent, edge, at, isHeldByJob }
      this.entries.set(value, entry)
      if (isObject(value)) queue.push([value, entry])
    }
    for (const [value, root] of roots) add(value, undefined, undefined, root, !inPackage)
    for (const [value, entry] of queue) {
      const contents = this.heap.contentsOf(value)
      if (contents.kind === 'opaque' && !contents.closure)
        for (const part of contents.items) this.attached.add(part)
      if (inPackage)
        entry.contents = this.attached.has(value) ? { ...contents, kind: 'opaque' } : snapshot(contents)
      if (contents.closure) this.addVariables(value, contents.closure, contents.items, inPackage)
      const listeners = this.heap.listenersOf(value)
      if (listeners.length > 0) entry.listeners = listeners
      const own = contents.properties.filter(({ value, get, set }) =>
        [value, get, set].some((part) => this.isOwn(part)),
      )
      if (own.length > 0 && !inPackage) entry.ownProperties = own
      const isPackageMade = entry.isHeldByJob && this.isPackageMade(contents)
      if (isPackageMade) this.packageMade.push(value)
      const isJobs =
        entry.isHeldByJob && !isPackageMade && (contents.kind !== 'opaque' || Boolean(contents.closure))
      forEachEdge(contents, (child, edge, at) => {
        add(child, entry, edge, at, isJobs)
        if (inPackage || !isObject(child) || !this.entries.has(child)) return
        entry.links ??= []
        entry.links.push([typeof at === 'string' ? at : undefined, child])
      })
    }
  }

  private addVariables(
    holder: object,
    { site }: Closure,
    values: readonly unknown[],
    inPackage: boolean,
  ): void {
    site.captures.forEach(({ variable: id }, at) => {
      const { boxed, topLevel } = this.heap.recorder.outline.variables[id]
      if (boxed && !topLevel) this.variables.push({ holder, id, value: values[at], inPackage })
    })
  }
}

/** Finds twins in a task. */
export class PathFinder {
  private readonly contents = new Map<object, Contents>()

  constructor(private readonly heap: Heap) {}

  /** Gives `undefined` if the modules made nothing there this time. */
  find([root, ...edges]: Path): unknown {
    const { heap } = this
    let value =
      typeof root === 'string' ? Reflect.get(globalThis, root) : heap.read(heap.recorder.topLevel, root)
    for (const [wantedEdge, wantedAt] of edges) {
      if (!isObject(value)) return undefined
      const contents = this.contents.get(value) ?? heap.contentsOf(value)
      this.contents.set(value, contents)
      value = undefined
      forEachEdge(contents, (child, edge, at) => {
        if (edge === wantedEdge && at === wantedAt) value = child
      })
    }
    return value
  }
}
