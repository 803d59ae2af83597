// The packages on the user's disk, as Node finds them. That is all that npm's, pnpm's and workspaces' layouts share.

import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, relative, sep } from 'node:path'
import { usage } from '../bundle-errors.ts'
import { foldersUpFrom, isWithin } from './folders.ts'

export const NODE_MODULES = 'node_modules'
export const MANIFEST = 'package.json'
export const API_NAME = 'mrpeer'

export interface Manifest {
  name?: string
  type?: string
  os?: string | string[]
  cpu?: string | string[]
  libc?: string | string[]
  dependencies?: object
  optionalDependencies?: object
  peerDependencies?: object
  peerDependenciesMeta?: Record<string, { optional?: boolean }>
}

/** How a name leads to a package. */
export interface Dependency {
  name: string
  /** Where Node finds it. That is a symbolic link, unless it is the package's `dir`. */
  foundAt: string
  target: Package
}

/** `path` is within its package. A link leads to another of the package's files or folders. */
export interface PackageFile {
  path: string
  link?: string
}

export class Package {
  readonly manifest: Manifest
  /** What the bundler has seen its code import, by name. The manifest need not list it. */
  readonly imported = new Map<string, Dependency>()
  private listed?: PackageFile[]

  /** `dir` is a real path. */
  constructor(readonly dir: string) {
    this.manifest = manifestIn(dir)
  }

  get name(): string {
    return this.manifest.name ?? basename(this.dir)
  }

  /** It is a folder that someone works in, as a workspace's package is. */
  get isLinked(): boolean {
    return !this.dir.split(sep).includes(NODE_MODULES)
  }

  /** Its own, and not those of the packages that are installed within it. */
  get files(): PackageFile[] {
    this.listed ??= [...this.walk('', [this.dir])]
    return this.listed
  }

  get addOns(): string[] {
    return this.files.flatMap(({ path, link }) =>
      path.endsWith('.node') && !link ? join(this.dir, path) : [],
    )
  }

  isOptional(name: string): boolean {
    const { optionalDependencies = {}, peerDependenciesMeta } = this.manifest
    return Object.hasOwn(optionalDependencies, name) || Boolean(peerDependenciesMeta?.[name]?.optional)
  }

  /** `above` has the real paths of the folders on the way here, so that a circle of links ends. */
  private *walk(folder: string, above: string[]): Generator<PackageFile> {
    const entries = readdirSync(join(this.dir, folder), { withFileTypes: true })
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = join(folder, entry.name)
      // A working folder's hidden files, such as `.git` and `.env`, are its author's.
      const isLeftOut = this.isLinked
        ? entry.name === NODE_MODULES || entry.name.startsWith('.')
        : path === NODE_MODULES
      if (isLeftOut) continue
      const whole = join(this.dir, path)
      if (entry.isSymbolicLink() && !existsSync(whole)) continue
      const real = entry.isFile() ? whole : realpathSync(whole)
      const kind = entry.isSymbolicLink() ? statSync(real) : entry
      if (entry.isSymbolicLink() && isWithin(real, this.dir))
        yield { path, link: relative(dirname(whole), real) || '.' }
      else if (kind.isFile()) yield { path }
      else if (kind.isDirectory() && !above.some((dir) => isWithin(dir, real)))
        yield* this.walk(path, [...above, real])
    }
  }
}

export class InstalledPackages {
  /** By their real paths. */
  private readonly known = new Map<string, Package>()

  /** `jobFile` is a real path. A package that it lies in is the job's own code, and counts as none. */
  constructor(private readonly jobFile: string) {}

  /** The package that a specifier names, for a module in the folder `from`. */
  find(specifier: string, from: string): Dependency | undefined {
    const name = /^(@[^/]+\/)?[^./#][^/]*/.exec(specifier)?.[0]
    if (!name || name === API_NAME) return undefined
    for (const folder of foldersUpFrom(from)) {
      const foundAt = join(folder, NODE_MODULES, name)
      if (!statSync(foundAt, { throwIfNoEntry: false })?.isDirectory()) continue
      const dir = realpathSync(foundAt)
      return isWithin(this.jobFile, dir) ? undefined : { name, foundAt, target: this.at(dir) }
    }
    return undefined
  }

  /** A linked package is known to be one only once it has been found by its name. */
  ownerOf(file: string): Package | undefined {
    const dir = foldersUpFrom(dirname(file)).find((folder) => this.known.has(folder) || isInstalled(folder))
    return dir && !isWithin(this.jobFile, dir) ? this.at(dir) : undefined
  }

  /** Those that are installed, of all that it declares or has been seen to import. */
  dependenciesOf({ dir, manifest, imported }: Package): Dependency[] {
    const { dependencies, optionalDependencies, peerDependencies } = manifest
    const declared = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })
    const others = declared
      .filter((name) => !imported.has(name))
      .flatMap((name) => this.find(name, dir) ?? [])
    return [...imported.values(), ...others]
  }

  private at(dir: string): Package {
    const known = this.known.get(dir) ?? new Package(dir)
    this.known.set(dir, known)
    return known
  }
}

/** Whether Node takes a file for an ES module by its name, or by the nearest package.json. */
export function isEsModule(file: string): boolean {
  if (!file.endsWith('.js')) return file.endsWith('.mjs')
  const scope = foldersUpFrom(dirname(file)).find((folder) => existsSync(join(folder, MANIFEST)))
  return scope !== undefined && manifestIn(scope).type === 'module'
}

function isInstalled(folder: string): boolean {
  const parent = dirname(folder)
  const holder = basename(parent).startsWith('@') ? dirname(parent) : parent
  return basename(holder) === NODE_MODULES && existsSync(join(folder, MANIFEST))
}

function manifestIn(dir: string): Manifest {
  const path = join(dir, MANIFEST)
  try {
    // Trimming drops a byte order mark, which Node allows.
    return existsSync(path) ? Object(JSON.parse(readFileSync(path, 'utf8').trim())) : {}
  } catch (error) {
    throw usage(`${path} cannot be read: ${(error as Error).message}; mend it, or install the package again`)
  }
}
