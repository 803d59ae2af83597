// What the planner knows of a job that it has loaded, and the rules on what travels that watching and
// encoding share.

import { EventEmitter } from 'node:events'
import { types } from 'node:util'
import type { Installed } from '../packages/require.ts'
import { Assignments } from './assignments.ts'
import { Baseline, type OriginalVariable } from './baseline.ts'
import { Calls } from './calls.ts'
import type { TokenOf } from './contract.ts'
import { findProperty, forEachEdge } from './edges.ts'
import { type Cell, type Contents, type Heap, isObject, type Property } from './heap.ts'
import type { Usage } from './outline.ts'
import type { Runtime } from './runtime.ts'
import type { Script } from './script.ts'
import { Unbundled } from './unbundled.ts'

export class LoadedJob {
  readonly baseline: Baseline
  readonly assignments = new Assignments((value) => isObject(value) && this.baseline.has(value))
  readonly calls: Calls
  readonly unbundled: Unbundled
  private readonly twinHolders = new Map<object, boolean>()
  /** Objects that the last search found to lead to nothing opaque. */
  private harmless = new WeakSet<object>()

  /** The job's modules have just loaded. */
  constructor(
    readonly script: Script,
    readonly heap: Heap,
    readonly runtime: Runtime,
    installed: Installed,
  ) {
    this.unbundled = new Unbundled(installed, heap, runtime)
    runtime.loaded()
    this.baseline = new Baseline(heap, runtime)
    this.calls = new Calls(heap, this.unbundled, {
      isPackageTwin: (value) => this.isPackageTwin(value),
      holdsPackageTwin: (value) => this.holdsPackageTwin(value),
      travels: (value) =>
        runtime.paths.has(value) || this.baseline.isOwn(value) || Boolean(this.baseline.packaged(value)),
    })
    heap.recorder.assignments = this.assignments
    heap.recorder.calls = this.calls
  }

  /** Forgets what the last walk found, since the job's code may have run and changed it. */
  startWalk(): void {
    this.harmless = new WeakSet()
  }

  /**
   * Whether a task uses its own twin of a top-level value. A package's object with something opaque inside,
   * such as a client with a socket, is made anew as a whole, because the socket's listeners belong to the twin.
   */
  isMadeAnew(value: object, contents: Contents): boolean {
    const { baseline } = this
    if (!baseline.has(value)) return false
    if (contents.kind === 'opaque' || baseline.isAttached(value)) return true
    if (baseline.packaged(value)) return false
    if (this.unbundled.hasMade(contents) && !baseline.isOwn(value)) return true
    return baseline.isPackageMade(contents) && this.reachesOpaque(value)
  }

  private isPackageTwin(value: object): boolean {
    const contents = this.heap.contentsOf(value)
    const isPackageMade = this.baseline.isPackageMade(contents) || this.unbundled.hasMade(contents)
    return isPackageMade && this.isMadeAnew(value, contents)
  }

  /** This is asked at many of the job's calls, so each value is read only once. */
  private holdsPackageTwin(value: object): boolean {
    if (!this.baseline.has(value)) return false
    const isTwinMethod = ([, child]: [unknown, object]): boolean =>
      typeof child === 'function' && !this.baseline.packaged(child) && this.isPackageTwin(child)
    const holds =
      this.twinHolders.get(value) ??
      (this.isPackageTwin(value) || this.baseline.linksOf(value).some(isTwinMethod))
    this.twinHolders.set(value, holds)
    return holds
  }

  /** Whether a variable is like `pool` in `pool ??= connect()`, which a task can fill for itself. */
  isRemadeOnUse({ id, value }: Cell, original: OriginalVariable): boolean {
    return Boolean(this.script.outline.variables[id].lazy) && !original.value && this.reachesOpaque(value)
  }

  /** A package's emitter counts as opaque: a pool or a log file is one, even when it holds only numbers. */
  reachesOpaque(root: unknown, externals?: TokenOf): boolean {
    const { baseline, heap, runtime } = this
    const reached = new Set<object>()
    const add = (value: unknown): void => {
      if (
        !isObject(value) ||
        this.harmless.has(value) ||
        runtime.paths.has(value) ||
        baseline.packaged(value)
      )
        return
      if (heap.recorder.closures.get(value)?.site.author !== 'job' && externals?.(value) === undefined)
        reached.add(value)
    }
    add(root)
    for (const value of reached) {
      const contents = heap.contentsOf(value)
      if (contents.kind === 'opaque' && typeof value !== 'function') return true
      if (heap.baseOf(contents.prototype) === EventEmitter.prototype && baseline.isPackageMade(contents))
        return true
      forEachEdge(contents, add)
    }
    for (const value of reached) this.harmless.add(value)
    return false
  }

  /**
   * The keys that a function reads of an object, itself or through the methods that it calls, and the names of those.
   * Gives nothing if one of them may do anything else with the object.
   */
  followMethods(value: unknown, usage: Usage): { keys: string[]; methods: string[] } | undefined {
    if (!usage.keys || !isObject(value)) return undefined
    const keys = new Set(usage.keys)
    const names = new Set(usage.methods)

    for (const name of names) {
      const method = findProperty(value, name)?.value
      const site = this.heap.recorder.closures.get(method)?.site
      if (!site?.self.keys || site.usesSuper || site.obstacle) return undefined

      for (const key of site.self.keys) keys.add(key)
      for (const other of site.self.methods ?? []) names.add(other)
    }
    return { keys: [...keys], methods: [...names] }
  }

  /** The properties that a function reads of an object, if it can do without the rest of the object. */
  pick(value: unknown, keys: string[] | undefined, externals?: TokenOf): Property[] | undefined {
    if (!keys || typeof value !== 'object' || value === null || types.isProxy(value)) return undefined
    const { baseline, heap, runtime } = this
    if (runtime.paths.has(value) || baseline.packaged(value) || externals?.(value) !== undefined)
      return undefined
    if (Array.isArray(value)) return undefined
    const picked: Property[] = []
    for (const key of keys) {
      const property = Reflect.getOwnPropertyDescriptor(value, key)
      // Any other getter may read the rest through `this`.
      const isArrow = property?.get && heap.recorder.closures.get(property.get)?.site.form === 'arrow'
      if (!property || !('value' in property || isArrow)) return undefined
      picked.push({ ...property, key })
    }
    const contents = heap.contentsOf(value)
    return contents.kind === 'object' && !this.isMadeAnew(value, contents) ? picked : undefined
  }
}
