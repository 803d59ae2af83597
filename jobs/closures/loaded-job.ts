// What the planner knows of a job that it has loaded, and the rules on what travels that watching and
// encoding share.

import { EventEmitter } from 'node:events'
import { types } from 'node:util'
import { Assignments } from './assignments.ts'
import { Baseline, type OriginalVariable } from './baseline.ts'
import { type Call, Calls } from './calls.ts'
import type { TokenOf } from './contract.ts'
import { forEachEdge } from './edges.ts'
import { type Cell, type Contents, findProperty, type Heap, isObject, type Property } from './heap.ts'
import { HiddenValues } from './hidden.ts'
import { MadeOnUse } from './made-on-use.ts'
import type { Keys, Usage } from './outline.ts'
import type { Observer } from './recorder.ts'
import type { Runtime } from './runtime.ts'
import type { Script } from './script.ts'
import { TwinStates } from './twin-state.ts'

export class LoadedJob implements Observer<Call> {
  readonly baseline: Baseline
  readonly assignments = new Assignments((value) => isObject(value) && this.baseline.has(value))
  readonly calls: Calls
  readonly hidden: HiddenValues
  readonly twinStates: TwinStates
  private readonly madeOnUse: MadeOnUse
  private readonly twinHolders = new Map<object, boolean>()
  /** Objects that the last search found to lead to nothing opaque. */
  private harmless = new WeakSet<object>()

  /** The job's modules have just loaded. */
  constructor(
    readonly script: Script,
    readonly heap: Heap,
    readonly runtime: Runtime,
    pipeline: unknown,
  ) {
    runtime.loaded()
    this.baseline = new Baseline(heap, runtime)
    this.hidden = new HiddenValues(script, heap, runtime, this.baseline)
    const twins = this.baseline.packageMade.filter((value) => this.isPackageTwin(value))
    this.twinStates = new TwinStates(heap, runtime, this.baseline, twins)
    this.madeOnUse = new MadeOnUse(
      heap,
      this.baseline,
      this.twinStates,
      (value) => this.reachesOpaque(value),
      pipeline,
    )
    this.calls = new Calls(
      heap,
      this.baseline,
      this.twinStates,
      (value) => this.madeOnUse.has(value) || this.holdsPackageTwin(value),
    )
    heap.recorder.assignments = this.assignments
    heap.recorder.observer = this
  }

  read(root: unknown, keys: string[], position: number, isMethodCall: boolean, method?: string): void {
    this.hidden.read(root, keys, position, isMethodCall, method)
    if (this.madeOnUse.note(root, position)) this.calls.adopt(root as object)
  }

  begin(position: number, roots: unknown[], chains: Keys[]): Call | undefined {
    return this.calls.begin(position, roots, chains)
  }

  end(call: Call | undefined, result: unknown, position: number): void {
    if (call) this.calls.end(call, result, position)
    if (this.madeOnUse.note(result, position)) this.calls.adopt(result as object)
  }

  /** Forgets what the last walk found, since the job's code may have run and changed it. */
  startWalk(): void {
    this.harmless = new WeakSet()
    // A pool closes its idle connections, so they must be seen while it has them.
    for (const value of this.madeOnUse.values()) this.twinStates.hasConnected(value)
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
    if (this.hidden.has(value)) return true
    return baseline.isPackageMade(contents) && this.reachesOpaque(value)
  }

  /** Whether a bundled package or Node made a value, and each task makes its own. */
  private isPackageTwin(value: object): boolean {
    const contents = this.heap.contentsOf(value)
    return (
      this.baseline.isPackageMade(contents) && this.isMadeAnew(value, contents) && !this.hidden.has(value)
    )
  }

  /**
   * Whether it is such a value, or a plain object whose methods are, as a package's factory gives. This is asked at
   * many of the job's calls, so each value is read only once.
   */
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

  /** What the job's code has called or set in the packages that may share state with a value. */
  usedPackagesOf(value: object): object[] {
    const { baseline, calls, assignments } = this
    const group = baseline.groupOf(value)
    const used = [...calls.inPackages, ...assignments.holders()]
    return used.filter((each) => baseline.packaged(each) && baseline.groupOf(each) === group)
  }

  /** Whether a variable is like `pool` in `pool ??= connect()`, which a task can fill for itself. */
  isRemadeOnUse({ id, value }: Cell, original: OriginalVariable): boolean {
    return Boolean(this.script.outline.variables[id].lazy) && !original.value && this.reachesOpaque(value)
  }

  /** Of a value that the planner has made on first use. */
  mayHaveChangedSinceMade(value: object): boolean {
    const contents = this.heap.contentsOf(value)
    if (contents.kind === 'opaque' && this.hidden.isStateOfNode(value, contents)) return true
    return this.madeOnUse.isChanged(value) || this.calls.changeTo(value) !== undefined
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
