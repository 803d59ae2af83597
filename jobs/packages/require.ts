// The `require` that a bundle is given. It reaches Node's own modules and what has travelled with the job, and nothing
// else that happens to be on this machine.

import { existsSync, realpathSync } from 'node:fs'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, isAbsolute, join, relative, resolve as resolvePath, sep } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { admitUnsent, derivedProcesses, derivedThreads } from './starters.ts'
import { IMPORTER, INSTALLED, JOB, SIDE_BUNDLES, sideBundleOf } from './tree.ts'

/** The packages that have travelled. A module of theirs is known by its place in the tree. */
export interface Installed {
  /** Where they lie on this machine. */
  dir: string
  /** The exports of those that the bundle has had Node load. */
  loaded: Map<string, unknown>
  require(place: string): unknown
  import(place: string): Promise<void>
  /** Tells a bundled module where it lies, and gives it back. */
  enter(place: string, module: NodeJS.Module): NodeJS.Module
}

export type TaskRequire = NodeJS.Require & { installed: Installed }

let hasLoaded = false

/** Neither an add-on nor an ES module can be unloaded, so such a process cannot give another attempt fresh modules. */
export function hasLoadedPackages(): boolean {
  return hasLoaded
}

/** `tree` is a real path, if it exists. A side file may be a module too. `entry` is the file that the bundle was made of. */
export function taskRequire(tree: string, sideFiles: string[], entry: string = sep): TaskRequire {
  const jobDir = join(tree, JOB, sep)
  const packagesDir = join(tree, INSTALLED, sep)
  let { cache, extensions, main } = createRequire(jobDir)
  const loaded = new Map<string, unknown>()
  const bundled = new Map<string, NodeJS.Module>()
  const builtins = new Map<unknown, unknown>()
  let isSharing = false
  // Where attempts do share a process, as under --sequential, at least CommonJS starts afresh.
  for (const path of hasLoaded ? Object.keys(cache) : [])
    if (path.startsWith(packagesDir) && !path.endsWith('.node')) delete cache[path]

  function load(path: string): unknown {
    hasLoaded = isSharing = true
    // What Node loads must find the bundle's modules, and not load them a second time, as a locale would its library.
    for (const [filename, module] of bundled) cache[filename] = module
    const exports = createRequire(jobDir)(path)
    if (path.startsWith(packagesDir) && !bundled.has(path)) loaded.set(relative(tree, path), exports)
    return exports
  }

  function hasTravelled(path: string): boolean {
    return (
      path.startsWith(packagesDir) || sideFiles.some((file) => file === path || realpathSync(file) === path)
    )
  }

  function findSideBundle(path: string): string | undefined {
    const sideBundle = join(tree, sideBundleOf(resolvePath(dirname(entry), path)))
    return existsSync(sideBundle) ? sideBundle : undefined
  }

  /** A relative path starts from the working directory, which differs from peer to peer, so it has no side bundle. */
  function locate(module: string | URL): string {
    const path = typeof module === 'string' ? module : fileURLToPath(module)
    if (hasTravelled(resolvePath(path))) return path
    return (isAbsolute(path) && findSideBundle(path)) || admitUnsent(path, entry)
  }

  function requireFrom(from: string): NodeJS.Require {
    const nodeRequire = createRequire(from)

    function resolve(specifier: string, options?: { paths?: string[] }): string {
      if (isBuiltin(specifier)) return specifier
      let path: string
      try {
        path = nodeRequire.resolve(specifier, options)
      } catch (error) {
        throw (error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND' ? notFound(specifier) : error
      }
      if (hasTravelled(path)) return path
      throw notFound(specifier)
    }

    function resolveOrFindSideBundle(specifier: string, options?: { paths?: string[] }): string {
      return (
        (from === jobDir && specifier.startsWith('.') && findSideBundle(specifier)) ||
        resolve(specifier, options)
      )
    }

    function require(specifier: string): unknown {
      if (!isBuiltin(specifier)) return load(resolve(specifier))
      const builtin = nodeRequire(specifier)
      if (!builtins.has(builtin)) builtins.set(builtin, confine(specifier.replace('node:', ''), builtin))
      return builtins.get(builtin)
    }

    // Behind getters, a pipeline does not take Node's records for the state of a package that holds this function.
    return Object.defineProperties(require as NodeJS.Require, {
      resolve: { value: Object.assign(resolveOrFindSideBundle, { paths: () => [] }) },
      cache: { get: () => cache },
      extensions: { get: () => extensions },
      main: { get: () => main, set: (module) => (main = module) },
    })
  }

  const installed: Installed = {
    dir: join(tree, INSTALLED),
    loaded,
    require: (place) => load(join(tree, place)),
    async import(place) {
      const importUrl = load(join(tree, IMPORTER)) as (url: string) => Promise<unknown>
      loaded.set(place, await importUrl(pathToFileURL(join(tree, place)).href))
    },
    enter(place, module) {
      const filename = join(tree, place)
      const require = requireFrom(filename)
      Object.assign(module, {
        id: filename,
        filename,
        path: dirname(filename),
        paths: [],
        loaded: true,
        require,
      })
      bundled.set(filename, module)
      if (isSharing) cache[filename] = module
      return module
    },
  }
  const confined = Object.assign(requireFrom(jobDir), { installed })
  // The job's `import.meta.url` names a file of the submitter's, from which Node's `createRequire` would search.
  const createConfined = (from: string | URL): NodeJS.Require =>
    typeof from === 'string' && from.startsWith(packagesDir) ? requireFrom(from) : confined

  function confine(name: string, builtin: ReturnType<NodeJS.Require>): unknown {
    if (name === 'worker_threads') return derivedThreads(builtin, locate)
    if (name === 'child_process') return derivedProcesses(builtin, locate)
    if (name !== 'module') return builtin
    return new Proxy(builtin, {
      get: (target, key) => (key === 'createRequire' ? createConfined : Reflect.get(target, key)),
    })
  }
  return confined
}

/** For the side bundle at `url`, which was made of `file`. */
export function sideRequire(url: string, file: string): TaskRequire {
  const sideBundle = fileURLToPath(url)
  // A module learns that it is the one that was started by comparing this with its own path.
  if (process.argv[1] === sideBundle) process.argv[1] = file
  return taskRequire(sideBundle.slice(0, sideBundle.lastIndexOf(join(sep, SIDE_BUNDLES))), [], file)
}

function notFound(specifier: string): Error {
  const message =
    `Cannot find module '${specifier}': a task has only what is installed and what the job names outright. ` +
    "Import it, or name its package in require.resolve('…') to have all of that travel"
  return Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND' })
}
