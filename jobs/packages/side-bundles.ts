// A module of the job's own that a thread or a fork is to start travels as its side bundle: a bundle that Node can start from the tree.

import { existsSync, realpathSync, statSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, extname, posix, resolve, sep } from 'node:path'
import type { BuildOptions, Plugin } from 'esbuild'
import { usage } from '../bundle-errors.ts'
import { locationOf } from './location.ts'
import { SIDE_BUNDLES, SIDE_REQUIRE } from './tree.ts'

const EXTENSIONS = ['.js', '.cjs', '.mjs', '.jsx', '.ts', '.cts', '.mts', '.tsx']
const ASKS_LOCATION = /__dirname|__filename|import\s*\.\s*meta/

export interface SideBundles {
  /** The side bundles and their `require`, by their places in the tree. */
  texts: Map<string, string>
  /** The user's files that they were made from. */
  sources: string[]
}

/**
 * Adds to `modules` the file that `importer` means by `specifier`, under the paths that a task may ask for. One starts from the
 * bundle's `entry`, as `require.resolve` and a job's `__dirname` do. The file may lie there, or beside the importer.
 * The other starts from the importer, as `__dirname` does in a side bundle.
 */
export function addModule(
  modules: Map<string, string>,
  specifier: string,
  importer: string,
  entry: string,
): void {
  const from = (file: string): string => (specifier === '.' ? file : resolve(dirname(file), specifier))
  const path = from(entry)
  const places = specifier === '.' ? [path] : [path, from(importer)]
  for (const file of places.flatMap((each) => moduleAt(each) ?? [])) {
    const other = modules.get(path) ?? file
    if (realpathSync(other) !== realpathSync(file))
      throw usage(`${importer} names '${specifier}', which could be ${other} or ${file}; rename one of them`)
    modules.set(path, other)
  }
  if (importer !== entry && moduleAt(from(importer))) addModule(modules, specifier, importer, importer)
}

/** As in an import, the extension may be left out, or be that of the compiled file. */
function moduleAt(path: string): string | undefined {
  const paths = [path, path.replace(/js$/, 'ts'), ...EXTENSIONS.map((extension) => path + extension)]
  return paths.find(
    (each) => EXTENSIONS.includes(extname(each)) && existsSync(each) && statSync(each).isFile(),
  )
}

/** A side bundle keeps the module's exports, for a pool of threads that imports it. */
export function sideBundleOptions(file: string): BuildOptions {
  const helper = JSON.stringify(posix.relative(SIDE_BUNDLES, SIDE_REQUIRE))
  return {
    entryPoints: [file],
    banner: {
      js: `import { sideRequire as __sideRequire } from ${helper}
const require = __sideRequire(import.meta.url, ${JSON.stringify(file)});`,
    },
    plugins: [asUnbundled(realpathSync(file))],
  }
}

/** A side bundle's modules were written for Node, so each must know where it is, and whether it is the `main` one that was started. */
function asUnbundled(main: string): Plugin {
  // The `module` that is compared with `require.main` is now esbuild's.
  const claim = "if (typeof module === 'object' && process.argv[1] === __filename) require.main = module;"
  return {
    name: 'side-bundle',
    setup: ({ onLoad, esbuild }) =>
      onLoad({ filter: /\.[cm]?[jt]sx?$/, namespace: 'file' }, async ({ path }) => {
        const source = await readFile(path, 'utf8')
        if (path === main) {
          if (!source.includes('require.main')) return undefined
          return { contents: source.replace(/^(#!.*\n)?/, `$1${claim}`), loader: 'default' }
        }
        // A package that asks where it is travels instead.
        if (path.split(sep).includes('node_modules') || !ASKS_LOCATION.test(source)) return undefined
        const { outputFiles } = await esbuild.build({
          entryPoints: [path],
          define: locationOf(path),
          write: false,
          logLevel: 'silent',
        })
        return { contents: outputFiles[0].text }
      }),
  }
}
