// Tells the selection what esbuild meets, and puts a stub in the bundle for each module that is left to Node.

import { readFile } from 'node:fs/promises'
import { extname } from 'node:path'
import type { OnLoadResult, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from 'esbuild'
import { isEsModule } from './installed.ts'
import { Layout } from './layout.ts'
import type { Selection } from './selection.ts'

export const STUBS = 'installed'
/** Marks the plugin's own question to esbuild, which passes through the plugin again. */
const ASKING = Symbol('asking')

/**
 * The stubs call `TaskRequire`, with the module's place in the tree. An ES module may await at its top level, so
 * it takes three: one awaits it, the next hands it to esbuild as CommonJS, whose names need not be known, and the last exports those.
 */
const STUB_TEXTS: Record<string, (place: string, stub: (kind: string) => string) => string> = {
  required: (place) => `module.exports = require.installed.require(${place})`,
  awaited: (place) => `await require.installed.import(${place})`,
  namespace: (place) => `module.exports = require.installed.loaded.get(${place})`,
  imported: (_, stub) =>
    `import ${stub('awaited')}; import all from ${stub('namespace')}
    export * from ${stub('namespace')}; export default all.default`,
}

export function packagesPlugin(selection: Selection): Plugin {
  const layout = new Layout(selection)

  async function resolve(build: PluginBuild, args: OnResolveArgs): Promise<OnResolveResult | undefined> {
    const { path, kind, importer, namespace, resolveDir, pluginData } = args
    if (namespace === STUBS) return { path, namespace }
    if (namespace !== 'file' || pluginData === ASKING) return undefined
    selection.noteImport(path, importer)
    if (selection.travelling.size === 0 || kind === 'require-resolve') return undefined
    const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: ASKING })
    if (found.namespace !== 'file' || !selection.isLeftToNode(found.path)) return undefined
    const stub = kind !== 'require-call' && isEsModule(found.path) ? 'imported' : 'required'
    return { path: `${layout.placeOf(found.path)}#${stub}`, namespace: STUBS }
  }

  /** The error has the selection leave the package to Node. */
  async function loadScript(path: string): Promise<OnLoadResult | undefined> {
    if (!selection.isBundledInPlace(path)) return undefined
    const { inPlace } = await import('./in-place.ts')
    const contents = !isEsModule(path) && inPlace(await readFile(path, 'utf8'), layout.placeOf(path))
    return contents ? { contents } : { errors: [{ text: 'Only Node can load it', location: { file: path } }] }
  }

  /** An add-on of a package stays empty only until the selection has seen it. */
  function loadBinary(path: string): OnLoadResult {
    const isAddOn = extname(path) === '.node'
    if (isAddOn && selection.installed.ownerOf(path)) return { contents: 'module.exports = {}' }
    const text = isAddOn
      ? `${path} is a native add-on, which can travel only in a package; make its folder one, and install that with npm`
      : `${path} is WebAssembly, which cannot be imported; read a package's file from the path that require.resolve gives, and send your own with --file`
    return { errors: [{ text }] }
  }

  return {
    name: 'packages',
    setup(build) {
      // Each call is a message from esbuild's process, and paths matter only once something travels.
      build.onResolve({ filter: selection.travelling.size > 0 ? /./ : /^[^./]/ }, (args) =>
        resolve(build, args),
      )
      build.onLoad({ filter: /./, namespace: STUBS }, ({ path }) => loadStub(path))
      build.onLoad({ filter: /\.(node|wasm)$/, namespace: 'file' }, ({ path }) => loadBinary(path))
      if (selection.isPipeline && selection.travelling.size > 0)
        build.onLoad({ filter: /\.[cm]?js$/, namespace: 'file' }, ({ path }) => loadScript(path))
    },
  }
}

/** Gives, for the name of a stub, the folders of the package that it loads and of all that this depends on. */
export function packagesOfStubs(selection: Selection): (name: string) => string[] | undefined {
  const layout = new Layout(selection)
  return (name) => {
    if (!name.startsWith(`${STUBS}:`)) return undefined
    const owners = [...selection.travelling].filter(({ dir }) =>
      name.startsWith(`${STUBS}:${layout.placeOf(dir)}/`),
    )
    return owners.flatMap((owner) => selection.withDependencies(owner)).map(({ dir }) => dir)
  }
}

function loadStub(path: string): OnLoadResult {
  const at = path.lastIndexOf('#')
  const place = path.slice(0, at)
  const textOf = STUB_TEXTS[path.slice(at + 1)]
  return { contents: textOf(JSON.stringify(place), (kind) => JSON.stringify(`${place}#${kind}`)) }
}
