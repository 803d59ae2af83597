// Where a job's packages lie while it runs: in a folder beside its bundle, which each machine unpacks for that job alone.
//
//   installed/      the packages, placed and linked as they are on the user's disk, so Node resolves them as it does there
//   installed/.own/ the side bundles of the job's own modules, for threads and forks
//   job/            where the job's own code seems to be, with a link to each package that it names
//   node_modules/   the fence

import { hash } from 'node:crypto'
import { mkdir, readdir, realpath, symlink, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { basename, dirname, join } from 'node:path'

export const INSTALLED = 'installed'
export const JOB = 'job'
/** A module that calls `import()`, which neither a bundle nor the engine's cached script can do. */
export const IMPORTER = 'job/import.cjs'
export const SIDE_BUNDLES = 'installed/.own'
/** A copy of require.ts, since a side bundle runs without the engine. */
export const SIDE_REQUIRE = 'job/require.mjs'

/** One package, or the links between them all. */
export interface Archive {
  /** For messages. */
  name: string
  /** The folder of the tree that it is unpacked in. */
  place: string
  hash: string
}

export function treeOf(bundlePath: string): string {
  return `${bundlePath}.packages`
}

/** The place of the side bundle of the module that has this path on the submitter's disk. */
export function sideBundleOf(path: string): string {
  return join(SIDE_BUNDLES, `${hash('sha256', path).slice(0, 16)}-${basename(path)}.mjs`)
}

/**
 * Node looks for a package that the tree lacks in the folders above it, in `NODE_PATH` and in the home. Those may be the
 * project's own on one machine, and empty on the next. So each name that they have gets a stand-in that has no files.
 */
export async function fence(tree: string): Promise<void> {
  const folders = createRequire(await realpath(tree)).resolve.paths('any') ?? []
  const names = new Set((await Promise.all(folders.map(packagesIn))).flat())
  if (names.size === 0) return
  const standIn = join(tree, 'did-not-travel')
  await mkdir(standIn)
  await writeFile(
    join(standIn, 'package.json'),
    JSON.stringify({ exports: { '.': './any', './*': './any/*' } }),
  )
  for (const name of names) {
    const path = join(tree, 'node_modules', name)
    await mkdir(dirname(path), { recursive: true })
    await symlink(standIn, path)
  }
}

/** Node too passes over a folder that it cannot read. */
async function packagesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => [])
  const inScope = async (scope: string): Promise<string[]> =>
    (await packagesIn(join(folder, scope))).map((name) => join(scope, name))
  return (await Promise.all(names.map((name) => (name.startsWith('@') ? inScope(name) : [name])))).flat()
}
