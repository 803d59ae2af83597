// Loads a pipeline's modules for the planner or for a task.

import type { TaskRequire } from '../packages/require.ts'
import type { Aliases, Decoder, Encoder } from './contract.ts'
import { decode } from './decode.ts'
import { encode } from './encode.ts'
import { Heap } from './heap.ts'
import { LoadedJob } from './loaded-job.ts'
import { Recorder } from './recorder.ts'
import { Runtime } from './runtime.ts'
import type { Script } from './script.ts'
import { Watcher } from './watch.ts'

/** No side file has such a name. */
const PACKAGES_ALIAS = '/packages'

/** Runs the instrumented modules, and gives the default export. */
export type RunModules = (require: NodeJS.Require, recorder: Recorder) => Promise<unknown>

export async function loadEncoder(script: Script, require: TaskRequire, run: RunModules): Promise<Encoder> {
  const recorder = new Recorder(script.outline)
  const runtime = new Runtime(recorder)
  const definition = await run(runtime.watching(require), recorder)
  const job = new LoadedJob(script, new Heap(recorder), runtime, Object(definition).pipeline)
  return {
    definition,
    watch(value, method, { externals } = {}) {
      job.hidden.noteGiven(value, method)
      job.startWalk()
      return new Watcher(job, value, method, externals)
    },
    encode(root, options = {}) {
      job.startWalk()
      return encode(job, root, withPackages(options, require))
    },
    setup: () => ({
      bundle: script.source,
      code: script.outline.setup.map(([start, end]) => script.source.slice(start, end)).join('\n'),
    }),
    callSite: () => script.callSite(),
    codeAt: (site) => script.codeAt(site),
    siteOf: (trace) => script.siteOf(trace),
  }
}

export async function loadDecoder(script: Script, require: TaskRequire, run: RunModules): Promise<Decoder> {
  const recorder = new Recorder(script.outline)
  await run(require, recorder)
  // A task records only so as to find twins, and those all exist by now.
  recorder.on = false
  const loaded = { script, heap: new Heap(recorder), require }
  return { decode: (bytes, options) => decode(loaded, bytes, withPackages(options, require)) }
}

/** The path of a package's file, as `require.resolve` gives it, differs from peer to peer. */
function withPackages<Options extends { aliases?: Aliases }>(
  options: Options,
  { installed }: TaskRequire,
): Options {
  return { ...options, aliases: [...(options.aliases ?? []), [PACKAGES_ALIAS, installed.dir]] }
}
