// Loads a pipeline's modules for the planner or for a task.

import { createRequire } from 'node:module'
import type { Decoder, Encoder } from './contract.ts'
import { decode } from './decode.ts'
import { encode } from './encode.ts'
import { Heap } from './heap.ts'
import { Host } from './host.ts'
import { Planner } from './planner.ts'
import { Registry } from './registry.ts'
import type { Script } from './script.ts'
import { Watcher } from './watch.ts'

/** Runs the instrumented modules, and gives the default export. */
export type RunModules = (require: NodeJS.Require, registry: Registry) => Promise<unknown>

export async function loadEncoder(script: Script, run: RunModules): Promise<Encoder> {
  const registry = new Registry(script.table)
  const host = new Host(registry)
  const definition = await run(host.watching(createRequire(script.path)), registry)
  const planner = new Planner(script, new Heap(registry), host)
  return {
    definition,
    watch(value, method, { externals } = {}) {
      planner.startWalk()
      return new Watcher(planner, value, method, externals)
    },
    encode(root, options = {}) {
      planner.startWalk()
      return encode(planner, root, options)
    },
    callSite: () => script.callSite(),
    siteOf: (error) => script.siteOf(error),
  }
}

export async function loadDecoder(script: Script, run: RunModules): Promise<Decoder> {
  const registry = new Registry(script.table)
  const require = createRequire(script.path)
  await run(require, registry)
  // Paths lead only through what exists by now. A step's own functions are compiled from the plain text.
  registry.on = false
  const loaded = { script, heap: new Heap(registry), require }
  return { decode: (bytes, options) => decode(loaded, bytes, options) }
}
