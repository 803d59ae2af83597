// Some top-level values keep their state where nothing can look: those of a package that Node loads, such as a database in
// WebAssembly, and some of Node's own, such as a Hash. Each task makes its own, and no one can tell whether a use in the
// planner has changed the planner's. So a step is refused if it uses such a value after the planner has used one of its group.

import { webcrypto } from 'node:crypto'
import { Transform } from 'node:stream'
import { types } from 'node:util'
import type { Baseline } from './baseline.ts'
import { forEachEdge, type Trail } from './edges.ts'
import { type Contents, findProperty, type Heap, isEmitter, isObject } from './heap.ts'
import { hiddenUseRefusal, type Use } from './refusals.ts'
import type { Runtime } from './runtime.ts'
import type { Script } from './script.ts'

export class HiddenValues {
  /** The bundler's functions that have Node load a package. They stand for it, whether or not it has loaded yet. */
  private readonly loaders = new Map<unknown, number>()
  /** By group. */
  private readonly firstUses = new Map<number, Use>()
  /** What the planner has had hold of. Whatever hidden value is added to one of these later was itself got by a use. */
  private readonly held = new Set<unknown>()
  /** Functions that were given to a method, which is no use of them if it turns out to be a dataset's. */
  private readonly given = new Map<unknown, Use & { method: string }>()
  private readonly verdicts = new Map<object, boolean>()

  constructor(
    private readonly script: Script,
    private readonly heap: Heap,
    private readonly runtime: Runtime,
    private readonly baseline: Baseline,
  ) {
    script.outline.variables.forEach(({ loads, group }, id) => {
      const value = loads && heap.read(heap.recorder.topLevel, id)
      if (typeof value === 'function') this.loaders.set(value, group as number)
    })
  }

  /** Whether a value is hidden. One that only holds such a value is not. */
  has(value: object): boolean {
    if (!this.baseline.has(value)) return false
    const verdict = this.verdicts.get(value) ?? this.judge(value)
    this.verdicts.set(value, verdict)
    return verdict
  }

  read(root: unknown, keys: string[], position: number, isMethodCall: boolean, method?: string): void {
    let value = root
    let depth = 0
    for (; depth < keys.length; depth++) {
      if (!this.isNew(value)) return
      if (this.has(value) || types.isProxy(value)) break
      const { member, getter } = this.heap.memberOf(value, keys[depth])
      const receiving = getter ?? (isMethodCall && depth === keys.length - 1 ? member : undefined)
      // The job's own functions report what they do with `this`. Any other may do anything.
      if (this.heap.authorOf(receiving) === 'job') return
      if (receiving) break
      value = member
    }
    if (!this.isNew(value)) return
    const use = { position, keys: keys.slice(0, depth) }
    const mayBeForDataset = method && typeof value === 'function' && depth === keys.length
    if (mayBeForDataset && !this.given.has(value)) this.given.set(value, { ...use, method })
    else this.hold(value, use)
  }

  /** A dataset's method has been given this value, and will not call it in the planner. */
  noteGiven(value: unknown, method: string): void {
    if (this.given.get(value)?.method === method) this.given.delete(value)
  }

  /** Gives a check for the values of one step that are not copied. */
  checker(): (value: unknown, trail: Trail) => void {
    for (const [value, use] of this.given) this.hold(value, use)
    this.given.clear()
    const seen = new Set<unknown>()
    return (root, trail) => {
      for (const [group] of this.firstUses.size > 0 ? this.within(root, seen, true) : []) {
        const use = this.firstUses.get(group)
        if (use) throw hiddenUseRefusal(use, trail, this.script)
      }
    }
  }

  private isNew(value: unknown): value is object {
    return isObject(value) && !this.held.has(value) && (this.baseline.has(value) || value === globalThis)
  }

  private hold(value: unknown, { position, keys }: Use): void {
    for (const [group, more] of this.within(value, this.held, false))
      if (!this.firstUses.has(group)) this.firstUses.set(group, { position, keys: [...keys, ...more] })
  }

  /** The groups of the hidden values that can be reached from a value, each with the keys that lead there. */
  private within(root: unknown, seen: Set<unknown>, entersJob: boolean): [number, string[]][] {
    const { baseline, heap, runtime } = this
    const found: [number, string[]][] = []
    const queue: [object, string[]][] = []
    const add = (value: unknown, keys: string[]): void => {
      if (!isObject(value) || seen.has(value) || !(baseline.has(value) || value === globalThis)) return
      seen.add(value)
      if (this.has(value)) found.push([this.loaders.get(value) ?? baseline.groupOf(value), keys])
      else queue.push([value, keys])
    }
    add(root, [])
    for (const [value, keys] of queue) {
      const contents = value === globalThis ? undefined : heap.contentsOf(value)
      const site = contents?.closure?.site
      if (contents?.kind === 'opaque' && !site) continue
      const isEntered = entersJob || site?.author !== 'job'
      if (!contents || (site && isEntered))
        for (const key of runtime.globalsFor(site)) add(Reflect.get(globalThis, key), keys)
      if (!contents) continue
      forEachEdge(isEntered ? contents : { ...contents, items: [] }, (child, _, at) =>
        add(child, typeof at === 'string' && baseline.isHeldByJob(child) ? [...keys, at] : keys),
      )
    }
    return found
  }

  private judge(value: object): boolean {
    const { baseline, heap, runtime, script } = this
    if (this.loaders.has(value)) return true
    const contents = heap.contentsOf(value)
    // A WebAssembly memory's bytes are hidden with it, even where the job has reached them through a view of its own.
    if (types.isAnyArrayBuffer(value) && baseline.isAttached(value) && !baseline.packaged(value)) return true
    const isSealed = (contents.kind === 'opaque' && !contents.closure) || baseline.isAttached(value)
    if (isSealed && baseline.isHeldByJob(value) && this.isStateOfNode(value, contents)) return true
    if (!script.outline.groups.unbundled.includes(baseline.groupOf(value))) return false
    // What a logger, say, keeps of Node's is no unbundled package's, unless the job has handed it over.
    if (baseline.packaged(value) && !baseline.rootOf(value)?.wraps && !heap.recorder.resultsAtLoad.has(value))
      return false
    if (isSealed) return !(isEmitter(value) && runtime.paths.has(heap.baseOf(contents.prototype)))
    // The job's import of Node's `module` leads to any package.
    if (contents.properties.some(({ key }) => key === 'createRequire')) return true
    // A factory gives a plain object, whose methods share state with its other properties.
    const isMethod = (member: unknown): boolean =>
      typeof member === 'function' && !baseline.packaged(member) && heap.contentsOf(member).kind === 'opaque'
    if (contents.kind !== 'object' || baseline.packaged(value) || baseline.isOwn(value)) return false
    return contents.properties.some(({ value: member }) => baseline.has(member) && isMethod(member))
  }

  /** Sockets, files and the like lead out of the process, and each task is meant to have its own. Keys and promises never change. */
  isStateOfNode(value: object, { prototype }: Contents): boolean {
    if (typeof value === 'function') return isNative(value)
    if (this.heap.authorOf(findProperty(prototype, 'constructor')?.value) === 'package') return false
    if (isEmitter(value)) return value instanceof Transform
    const isKey = types.isKeyObject(value) || types.isCryptoKey(value) || value === webcrypto.subtle
    return !isKey && !types.isPromise(value)
  }
}

/** A built-in or bound function has no source. What the language gives in its place is not valid code, so no source ends like it. */
function isNative(fn: object): boolean {
  return Function.prototype.toString.call(fn).endsWith('{ [native code] }')
}
