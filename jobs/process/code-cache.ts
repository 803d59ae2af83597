// Compiling is a large part of the start of the command and of each task process. So the build compiles them once.
// V8 refuses a cache that another version of it has made, and then compiles the source as usual.

import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { setFlagsFromString } from 'node:v8'
import { Script } from 'node:vm'

const loaded = new Map<string, unknown>()

/** For a CommonJS bundle that has no `import()`, which a cached script cannot call. */
export function writeCodeCache(path: string): void {
  // V8 would leave each function to its first call, and so out of the cache.
  setFlagsFromString('--no-lazy')
  const script = compile(path)
  // A cache is valid only under the flags that are set when it is saved.
  setFlagsFromString('--lazy')
  writeFileSync(cacheOf(path), script.createCachedData())
}

/** Runs a bundle once and returns its exports. So too for the `.cjs` files beside it that it requires, in no circle. */
export function runWithCodeCache<Exports>(path: string): Exports {
  if (!loaded.has(path)) {
    const requireOther = createRequire(path)
    const require = (id: string): unknown =>
      id.endsWith('.cjs') ? runWithCodeCache(join(dirname(path), id)) : requireOther(id)
    const module = { exports: {} }
    compile(path, readFileSync(cacheOf(path))).runInThisContext()(require, path, module)
    loaded.set(path, module.exports)
  }
  return loaded.get(path) as Exports
}

function compile(path: string, cachedData?: Buffer): Script {
  const source = `(function (require, __filename, module) {${readFileSync(path, 'utf8')}\n})`
  return new Script(source, { filename: path, cachedData })
}

function cacheOf(path: string): string {
  return `${path}.cache`
}
