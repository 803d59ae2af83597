// A package that travels as it is installed is loaded by Node, so nothing records its closures, and changes to its
// state cannot be seen. A task uses its own load of it, and of the top-level values that it has made.

import type { Installed } from '../packages/require.ts'
import { findProperty } from './edges.ts'
import { type Contents, type Heap, isObject } from './heap.ts'
import { type Runtime, tryGet } from './runtime.ts'

export class Unbundled {
  /** The place of the module that exports each object. */
  private readonly modules = new Map<unknown, string>()
  /** By module, or by an object that one has made, the position of the first call that was made for its effect. */
  private readonly firstCalls = new Map<unknown, number>()

  /** The job's modules have just loaded. */
  constructor(
    { loaded }: Installed,
    private readonly heap: Heap,
    private readonly runtime: Runtime,
  ) {
    for (const [place, exports] of loaded) {
      const members = isObject(exports) ? Object.keys(exports).map((key) => tryGet(exports, key)) : []
      for (const value of [exports, ...members])
        if (isObject(value) && !runtime.paths.has(value)) this.modules.set(value, place)
    }
  }

  /** Whether an object is an instance of such a package's class, or has functions of such a package's as its methods. */
  hasMade({ kind, prototype, properties }: Contents): boolean {
    if (this.modules.size === 0) return false
    if (kind === 'opaque') return !this.runtime.paths.has(this.heap.baseOf(prototype))
    return kind === 'object' && properties.some(({ value }) => this.isHiddenClosure(value))
  }

  /** The module that a call goes to. `keys` lead from `root` to the function, past the getters that esbuild puts around imports. */
  moduleCalled(root: unknown, keys: string[]): string | undefined {
    let value = root
    for (const key of this.modules.size > 0 ? keys : []) {
      if (!isObject(value) || this.modules.has(value)) break
      const { get, value: member } = findProperty(value, key) ?? {}
      value = get && this.heap.recorder.closures.get(get)?.site.author === 'bundler' ? get() : member
    }
    return this.modules.get(value)
  }

  noteCall(target: string | object, position: number): void {
    if (!this.firstCalls.has(target)) this.firstCalls.set(target, position)
  }

  /** The position of a call that may have changed this value, or the module which exports it. */
  changeTo(value: unknown): number | undefined {
    return this.firstCalls.get(this.modules.get(value) ?? value)
  }

  private isHiddenClosure(value: unknown): boolean {
    const { closures, recipes } = this.heap.recorder
    if (typeof value !== 'function' || closures.has(value) || recipes.has(value)) return false
    return !this.runtime.paths.has(value) && !this.modules.has(value)
  }
}
