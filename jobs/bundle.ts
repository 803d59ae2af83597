// Makes one script of a job file and what it imports, and packs the packages that have to travel beside it.

import { realpathSync, statSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, extname, parse, relative, resolve, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { BuildFailure, BuildOptions, BuildResult, Loader, Plugin } from 'esbuild'
import { refusalOf, usage } from './bundle-errors.ts'
import {
  BUNDLE_HEADER,
  BUNDLE_NAME,
  fileOfSource,
  JOB_FILE_MARK,
  OUTLINE_MARK,
  PACKAGES_MARK,
  PIPELINE_HEADER,
  sourceMapOf,
} from './bundle-format.ts'
import type { ModuleFacts } from './closures/analysis/analyse.ts'
import { type Author, HOOKS, MODULE_NAMES } from './closures/outline.ts'
import { asBuffer } from './codec/byte-reader.ts'
import { locationOf } from './packages/location.ts'
import { type PackedPackages, packPackages } from './packages/packing.ts'
import { packagesOfStubs, packagesPlugin, STUBS } from './packages/plugin.ts'
import { Selection } from './packages/selection.ts'
import { addModule, type SideBundles, sideBundleOptions } from './packages/side-bundles.ts'
import { SIDE_REQUIRE, sideBundleOf } from './packages/tree.ts'

const PIPELINE_MAKER = 'definePipeline'

/** Nothing can read or set a private member from outside its class, so esbuild keeps them in WeakMaps instead. */
const WITHOUT_PRIVATE_MEMBERS = Object.fromEntries(
  ['field', 'method', 'accessor', 'static-field', 'static-method', 'static-accessor', 'brand-check'].map(
    (feature) => [`class-private-${feature}`, false],
  ),
)

/** Node's own, where esbuild would add `module`, which may lead to a file that only bundlers can load. */
const NODE_CONDITIONS = ['node-addons', 'module-sync']

const FOR_NODE = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  write: false,
  logLevel: 'silent',
} as const

/** Of the modules that are no files. */
const VIRTUAL = ['<stdin>', '<define:', 'builtin:', `${STUBS}:`]

const LOADERS: Record<string, Loader> = { '.ts': 'ts', '.mts': 'ts', '.cts': 'ts', '.tsx': 'tsx' }

type Built = BuildResult<{ write: false; metafile: true }> & {
  /** The files that have code in it. */
  used: string[]
}

interface Paths {
  /** The module that 'mrpeer' stands for. */
  apiPath: string
  /** That of packages/require.ts, or of its build. */
  requirePath: string
  bundlePath: string
}

interface Job {
  file: string
  apiPath: string
  selection: Selection
}

/** Writes the bundle at `bundlePath`. Gives the packages that travel with it, if any do, which it puts beside that. */
export async function bundleJob(
  path: string,
  { apiPath, requirePath, bundlePath }: Paths,
): Promise<PackedPackages | undefined> {
  const file = resolve(path)
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw usage(`There is no job file at ${path}`)
  const selection = new Selection(file, toJavaScript)
  const { bundle, sideBundles } = await bundleAll({ file, apiPath, selection }, requirePath)
  const hasTree = selection.travelling.size > 0 || sideBundles.texts.size > 0
  const packages = hasTree ? await packPackages(selection, sideBundles, bundlePath) : undefined
  const digestLine = packages ? `${PACKAGES_MARK}${packages.digest}` : ''
  await writeFile(bundlePath, [bundle, `${JOB_FILE_MARK}${JSON.stringify(file)}${digestLine}\n`])
  return packages
}

/** All must agree on what travels, so they are made again if a side bundle has added to that. */
async function bundleAll(
  job: Job,
  requirePath: string,
): Promise<{ bundle: Uint8Array; sideBundles: SideBundles }> {
  const { outputFiles, used } = await build(
    job,
    asFunction(job, `${BUNDLE_HEADER}(async (require, __deliver) => {`),
  )
  const [{ contents }] = outputFiles
  const bundle = mayBePipeline(asBuffer(contents), job.apiPath) ? await bundlePipeline(job) : contents
  const { decisions } = job.selection
  const sideBundles = await makeSideBundles(job, used, requirePath)
  return job.selection.decisions > decisions ? bundleAll(job, requirePath) : { bundle, sideBundles }
}

