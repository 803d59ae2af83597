// A module of the job's own that a thread or a fork is to start travels as its twin: a bundle that Node can start from the tree.

import { existsSync, realpathSync, statSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, extname, posix, resolve } from 'node:path'
import type { BuildOptions, Plugin } from 'esbuild'
import { usage } from '../bundle-errors.ts'
import { TWIN_REQUIRE, TWINS } from './tree.ts'

const EXTENSIONS = ['.js', '.cjs', '.mjs', '.jsx', '.ts', '.cts', '.mts', '.tsx']

export interface Twins {
  /** The twins and their `require`, by their places in the tree. */
  texts: Map<string, string>
  /** The user's files that they were made from. */
  sources: string[]
}

/**
 * Adds to `modules` the file that `importer` means by `specifier`, under the path that a task will ask for. That starts from the
 * bundle's `entry`, where all its modules are told that they are. The file may lie there, or beside the importer.
 */
export function addModule(
  modules: Map<string, string>,
  specifier: string,
  importer: string,
  entry: string,
): void {
  const from = (file: string): string => (specifier === '.' ? entry : resolve(dirname(file), specifier))
  const path = from(entry)
  for (const file of [path, from(importer)].flatMap((each) => moduleAt(each) ?? [])) {
    const other = modules.get(path) ?? file
    if (realpathSync(other) !== realpathSync(file))
      throw usage(`${importer} names '${specifier}', which could be ${other} or ${file}; rename one of them`)
    modules.set(path, other)
  }
}

/** As in an import, the extension may be left out, or be that of the compiled file. */
function moduleAt(path: string): string | undefined {
  const paths = [path, path.replace(/js$/, 'ts'), ...EXTENSIONS.map((extension) => path + extension)]
  return paths.find(
    (each) => EXTENSIONS.includes(extname(each)) && existsSync(each) && statSync(each).isFile(),
  )
}

/** A twin keeps the module's exports, for a pool of threads that imports it. */
export function twinOptions(file: string): BuildOptions {
  const helper = JSON.stringify(posix.relative(TWINS, TWIN_REQUIRE))
  return {
    entryPoints: [file],
    banner: {
      js: `import { twinRequire as __twinRequire } from ${helper}
const require = __twinRequire(import.meta.url, ${JSON.stringify(file)});`,
    },
    plugins: [asMain(realpathSync(file))],
  }
}

/** Keeps `require.main === module` true in the module that was started, whose `module` is now esbuild's. */
function asMain(file: string): Plugin {
  const claim = "if (typeof module === 'object' && process.argv[1] === __filename) require.main = module;"
  return {
    name: 'main',
    setup: ({ onLoad }) =>
      onLoad({ filter: /./, namespace: 'file' }, async ({ path }) => {
        const source = path === file ? await readFile(path, 'utf8') : ''
        if (!source.includes('require.main')) return undefined
        return { contents: source.replace(/^(#!.*\n)?/, `$1${claim}`), loader: 'default' }
      }),
  }
}
