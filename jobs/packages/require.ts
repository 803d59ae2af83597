// The `require` that a bundle is given. It reaches Node's own modules and what has travelled with the job, and nothing
// else that happens to be on this machine.

import { realpathSync } from 'node:fs'
import Module, { createRequire, isBuiltin } from 'node:module'
import { join, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import { IMPORTER, INSTALLED, JOB } from './tree.ts'

/** The packages that have travelled. A module of theirs is known by its place in the tree. */
export interface Installed {
  /** Where they lie on this machine. */
  dir: string
  /** The exports of those that the bundle has loaded. */
  loaded: Map<string, unknown>
  require(place: string): unknown
  import(place: string): Promise<void>
}

export type TaskRequire = NodeJS.Require & { installed: Installed }

let hasLoaded = false

/** Neither an add-on nor an ES module can be unloaded, so such a process cannot give another attempt fresh modules. */
export function hasLoadedPackages(): boolean {
  return hasLoaded
}

/** `tree` is a real path, if it exists. A side file may be a module too. */
export function taskRequire(tree: string, sideFiles: string[]): TaskRequire {
  const nodeRequire = createRequire(join(tree, JOB, sep))
  const packagesDir = join(tree, INSTALLED, sep)
  const loaded = new Map<string, unknown>()
  // Where attempts do share a process, as under --sequential, at least CommonJS starts afresh.
  for (const path of hasLoaded ? Object.keys(nodeRequire.cache) : [])
    if (path.startsWith(packagesDir) && !path.endsWith('.node')) delete nodeRequire.cache[path]

  function resolve(specifier: string): string {
    if (isBuiltin(specifier)) return specifier
    let path: string
    try {
      path = nodeRequire.resolve(specifier)
    } catch (error) {
      throw (error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND' ? notFound(specifier) : error
    }
    if (path.startsWith(packagesDir) || sideFiles.some((file) => realpathSync(file) === path)) return path
    throw notFound(specifier)
  }

  function load(path: string): unknown {
    hasLoaded = true
    return nodeRequire(path)
  }

  function require(specifier: string): unknown {
    if (!isBuiltin(specifier)) return load(resolve(specifier))
    const builtin = nodeRequire(specifier)
    return builtin === Module ? confinedModule : builtin
  }

  const installed: Installed = {
    dir: join(tree, INSTALLED),
    loaded,
    require: (place) => loaded.set(place, load(join(tree, place))).get(place),
    async import(place) {
      const importUrl = load(join(tree, IMPORTER)) as (url: string) => Promise<unknown>
      loaded.set(place, await importUrl(pathToFileURL(join(tree, place)).href))
    },
  }
  const { cache, extensions, main } = nodeRequire
  const parts = { resolve: Object.assign(resolve, { paths: () => [] }), cache, extensions, main, installed }
  const confined = Object.assign(require, parts) as TaskRequire
  // The job's `import.meta.url` names a file of the submitter's, from which Node's `createRequire` would search.
  const createConfined = (): TaskRequire => confined
  const confinedModule = new Proxy(Module, {
    get: (target, key) => (key === 'createRequire' ? createConfined : Reflect.get(target, key)),
  })
  return confined
}

function notFound(specifier: string): Error {
  const message =
    `Cannot find module '${specifier}': a task has only what is installed and what the job names outright. ` +
    "Import it, or name its package in require.resolve('…') to have all of that travel"
  return Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND' })
}