/** Of the modules that the job's `used` files name, and of those that these name in turn. */
async function makeSideBundles(job: Job, used: string[], requirePath: string): Promise<SideBundles> {
  const modules = new Map<string, string>()
  const addNamedIn = (files: string[], entry: string): void => {
    for (const file of files)
      for (const specifier of job.selection.namedPaths.get(file) ?? [])
        addModule(modules, specifier, file, entry)
  }
  const sideBundles: SideBundles = { texts: new Map(), sources: [] }
  addNamedIn(used, job.file)
  // The map grows as it is walked.
  for (const [path, file] of modules) {
    const sideBundle = await build({ ...job, file }, sideBundleOptions(file))
    sideBundles.texts.set(sideBundleOf(path), sideBundle.outputFiles[0].text)
    sideBundles.sources.push(...sideBundle.used)
    addNamedIn(sideBundle.used, file)
  }
  if (modules.size > 0) {
    const { outputFiles } = await loadEsbuild().build({
      ...FOR_NODE,
      entryPoints: [requirePath],
      absWorkingDir: dirname(requirePath),
    })
    sideBundles.texts.set(SIDE_REQUIRE, outputFiles[0].text)
  }
  return sideBundles
}

/** `opening` begins the function. */
function asFunction({ file }: Job, opening: string): BuildOptions {
  const { root } = parse(file)
  return {
    stdin: { contents: `import * as job from ${JSON.stringify(file)}; __deliver(job)`, resolveDir: root },
    banner: { js: opening },
    footer: { js: '})' },
    sourceRoot: pathToFileURL(root).href,
    sourcemap: 'inline',
  }
}

/**
 * Tree shaking drops `definePipeline` unless the job uses it or takes the API whole, as `require` does. To tell
 * those apart, some file other than the API must name it. A plain job that is taken for a pipeline still runs
 * as one, and a pipeline that is taken for a plain job is refused when it starts.
 */
function mayBePipeline(bundle: Buffer, apiPath: string): boolean {
  if (!bundle.includes(PIPELINE_MAKER)) return false
  const { sources, sourcesContent } = sourceMapOf(bundle.toString())
  const apiFolder = dirname(resolve(apiPath))
  return sources.some(
    (source, at) =>
      sourcesContent[at]?.includes(PIPELINE_MAKER) && dirname(fileOfSource(source)) !== apiFolder,
  )
}

async function bundlePipeline(job: Job): Promise<Uint8Array> {
  const { file, apiPath, selection } = job
  selection.isPipeline = true
  const [{ outputFiles, metafile }, { analyse }] = await Promise.all([
    build(job, {
      ...asFunction(job, `${PIPELINE_HEADER}(async (require, __deliver, ${HOOKS}) => {`),
      supported: WITHOUT_PRIVATE_MEMBERS,
    }),
    import('./closures/analysis/analyse.ts'),
  ])
  const [{ text }] = outputFiles
  const authorOf = authorsFor(file, apiPath)
  const apiModules = new Set([relative(parse(file).root, resolve(apiPath))])
  // The set grows as it is walked. The API is one module once it has been built.
  for (const name of apiModules)
    for (const { path } of metafile.inputs[name]?.imports ?? []) if (!isVirtual(path)) apiModules.add(path)
  const packagesOf = packagesOfStubs(selection)
  const factsOf = (name: string): ModuleFacts => ({
    author: authorOf(name),
    isApi: apiModules.has(name),
    packages: MODULE_NAMES.some((each) => name === `builtin:${each}`) ? 'any' : packagesOf(name),
  })
  const { script, outline } = analyse(
    text,
    new Map(Object.keys(metafile.inputs).map((name) => [name, factsOf(name)])),
  )
  return Buffer.from(`${script}${OUTLINE_MARK}${JSON.stringify(outline)}\n`)
}

