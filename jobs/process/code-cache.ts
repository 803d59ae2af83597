// Every job starts task processes, and compiling the engine is a fifth of each start. So the build compiles it once.
// V8 refuses a cache that another version of it has made, and then compiles the source as usual.

import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { setFlagsFromString } from 'node:v8'
import { Script } from 'node:vm'

/** For a CommonJS bundle that exports nothing and has no `import()`, which a cached script cannot call. */
export function writeCodeCache(path: string): void {
  // V8 would leave each function to its first call, and so out of the cache.
  setFlagsFromString('--no-lazy')
  const script = compile(path)
  // A cache is valid only under the flags that are set when it is saved.
  setFlagsFromString('--lazy')
  writeFileSync(cacheOf(path), script.createCachedData())
}

export function runWithCodeCache(path: string): void {
  compile(path, readFileSync(cacheOf(path))).runInThisContext()(createRequire(path), path)
}

function compile(path: string, cachedData?: Buffer): Script {
  const source = `(function (require, __filename) {${readFileSync(path, 'utf8')}\n})`
  return new Script(source, { filename: path, cachedData })
}

function cacheOf(path: string): string {
  return `${path}.cache`
}
