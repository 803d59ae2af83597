// What the job finds in its process: the built-ins and Node's modules, which go by name, and the globals and
// the environment, whose changes travel.

import { runInNewContext } from 'node:vm'
import { isSameProperty } from './edges.ts'
import { isObject } from './heap.ts'
import type { Site } from './outline.ts'
import type { Recorder } from './recorder.ts'

/** A root, and then the keys that lead from it. */
export type RuntimePath = [root: 'global' | 'module' | 'hidden', name: string, ...keys: string[]]

/** Deep enough for `Intl.Collator.prototype.resolvedOptions`. */
const MAX_PATH_LENGTH = 5
const NODE_GLOBALS = ['process', 'Buffer', 'URL', 'URLSearchParams', 'TextDecoder', 'TextEncoder']
/** Built-ins that no global leads to. */
const HIDDEN: Record<string, unknown> = {
  async: Object.getPrototypeOf(async () => {}),
  generator: Object.getPrototypeOf(function* () {}),
  asyncGenerator: Object.getPrototypeOf(async function* () {}),
  typedArray: Object.getPrototypeOf(Uint8Array),
}

type Descriptors = Map<string | symbol, PropertyDescriptor | undefined>

let standardGlobals: string[] | undefined

function descriptorsOf(value: object): Descriptors {
  return new Map(Reflect.ownKeys(value).map((key) => [key, Reflect.getOwnPropertyDescriptor(value, key)]))
}

/** Some of Node's getters throw unless it was started with a flag, as that of `localStorage` does. */
export function tryGet(holder: object, key: string): unknown {
  try {
    return Reflect.get(holder, key)
  } catch {
    return undefined
  }
}

export function resolveRuntimePath([root, name, ...keys]: RuntimePath, require: NodeJS.Require): unknown {
  const start = root === 'module' ? require(name) : Reflect.get(root === 'global' ? globalThis : HIDDEN, name)
  return keys.reduce((holder, key) => holder?.[key], start)
}

/** Made before the job's modules run, so that nothing of theirs is taken for a built-in. */
export class Runtime {
  readonly paths = new Map<unknown, RuntimePath>([[globalThis, ['global', 'globalThis']]])
  /** The built-ins that a program might patch, each with its properties as they were. */
  private readonly patchable = new Map<object, Descriptors>()
  private readonly globalsBefore: Descriptors
  private readonly environments = [{ ...process.env }]

  constructor(private readonly recorder: Recorder) {
    standardGlobals ??= runInNewContext('Object.getOwnPropertyNames(globalThis)') as string[]
    const named = recorder.outline.sites.flatMap(({ globals }) => globals)
    const names = [...new Set([...standardGlobals, ...NODE_GLOBALS, ...named.sort()])]
    this.index([
      ...names.map((name): [unknown, RuntimePath] => [tryGet(globalThis, name), ['global', name]]),
      ...Object.entries(HIDDEN).map(([name, value]): [unknown, RuntimePath] => [value, ['hidden', name]]),
    ])
    this.globalsBefore = descriptorsOf(globalThis)
  }

  /** A `require` that learns the names of what it gives. */
  watching(require: NodeJS.Require): NodeJS.Require {
    return new Proxy(require, {
      apply: (target, _, [name]) => {
        const exports = target(name)
        this.index([[exports, ['module', name]]])
        return exports
      },
    })
  }

  /** Accepts what the modules patched as they loaded, since they will do the same in each task. */
  loaded(): void {
    this.environments.push({ ...process.env })
    for (const value of this.patchable.keys()) this.patchable.set(value, descriptorsOf(value))
  }

  /** The variables that have been set or deleted since before the modules ran. */
  changedEnvironment(): [name: string, value: string | undefined][] {
    const now = { ...process.env }
    const names = Object.keys(Object.assign({}, ...this.environments, now)).sort()
    const changed = names.filter((name) => this.environments.some((before) => before[name] !== now[name]))
    return changed.map((name) => [name, now[name]])
  }

  /** The globals that the job may have set, and that a site can read. Without a site, all that it has set. */
  globalsFor(site?: Site): (string | symbol)[] {
    const named = site?.globals.filter((name) => !this.globalsBefore.has(name) || this.isChanged(name)) ?? []
    if (site && !site.globals.includes('globalThis')) return named
    const isListed = (key: string | symbol): boolean =>
      Object.prototype.propertyIsEnumerable.call(globalThis, key)
    return [...named, ...Reflect.ownKeys(globalThis).filter((key) => isListed(key) && this.isChanged(key))]
  }

  /** The name of a built-in's property that has been added, or given one of the bundle's functions. */
  findPatch(): string | undefined {
    for (const [value, before] of this.patchable) {
      for (const key of Object.getOwnPropertyNames(value)) {
        const now = Reflect.getOwnPropertyDescriptor(value, key) as PropertyDescriptor
        if (isSameProperty(before.get(key), now)) continue
        if (!before.has(key) || this.isBundled(now.value ?? now.get)) {
          return [...(this.paths.get(value) as RuntimePath).slice(1), key].join('.')
        }
      }
    }
    return undefined
  }

  private isChanged(key: string | symbol): boolean {
    const [before, now] = [this.globalsBefore.get(key), Reflect.getOwnPropertyDescriptor(globalThis, key)]
    // Node loads some globals when they are first read, and then replaces the getter with the value.
    if (before?.get && isObject(now?.value)) return this.isBundled(now.value)
    return !isSameProperty(before, now)
  }

  private isBundled(value: object): boolean {
    return this.recorder.closures.has(value) || this.recorder.recipes.has(value)
  }

  /** Breadth first and in sorted order, so that a value gets the same path in every process. */
  private index(queue: [unknown, RuntimePath][]): void {
    for (const [value, path] of queue) {
      if (!(isObject(value) || typeof value === 'symbol') || this.paths.has(value)) continue
      this.paths.set(value, path)
      if (!isObject(value) || path.length === MAX_PATH_LENGTH || value === process.env) continue
      const isRoot = path.length === 2
      const descriptors = descriptorsOf(value)
      const isPatchable = isRoot ? value !== console : path.length === 3 && path[2] === 'prototype'
      if (isPatchable) this.patchable.set(value, descriptors)
      for (const key of Object.getOwnPropertyNames(value).sort()) {
        const { value: member, get, enumerable } = descriptors.get(key) as PropertyDescriptor
        // A module loads some of its parts, such as `fs.promises`, when they are first read.
        const isLazyPart = get && enumerable && isRoot && path[0] === 'module'
        // Node's own bookkeeping leads to whatever else the process has loaded.
        if (!key.startsWith('_') && key !== 'mainModule')
          queue.push([isLazyPart ? tryGet(value, key) : member, [...path, key]])
      }
    }
  }
}