/** Tells whose a module is, given esbuild's name for it. The package that the job file lies in is the job's own. */
function authorsFor(file: string, apiPath: string): (name: string) => Author {
  const { root } = parse(file)
  const ownPackage = packageOf(realpathSync(file))
  const api = realpathSync(apiPath)
  return (name) => {
    if (isVirtual(name)) return 'bundler'
    const path = resolve(root, name)
    const inPackage = packageOf(path)
    return path === api || path === resolve(apiPath) || (inPackage && inPackage !== ownPackage)
      ? 'package'
      : 'job'
  }
}

/** The folder of the installed package that a file is part of, or '' if it is in none. */
function packageOf(path: string): string {
  const folders = dirname(path).split(sep)
  const at = folders.lastIndexOf('node_modules')
  return at < 0 ? '' : folders.slice(0, at + (folders[at + 1]?.startsWith('@') ? 3 : 2)).join(sep)
}

function isVirtual(name: string): boolean {
  return VIRTUAL.some((prefix) => name.startsWith(prefix))
}

/** Only a try shows which packages cannot be bundled, so there is another whenever one has found more of those. */
async function build(job: Job, options: BuildOptions): Promise<Built> {
  const { file, apiPath, selection } = job
  const { root } = parse(file)
  const filesOf = (names: string[]): string[] =>
    names.filter((name) => !isVirtual(name)).map((name) => resolve(root, name))
  let built: Omit<Built, 'used'>
  try {
    built = await tryBuild(job, options)
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>
    if (!errors) throw error
    const places = errors.flatMap(({ location }) => location?.file ?? [])
    if (!selection.noteErrorsIn(filesOf(places))) throw refusalOf(errors, root)
    return build(job, options)
  }
  const [{ inputs }] = Object.values(built.metafile.outputs)
  const used = filesOf(Object.keys(inputs).filter((name) => inputs[name].bytesInOutput > 0))
  const api = realpathSync(apiPath)
  const hasMore = await selection.review(used.filter((path) => path !== api && path !== resolve(apiPath)))
  return hasMore ? build(job, options) : { ...built, used }
}

function tryBuild({ file, apiPath, selection }: Job, options: BuildOptions): Promise<Omit<Built, 'used'>> {
  return loadEsbuild().build({
    ...options,
    ...FOR_NODE,
    // A script cannot call `import()`, so one with a computed name goes to the task's `require`.
    supported: { ...options.supported, 'dynamic-import': false },
    conditions: selection.travelling.size > 0 ? NODE_CONDITIONS : undefined,
    // A bundle is one file, so its modules are told that they are where its entry was.
    define: locationOf(file),
    plugins: [packagesPlugin(selection), imports(apiPath), ...(options.plugins ?? [])],
    // With the output at the root, the source map names each file by its whole path.
    absWorkingDir: parse(file).root,
    outfile: BUNDLE_NAME,
    metafile: true,
  })
}

/** It reads no tsconfig.json, so it allows the decorators that one could turn on. */
async function toJavaScript(source: string, file: string): Promise<string> {
  const { code } = await loadEsbuild().transform(source, {
    loader: LOADERS[extname(file)] ?? 'jsx',
    target: 'node20',
    tsconfigRaw: { compilerOptions: { experimentalDecorators: true } },
    logLevel: 'silent',
  })
  return code
}

/** Late, since built-in jobs do without it, and not by `import`, which takes twice as long. */
function loadEsbuild(): typeof import('esbuild') {
  return createRequire(import.meta.url)('esbuild')
}

/** Resolves 'mrpeer', and turns imports of Node's modules into `require`, which a function may hold. */
function imports(apiPath: string): Plugin {
  return {
    name: 'mrpeer',
    setup(build) {
      build.onResolve({ filter: /^mrpeer$/ }, () => ({ path: resolve(apiPath) }))
      build.onResolve({ filter: /^[a-z]/ }, ({ path, kind }) => {
        if (!isBuiltin(path)) return undefined
        return kind === 'require-call' ? { path, external: true } : { path, namespace: 'builtin' }
      })
      build.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)})`,
      }))
    },
  }
}
