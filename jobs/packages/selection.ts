// Decides which of a job's packages travel as they are installed. The rest are bundled, which is quicker, and lets
// a pipeline see inside their values. For that reason a pipeline also bundles what it can of those that travel.

import { realpathSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { isBuiltin } from 'node:module'
import { dirname, extname } from 'node:path'
import { API_NAME, type Dependency, InstalledPackages, type Package } from './installed.ts'

const STARTERS = /^(node:)?(worker_threads|child_process)$/
const SCRIPTS = ['.js', '.cjs', '.mjs']
const BINARIES = ['.node', '.wasm']
const MODULES = [...SCRIPTS, '.jsx', '.ts', '.cts', '.mts', '.tsx', '.node']

/** Takes the types out of a file of the job's. */
export type ToJavaScript = (source: string, file: string) => Promise<string>

/** It learns from each try at bundling the job, and the job is bundled again whenever more has to travel. */
export class Selection {
  readonly installed: InstalledPackages
  readonly travelling = new Set<Package>()
  /** Set once the job is known to be one. */
  isPipeline = false
  /** What the job's own code asks for, by name. */
  readonly direct = new Map<string, Dependency>()
  /** By a file of the job's own, the relative paths that it spells out and that may be modules to start. */
  readonly namedPaths = new Map<string, string[]>()
  /** Those that travel, and that not even a pipeline can bundle. */
  private readonly onlyForNode = new Set<Package>()
  /** Only the bundle has the API, so these stay in it wherever they lie. */
  private readonly usersOfApi = new Set<string>()
  private readonly reviewed = new Set<string>()
  /** Without that, a module that the job names by a URL is only a file to read. */
  private canStartModules = false

  constructor(
    jobFile: string,
    private readonly toJavaScript: ToJavaScript,
  ) {
    this.installed = new InstalledPackages(realpathSync(jobFile))
  }

  noteImport(specifier: string, importer: string): void {
    this.canStartModules ||= STARTERS.test(specifier)
    if (isBuiltin(specifier)) return
    if (specifier === API_NAME) this.usersOfApi.add(importer)
    const dependency = this.installed.find(specifier, dirname(importer))
    if (dependency)
      (this.installed.ownerOf(importer)?.imported ?? this.direct).set(dependency.name, dependency)
  }

  /** Whether Node is to load the file from a package that travels. */
  isLeftToNode(file: string): boolean {
    const owner = file.endsWith('.node') ? this.installed.ownerOf(file) : this.ownerOfScript(file)
    return owner !== undefined && (this.isPipeline ? this.onlyForNode : this.travelling).has(owner)
  }

  /** Whether the file is bundled although its package travels. */
  isBundledInPlace(file: string): boolean {
    const owner = this.ownerOfScript(file)
    return owner !== undefined && this.travelling.has(owner) && !this.isLeftToNode(file)
  }

  /** What cannot be bundled may still run as it is. Says whether that has changed anything. */
  noteErrorsIn(files: string[]): boolean {
    const before = this.decisions
    for (const owner of files.flatMap((file) => this.ownerOfScript(file) ?? [])) this.leaveToNode(owner)
    return this.decisions > before
  }

  /** Looks at the files that a bundle has. Says whether that has changed anything. */
  async review(files: string[]): Promise<boolean> {
    const before = this.decisions
    for (const file of files) {
      if (this.reviewed.has(file) || !MODULES.includes(extname(file))) continue
      this.reviewed.add(file)
      const owner = this.installed.ownerOf(file)
      // A helper may find an add-on from the call stack, with no sign of that in the package's own code.
      if (owner && (file.endsWith('.node') || owner.addOns.length > 0)) this.leaveToNode(owner)
      if (this.isLeftToNode(file)) continue
      await (owner && this.ownerOfScript(file) ? this.reviewScript(file, owner) : this.reviewOwn(file))
    }
    return this.decisions > before
  }

  /** Grows whenever the job has to be bundled again. */
  get decisions(): number {
    return this.travelling.size + this.onlyForNode.size
  }

  private async reviewScript(file: string, owner: Package): Promise<void> {
    const { reachesItsFolder } = await import('./reach.ts')
    if (this.travelling.has(owner) || !reachesItsFolder(await readFile(file, 'utf8'))) return
    const all = this.withDependencies(owner)
    // Its JavaScript may hold pointers into memory that cannot be copied, and a pipeline would take them for numbers.
    if (all.some(hasBinaries)) this.leaveToNode(owner)
    else for (const each of all) this.travelling.add(each)
  }

  private async reviewOwn(file: string): Promise<void> {
    const source = await readFile(file, 'utf8')
    // No such call can be written without these words, and most jobs are spared the parser.
    const mayResolve =
      source.includes('createRequire') || (source.includes('require') && source.includes('resolve'))
    if (!mayResolve && !this.canStartModules) return
    const { namesRequiredIn, pathsStartedIn } = await import('./reach.ts')
    const script = await this.toJavaScript(source, file)
    const specifiers = namesRequiredIn(script)
    this.namedPaths.set(file, [
      ...specifiers.filter((specifier) => specifier.startsWith('.')),
      ...(this.canStartModules ? pathsStartedIn(script) : []),
    ])
    for (const specifier of specifiers) {
      const dependency = this.installed.find(specifier, dirname(file))
      if (!dependency) continue
      this.direct.set(dependency.name, dependency)
      this.leaveToNode(dependency.target)
    }
  }

  /** A package's TypeScript cannot be left to Node, and so counts as the job's own code. */
  private ownerOfScript(file: string): Package | undefined {
    const isScript = SCRIPTS.includes(extname(file)) && !this.usersOfApi.has(file)
    return isScript ? this.installed.ownerOf(file) : undefined
  }

  /** All that it depends on travels too, and is then not bundled for others, so that no package is loaded twice. */
  private leaveToNode(owner: Package): void {
    if (this.onlyForNode.has(owner)) return
    for (const each of this.withDependencies(owner)) {
      this.travelling.add(each)
      this.onlyForNode.add(each)
    }
  }

  withDependencies(owner: Package): Package[] {
    const all = new Set([owner])
    // The set grows as it is walked.
    for (const each of all) for (const { target } of this.installed.dependenciesOf(each)) all.add(target)
    return [...all]
  }
}

function hasBinaries({ files }: Package): boolean {
  return files.some(({ path }) => BINARIES.includes(extname(path)))
}
